"""The run that the page is on. A refit moves it on to the next."""

import logging
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Self

from launch.jobs.locking import lock
from launch.review.desk import Clerk, Desk
from launch.review.refit import Refit
from reasoner.errors import InputError
from reasoner.run import Run
from reasoner.run.draft import Draft

_log = logging.getLogger(__name__)


class Session:
    def __init__(self, workdir: Path) -> None:
        self._held, self._deciding, self._clerk = ExitStack(), threading.Lock(), Clerk()
        self.refit: Refit | None = None  # the latest
        run = Run.open(workdir)
        while successor := Draft(run).successor:
            _log.info("its decisions were applied, so the page goes on with %s", successor)
            run = Run.open(successor)
        self.desk = self._open(run)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self.refit:
            self.refit.stop()
        self._held.close()

    @contextmanager
    def deciding(self) -> Iterator[Draft]:
        if self.desk.read_only:
            raise InputError(f"This run can only be browsed: {self.desk.read_only}.")
        with self._deciding:
            yield self.desk.draft

    def undo(self, entry_id: str) -> None:
        with self.deciding() as draft:
            if not self.can_undo(entry_id):
                raise InputError("That decision is being applied.")
            draft.undo(entry_id)

    def can_undo(self, entry_id: str) -> bool:
        running = self.refit.applied if self.refit and self.refit.is_running else ()
        return all(each.id != entry_id for each in running)

    def apply(self) -> None:
        with self.deciding() as draft:
            if self.refit and self.refit.is_running:
                raise InputError("A refit is running already.")
            if not draft.pending:
                raise InputError("There is no decision to apply.")
            self.refit = Refit(draft, self._go_on)

    def _go_on(self, refit: Refit) -> None:
        """Skips, and what was decided during the refit, come along."""
        new = self._open(Run.open(refit.output))
        with self.deciding() as old:
            new.draft.take(each for each in old.entries if each not in refit.applied)
            old.close(refit.output)
            self.desk = new

    def _open(self, run: Run) -> Desk:
        assert run.folder
        read_only = "" if run.is_constrained else "only a run of --method=full takes decisions"
        try:
            self._held.enter_context(lock(run.folder.path))
        except InputError:
            read_only = "another page or job is writing to its folder"
        except OSError as error:
            read_only = f"its folder cannot be written to ({error.strerror})"
        return Desk(run, read_only, self._clerk)
