"""Checks a proof step by step. Only what speaks of all answers needs the prover's help."""

from collections.abc import Iterable
from functools import cached_property

from reasoner.errors import InputError
from reasoner.logic import goals as meaning
from reasoner.logic.goals import Branch, signature_of
from reasoner.logic.subsumption import subsumes
from reasoner.logic.terms import EQUAL, Atom, Builtin, Clause, Var, terms_of, variables
from reasoner.logic.unification import Substitution, substitute, unify
from reasoner.prover.program import Program
from reasoner.prover.proof import Proof, steps
from reasoner.prover.proving import Prover


def check_proof(proof: Proof, clauses: Iterable[Clause] | Program) -> bool:
    """Whether every step follows from its premises by one of `clauses`, or is a true built-in.

    Negations, arithmetic and aggregates are evaluated afresh, on those clauses. Give the program
    itself if its directives or its tables' equal rows matter: only then is the value from a table
    with `min` or `max` checked to be the best.
    """
    checker = _Checker(clauses)
    return all(map(checker.follows, steps([proof]))) and checker.is_best(proof.atom, None)


class _Checker:
    def __init__(self, clauses: Iterable[Clause] | Program) -> None:
        self._program = clauses if isinstance(clauses, Program) else None
        self._clauses = dict.fromkeys(clauses.clauses if isinstance(clauses, Program) else clauses)
        self._defined = {(head.predicate, len(head.args)) for head, _ in self._clauses}
        self._defined.update(self._program.declared if self._program else ())

    def follows(self, step: Proof) -> bool:
        atom, clause = step.atom, step.clause
        if not all(self.is_best(premise.atom, atom) for premise in step.premises):
            return False
        if clause is not None:
            ways = meaning.branches(clause.body, self._defined, str(clause))
            return clause in self._clauses and any(
                _gives(clause.head, way, step) and not self._joins_a_gap(way, step) for way in ways
            )
        if isinstance(atom, Builtin):
            return self._holds(atom)
        if not atom.is_comparison:
            return False
        left, right = atom.args
        if None in atom.args:
            return False
        return left == right if atom.predicate == EQUAL else left != right and not variables([atom])

    def is_best(self, atom: Atom, user: Atom | None) -> bool:
        """A rule on a cycle with the table may use a value that was bettered later."""
        if not (program := self._program) or not program.optima:
            return True
        cycle = program.cycles.get(program.symbols.get(signature_of(atom), -1))
        if cycle is None or (user and program.symbols.get(signature_of(user)) in cycle):
            return True
        return self._prover.prove([atom]).status == "proved"

    def _joins_a_gap(self, branch: Branch, step: Proof) -> bool:
        """Whether one variable stands for an empty cell twice. A helper's input is no join."""
        empty = []
        for goal, premise in zip(branch, step.premises, strict=True):
            if None in premise.atom.args and not isinstance(goal, Builtin):
                program = self._prover.program
                inputs = program.needs.get(program.symbols[signature_of(goal)], ())
                pairs = enumerate(zip(goal.args, premise.atom.args, strict=True), 1)
                empty += [term for at, (term, value) in pairs if value is None and at not in inputs]
        return len(set(empty)) < len(empty)

    @cached_property
    def _prover(self) -> Prover:
        return Prover(self._program or Program(self._clauses))

    def _holds(self, goal: Builtin) -> bool:
        for name, args in meaning.called([goal], self._defined):
            self._prover.program.symbols[name, len(args)]  # One without clauses is false.
        try:
            return self._prover.prove([goal]).answers == [{}] and not meaning.visible((goal,))
        except InputError:
            return False


def _gives(head: Atom, branch: Branch, step: Proof) -> bool:
    if len(branch) != len(step.premises):
        return False
    shared, bindings = {*variables([head]), *meaning.visible(branch)}, Substitution()
    for index, (goal, premise) in enumerate(zip(branch, step.premises, strict=True)):
        atom = premise.atom
        if isinstance(goal, Builtin) != isinstance(atom, Builtin):
            return False
        if isinstance(goal, Builtin):  # Its local variables must have stayed as they are.
            pairs = zip(terms_of([goal]), terms_of([atom]), strict=False)
            own: Substitution = {v: t for v, t in pairs if isinstance(v, Var) and v in shared}
            if any(isinstance(t, Var) for t in own.values()) or substitute(goal, own) != atom:
                return False
            goal, atom = Atom("", tuple(own)), Atom("", tuple(own.values()))
        apart = (Var(repr(t), ~index) if isinstance(t, Var) else t for t in atom.args)
        if (found := unify(goal, Atom(atom.predicate, tuple(apart)), bindings)) is None:
            return False
        bindings = found
    return subsumes(Clause(substitute(head, bindings)), Clause(step.atom))
