"""Unification of atoms. Without function symbols there is no occurs check."""

from reasoner.logic.terms import Atom, Term, Var, mapped

Substitution = dict[Var, Term]


def unify(a: Atom, b: Atom, bindings: Substitution | None = None) -> Substitution | None:
    """The most general extension of `bindings` that makes the atoms equal, if there is one."""
    if a.predicate != b.predicate or len(a.args) != len(b.args):
        return None
    bindings = dict(bindings or {})
    for left, right in zip(a.args, b.args, strict=True):
        left, right = _resolve(left, bindings), _resolve(right, bindings)
        if left == right:
            continue
        if isinstance(left, Var):
            bindings[left] = right
        elif isinstance(right, Var):
            bindings[right] = left
        else:
            return None
    return bindings


def substitute(atom: Atom, bindings: Substitution) -> Atom:
    return mapped(atom, lambda term: _resolve(term, bindings))


def _resolve(term: Term, bindings: Substitution) -> Term:
    while isinstance(term, Var) and term in bindings:
        term = bindings[term]
    return term
