"""One run that is open for review, and the thread that alone may ask it questions."""

import logging
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from functools import cache, cached_property, lru_cache, partial
from itertools import count
from queue import PriorityQueue
from typing import Any, TypeVar

from reasoner.errors import InputError, LimitError
from reasoner.kg.data.vocabulary import Triple
from reasoner.prover.limits import RUN_SECONDS
from reasoner.run import LearnedConstraint, Run, Theory
from reasoner.run.draft import Draft
from reasoner.run.findings import Finding, Findings
from reasoner.run.listing import Section

T = TypeVar("T")

_NOW, _AHEAD = range(2)
_RULES = 10  # for each relation, of a run without a rulebook

_log = logging.getLogger(__name__)


class Clerk:
    """A predictor is not safe for threads, so one thread does all that needs one."""

    def __init__(self) -> None:
        self._tasks = PriorityQueue[tuple[int, int, Callable[[], Any], Future[Any]]]()
        self._numbers = count()
        threading.Thread(target=self._work, daemon=True).start()

    def ask(self, question: Callable[[], T]) -> T:
        answer = Future[T]()
        self._tasks.put((_NOW, next(self._numbers), question, answer))
        return answer.result()

    def when_idle(self, task: Callable[[], object]) -> None:
        """The latest comes first."""
        self._tasks.put((_AHEAD, -next(self._numbers), task, Future()))

    def _work(self) -> None:
        while True:
            _, _, question, answer = self._tasks.get()
            try:
                answer.set_result(question())
            except Exception as error:
                answer.set_exception(error)


class Desk:
    """Whatever needs the run's rules goes through `ask`."""

    def __init__(self, run: Run, read_only: str, clerk: Clerk) -> None:
        assert run.folder
        self.ask, self._clerk = clerk.ask, clerk
        self.run, self.folder, self.draft = run, run.folder, Draft(run)
        self.read_only = read_only  # why, if it is
        self.findings, self.failure = Findings.load(run.folder), ""
        self.sections = cache(self._sections)
        self.prover = lru_cache(1)(partial(run.prover, max_seconds=RUN_SECONDS))
        self._explained: dict[Triple, Finding] = {}
        if self.findings:
            self._explained = {each.fact: each for each in self.findings.explained}
        else:
            threading.Thread(target=self._find, daemon=True).start()

    @cached_property
    def constraints(self) -> Sequence[LearnedConstraint]:
        return self.run.constraints()

    @property
    def book(self) -> Theory:
        return self.run.rulebook if self.run.has_rulebook else self.run

    def explained(self, each: Finding) -> Finding | None:
        """If that is ready."""
        return self._explained.get(each.fact)

    def explain(self, each: Finding) -> Finding:
        return self.explained(each) or self.ask(partial(self._explain, each))

    def prepare(self, coming: Sequence[Finding]) -> None:
        """Explains them while nothing else is asked, in their order and before earlier ones."""
        for each in reversed([each for each in coming if not self.explained(each)]):
            self._clerk.when_idle(partial(self._explain, each))

    def _sections(self, relation: str) -> list[Section]:
        return list(self.book.sections(relation, None if self.run.has_rulebook else _RULES))

    def _explain(self, each: Finding) -> Finding:
        if each.fact not in self._explained:
            self._explained[each.fact] = self.run.predictor.explain(each)
        return self._explained[each.fact]

    def _find(self) -> None:
        """With a run of its own, since this may take minutes."""
        try:
            found = Findings.of(Run.open(self.folder.path))
        except Exception as error:
            _log.error("error: %s", error, exc_info=not isinstance(error, InputError | LimitError))
            self.failure = str(error) or type(error).__name__
            return
        self._explained |= {each.fact: each for each in found.explained}
        self.findings = found
        if not self.read_only:
            with suppress(OSError):  # They are then found again next time.
                found.save(self.folder)
