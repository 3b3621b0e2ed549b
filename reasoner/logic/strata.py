"""Which predicates depend on each other, and whether a negation or an aggregate may do so."""

from collections import defaultdict, deque
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain

from reasoner.errors import InputError
from reasoner.logic.flattening import INTERNAL, Flattener
from reasoner.logic.goals import Signature, signature_of, spell
from reasoner.logic.terms import AGGREGATE

Calls = Mapping[Signature, Iterable[Signature]]


def stratify(
    rules: Iterable[Sequence[Signature]], flattener: Flattener
) -> dict[Signature, Signature]:
    """For each predicate, one that stands for all those with which it shares a cycle.

    Each of `rules` has the predicate of a head, and those of its body.

    Raises:
        InputError: With the cycle, if a negation depends on itself. An aggregate with inputs may,
            as long as no value leads back to itself, which only the data can tell.
    """
    calls: dict[Signature, dict[Signature, None]] = defaultdict(dict)
    own = ([signature_of(atom) for atom in (head, *body)] for head, body in flattener.auxiliary)
    for head, *body in chain(rules, own):
        calls[head] |= dict.fromkeys(body)
    for signature, external in flattener.externals.items():
        calls[signature] = dict.fromkeys(map(signature_of, external.inner))
    groups = _components(calls)
    for start, external in flattener.externals.items():
        is_aggregate = external.goal.predicate == AGGREGATE
        is_circular = any(groups[inner] == groups[start] for inner in calls[start])
        if is_circular and not (is_aggregate and external.inputs):
            kind = "an aggregate" if is_aggregate else "negation"
            names = [spell(s) for s in _cycle(start, calls) if not s[0].startswith(INTERNAL)]
            raise InputError(
                f"{external.place}: a cycle through {kind}, in `{external.goal}`:"
                f" {' -> '.join([names[-1], *names])}"
            )
    return groups


def _components(calls: Calls) -> dict[Signature, Signature]:
    """Kosaraju's algorithm, without recursion."""
    callers: dict[Signature, list[Signature]] = defaultdict(list)
    finished, seen = [], set[Signature]()
    stack = [(signature, False) for signature in calls]
    while stack:
        caller, is_done = stack.pop()
        if is_done:
            finished.append(caller)
        elif caller not in seen:
            seen.add(caller)
            stack.append((caller, True))
            for callee in calls.get(caller, ()):
                callers[callee].append(caller)
                stack.append((callee, False))
    groups: dict[Signature, Signature] = {}
    for leader in reversed(finished):
        members = [leader]
        while members:
            if (member := members.pop()) not in groups:
                groups[member] = leader
                members += callers[member]
    return groups


def _cycle(start: Signature, calls: Calls) -> list[Signature]:
    """A shortest one."""
    callers, queue = dict[Signature, Signature](), deque([start])
    while start not in callers:
        caller = queue.popleft()
        queue += (new := [callee for callee in calls.get(caller, ()) if callee not in callers])
        callers |= dict.fromkeys(new, caller)
    cycle = [callers[start]]
    while cycle[-1] != start:
        cycle.append(callers[cycle[-1]])
    return cycle[::-1]
