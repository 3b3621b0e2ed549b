"""Which variables a goal waits for, and whether some order of a body's goals binds them.

A *helper* is a predicate whose rules wait for their caller, as `adult(A) :- A >= 18.` does.
"""

from collections import defaultdict
from collections.abc import Collection, Container, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from reasoner.errors import InputError
from reasoner.logic import goals as meaning
from reasoner.logic.goals import Branch, Signature, signature_of
from reasoner.logic.terms import BETWEEN, DIFFERENT, EQUAL, Atom, Builtin, Clause, Var, variables

# For each helper, the arguments that a call must bind, each with the goal that waits for it.
Needs = Mapping[Signature, Mapping[int, str]]


class Case(NamedTuple):
    """One branch of a rule."""

    head: Atom
    branch: Branch
    place: str


class Schedule(NamedTuple):
    computed: dict[int, int | None]  # for each goal that gets its turn, the part that it computes
    stuck: list[tuple[Var, Atom]]  # each other goal, after a variable that it lacks
    bound: set[Var]


def schedule(
    branch: Branch, given: Iterable[Var], shared: Container[Var], needs: Needs
) -> Schedule:
    """`between/3` lists its range only if no other goal binds the variable."""
    bound, left, computed = set(given), dict(enumerate(branch)), dict[int, int | None]()
    equated = set(variables(goal for goal in branch if goal.predicate == EQUAL))

    def missing(goal: Atom, part: int | None) -> list[Var]:
        if isinstance(goal, Builtin):
            return [v for v in meaning.inputs(goal, shared, part) if v not in bound]
        unbound = [variable for variable in variables([goal]) if variable not in bound]
        if goal.predicate == DIFFERENT:  # It may wait for the caller, as in a Horn program.
            return [variable for variable in unbound if variable not in equated]
        if goal.predicate == EQUAL:
            return unbound if len(unbound) == len(set(goal.args)) else []
        needed = [goal.args[at] for at in needs.get(signature_of(goal), ())]
        return [variable for variable in unbound if variable in needed]

    def first_ready(may_list: bool) -> tuple[int, int | None] | None:
        for at, goal in left.items():
            for part in meaning.computable(goal):
                is_listing = goal.predicate == BETWEEN and part is not None
                if is_listing == may_list and not missing(goal, part):
                    return at, part
        return None

    while ready := first_ready(False) or first_ready(True):
        at, computed[at] = ready
        if (goal := left.pop(at)).predicate != DIFFERENT:
            bound.update(meaning.visible((goal,)))
    waiting = (goal for goal in left.values() if goal.predicate != EQUAL)
    return Schedule(
        computed, [(missing(g, meaning.computable(g)[0])[0], g) for g in waiting], bound
    )


def check_bound(found: Schedule, needs: Needs, place: str, summed: Sequence[Var] = ()) -> None:
    """Raises InputError for a goal that would wait for ever."""
    unbound = [
        (variable, f"`{goal}`", _cause(variable, goal, needs)) for variable, goal in found.stuck
    ]
    unbound += [(v, "the aggregate", None) for v in summed if v not in found.bound]
    for variable, who, cause in unbound[:1]:
        raise InputError(
            f"{place}: {who} needs {variable.name}, which no goal binds; add one that lists its"
            " values" + (f". What waits for it is {cause}" if cause else "")
        )


def given_by_caller(head: Atom, needs: Needs) -> list[Var]:
    return variables([Atom("", tuple(head.args[at] for at in needs.get(signature_of(head), ())))])


def is_horn(goals: Sequence[Atom], checked: bool) -> bool:
    """If `checked`, a `\\=` is no Horn goal, so that something must bind its variables."""
    return not any(
        isinstance(goal, Builtin)
        or (goal.predicate, len(goal.args)) in meaning.OVERRIDABLE
        or (checked and goal.predicate == DIFFERENT)
        for goal in goals
    )


class Helpers:
    """Finds the `needs` of a program's helpers. `places` is by the index of a clause."""

    def __init__(
        self, clauses: Sequence[Clause], places: Mapping[int, str], defined: Container[Signature]
    ) -> None:
        self._clauses, self._places, self._defined = clauses, places, defined
        self.needs = _find_needs(self._cases(horn=False), self._cases(horn=True))

    def may_wait(self, goals: Sequence[Atom], checked: bool) -> bool:
        has_helper = self.needs and any(signature_of(goal) in self.needs for goal in goals)
        return bool(has_helper) or not is_horn(goals, checked)

    def check_called(self, called: Iterable[Signature]) -> None:
        """A rule can wait for its caller only if it has one."""
        if uncalled := set(self.needs).difference(called):
            for head, branch, place in (*self._cases(horn=False), *self._cases(horn=True)):
                if signature_of(head) in uncalled:
                    shared = {*variables([head]), *meaning.visible(branch)}
                    check_bound(schedule(branch, (), shared, self.needs), self.needs, place)

    def _cases(self, horn: bool) -> Iterator[Case]:
        for number, clause in enumerate(self._clauses):
            if clause.body and is_horn(clause.body, checked=number in self._places) == horn:
                place = self._places.get(number) or str(clause)
                ways = meaning.branches(clause.body, self._defined, place)
                yield from (Case(clause.head, way, place) for way in ways)


def _find_needs(suspects: Iterable[Case], others: Iterable[Case]) -> Needs:
    """The `others` have no built-in goal, so they are read only if there is a helper."""
    needs: dict[Signature, dict[int, str]] = {}
    callers: dict[Signature, list[Case]] = defaultdict(list)
    cases = list(suspects)
    grown = [signature_of(case.head) for case in cases if _adds_needs(case, needs)]
    for case in (*cases, *others) if grown else ():
        for goal in case.branch:
            callers[signature_of(goal)].append(case)
    while grown:
        grown += [signature_of(c.head) for c in callers[grown.pop()] if _adds_needs(c, needs)]
    return needs


def _adds_needs(case: Case, needs: dict[Signature, dict[int, str]]) -> bool:
    """It asks as little of the caller as will do, and earlier arguments rather than later."""
    head, branch, place = case
    own, known = variables([head]), given_by_caller(head, needs)
    shared = {*own, *meaning.visible(branch)}

    def stuck(given: Collection[Var]) -> list[tuple[Var, Atom]]:
        return schedule(branch, given, shared, needs).stuck

    if not stuck(known) or stuck(own):
        return False
    given = set(own)
    for variable in reversed([each for each in own if each not in known]):
        if waiting := stuck(given - {variable}):
            lacked, goal = waiting[0]
            cause = _cause(lacked, goal, needs) or f"`{goal}` at {place}"
            needs.setdefault(signature_of(head), {})[head.args.index(variable)] = cause
        else:
            given.remove(variable)
    return True


def _cause(variable: Var, goal: Atom, needs: Needs) -> str | None:
    own = {} if isinstance(goal, Builtin) else needs.get(signature_of(goal), {})
    return next((cause for at, cause in own.items() if goal.args[at] == variable), None)
