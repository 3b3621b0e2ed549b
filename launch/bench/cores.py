"""How long a run would take on more cores: on paper, from the times of its tasks."""

import heapq
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from reasoner.errors import InputError
from reasoner.hooks import TaskTimes
from reasoner.run.folder import METRICS, TASKS, Folder
from reasoner.runtime import storage


class Schedule(NamedTuple):
    cores: int
    seconds: float  # of the whole run
    waited: float  # of those, for host tasks


def schedules(workdir: Path, cores: Iterable[int]) -> list[Schedule]:
    """Each task takes as long as it did, and goes to the first free core. The rest is as it was."""
    if Folder(workdir).config and not (workdir / METRICS).exists():
        raise InputError(f"{workdir}: is unfinished; repeat the run's command to finish it")
    steps = [TaskTimes(**line) for line in storage.read_log(workdir / TASKS)]
    if not steps:
        raise InputError(f"{workdir}: has no times of tasks; give a run that this version learned")
    metrics = storage.read_json(workdir / METRICS)
    seconds = metrics["wall_seconds"] + metrics["seconds"].get("load", 0)
    return [_schedule(steps, seconds, number) for number in cores]


def _schedule(steps: list[TaskTimes], whole: float, cores: int) -> Schedule:
    given = [(step.given, False, index) for index, step in enumerate(steps)]
    awaited = [(step.awaited, True, index) for index, step in enumerate(steps)]
    free, ends, saved, waits = [0.0] * cores, [0.0] * len(steps), 0.0, 0.0
    for moment, is_wait, index in sorted(given + awaited):
        now, step = moment - saved, steps[index]
        if is_wait:
            waits += (wait := max(ends[index] - now, 0))
            saved += step.done - step.awaited - wait
        else:
            for seconds in step.tasks:
                ends[index] = max(ends[index], end := max(free[0], now) + seconds)
                heapq.heapreplace(free, end)
    return Schedule(cores, whole - saved, waits)
