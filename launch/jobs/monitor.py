"""What a job writes for those who watch it: its curves, its environment, times and a profile."""

import importlib.metadata
import importlib.util
import logging
import os
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from reasoner.errors import writing_to
from reasoner.hooks import TaskTimes
from reasoner.run.folder import CURVES, JOBS, TASKS
from reasoner.runtime import storage
from reasoner.runtime.run_config import versions
from reasoner.runtime.team import Team

_DEVICE_STAGES = ("pretrain", "tune", "reinforce", "generate", "network", "encoder", "scorer")
_PROFILED_UNITS = 5

_log = logging.getLogger(__name__)


def devices(team: Team, are_used: bool) -> dict[str, Any]:
    """Opens them if they `are_used`, and says which they are."""
    count, kind, said = 0, None, "none, since no model is run"
    if are_used:
        import jax

        count, kind = jax.device_count(), jax.devices()[0].device_kind
        said = f"{count} x {kind}"
    if team.leads:
        _log.info("devices: %s", said + f", in {team.size} processes" * (team.size > 1))
    return {"devices": count, "device_kind": kind, "processes": team.size}


class Monitor:
    def __init__(self, workdir: Path, profile: bool, devices: Mapping[str, Any]) -> None:
        self._workdir, self._profile = workdir, profile
        self._board: Any = None
        if importlib.util.find_spec("tensorboardX"):
            # SummaryWriter writes from a thread, and blocks for ever once a full disk has ended it.
            from tensorboardX.event_file_writer import EventsWriter

            (folder := workdir.resolve() / "tensorboard").mkdir(exist_ok=True)
            with writing_to(folder):
                self._board = EventsWriter(str(folder / "events"), f".{os.getpid()}")
        started = {"time": _now(), **devices, "versions": versions()}
        storage.append_json_line(workdir / JOBS, started)

    def record(self, stage: str, step: int, values: Mapping[str, float]) -> None:
        line = {"stage": stage, "step": step, **values, "time": _now()}
        storage.append_json_line(self._workdir / CURVES, line)
        if self._board:
            from tensorboardX.proto.event_pb2 import Event

            scalars = [{"tag": f"{stage}/{name}", "simple_value": v} for name, v in values.items()]
            event = Event(wall_time=time.time(), step=step, summary={"value": scalars})
            with writing_to(self._workdir / "tensorboard"):
                self._board.write_event(event)
                self._board.flush()

    def add_tasks(self, times: TaskTimes) -> None:
        line = times._replace(tasks=[round(seconds, 3) for seconds in times.tasks])._asdict()
        storage.append_json_line(self._workdir / TASKS, line)

    def close(self) -> None:
        if self._board:
            with writing_to(self._workdir / "tensorboard"):
                self._board.close()

    @contextmanager
    def profiling(self, stage: str) -> Iterator[Callable[[int], None]]:
        """Traces the first few units of a stage on the device. Yields a function to count them."""
        with ExitStack() as trace:
            if self._profile and stage.partition("-")[0] in _DEVICE_STAGES:
                import jax

                options = jax.profiler.ProfileOptions()
                options.python_tracer_level = 0  # Every call while compiling would fill gigabytes.
                folder = self._workdir / "profile" / stage
                trace.enter_context(jax.profiler.trace(folder, profiler_options=options))
            left = _PROFILED_UNITS

            def advance(count: int) -> None:
                nonlocal left
                if (left := left - count) <= 0:
                    trace.close()

            yield advance


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
