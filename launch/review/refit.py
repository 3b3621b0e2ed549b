"""Applies a draft by `launch.rules`, in a process of its own, into a folder beside the run's."""

import json
import re
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

from reasoner.run.draft import Draft
from reasoner.run.folder import DRAFT


class Refit:
    """Starts at once. If it fails, it leaves nothing behind."""

    def __init__(self, draft: Draft, then: Callable[["Refit"], None]) -> None:
        workdir = draft.path.resolve().parent
        self.applied, self._started = draft.pending, time.monotonic()
        self.stages: dict[str, str] = {}  # the latest line of each
        self.changes: dict[str, Any] | None = None
        self.failure, self.is_running = "", True
        self._scratch = tempfile.TemporaryDirectory(prefix="gridhorn-")
        draft.copy_to(copy := Path(self._scratch.name, DRAFT))
        self.output = _new_folder(workdir)
        flags = {"workdir": workdir, "reviewed": copy, "output": self.output, "format": "jsonl"}
        self._result = copy.with_name("changes.json")
        with self._result.open("wb") as result:
            self._process = subprocess.Popen(
                [sys.executable, "-m", "launch.rules", *(f"--{n}={v}" for n, v in flags.items())],
                stdin=subprocess.DEVNULL,
                stdout=result,
                stderr=subprocess.PIPE,
                encoding="utf-8",
                errors="replace",
            )
        self._watcher = threading.Thread(target=self._watch, args=(then,), daemon=True)
        self._watcher.start()

    @property
    def seconds(self) -> int:
        return round(time.monotonic() - self._started)

    def stop(self) -> None:
        self._process.terminate()
        self._watcher.join()

    def _watch(self, then: Callable[["Refit"], None]) -> None:
        failure = ""
        with self._scratch, self._process as process:
            for line in process.stderr or ():
                stage, _, said = line.strip().partition(": ")
                if stage == "error":
                    failure = said
                elif said and stage != "working":
                    self.stages[stage] = said
            try:
                if status := process.wait():
                    raise RuntimeError(failure or f"its process ended with status {status}")
                changes = json.loads(self._result.read_text("utf-8"))
                then(self)
                self.changes = changes
            except Exception as error:
                shutil.rmtree(self.output, ignore_errors=True)
                self.failure = str(error)
        self.is_running = False


def _new_folder(workdir: Path) -> Path:
    stem = re.sub(r"-reviewed-\d+$", "", workdir.name)
    for path in (workdir.with_name(f"{stem}-reviewed-{number}") for number in count(1)):
        with suppress(FileExistsError):
            path.mkdir()
            break
    return path
