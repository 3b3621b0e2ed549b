"""How a job joins its other processes, and what it takes from the machine."""

import logging
import os
import signal
import socket
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import NoReturn

import loky
import numpy as np
import platformdirs
import psutil

from launch.cli.flags import Flags
from launch.jobs import signals
from reasoner.errors import InputError, LimitError
from reasoner.runtime import memory
from reasoner.runtime.pool import POOL
from reasoner.runtime.team import Team

_ADDRESSING = ("coordinator", "num_processes", "process_id")
_COURSE = ("mode", "stage", "step", "regenerate")  # flags that decide which exchanges follow
_LOOPBACK = ("127.0.0.1:", "localhost:", "[::1]:")
_SHORT_MESSAGE = 1024  # bytes that travel with a message's length

_log = logging.getLogger(__name__)


def define_flags(values: Flags) -> None:
    values.add(
        "distributed",
        bool,
        False,
        "Join the job's other processes: found by JAX under Slurm and on TPU pods, or given by the"
        " next three flags.",
    )
    values.add("coordinator", str, None, "HOST:PORT of process 0.")
    values.add("num_processes", int, None, "In the job.", 1)
    values.add("process_id", int, None, "This one's, from 0.", 0)


@contextmanager
def job_team(values: Flags, needs_devices: bool = True) -> Iterator[Team]:
    """Spans a job. Only `--distributed` imports JAX here, and only it opens a socket."""
    # Only process 0 writes compiled code. On a host's own disk the others would never find it, and
    # on GPUs they would wait for ever for process 0 to compile with them.
    if not values.distributed:
        cache = platformdirs.user_cache_path("gridhorn") / "compiled"  # A run folder holds no code.
        os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(cache))
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0.1")
    if not needs_devices:  # The processes then talk to each other from their CPUs.
        os.environ["JAX_PLATFORMS"] = "cpu"
    _check_addressing(values)
    try:
        if values.distributed:
            with _joined(*(values[name].value for name in _ADDRESSING)) as team:
                team.check_agreement({n: values[n].value for n in _COURSE if n in values})
                memory.divide_among(team.gather(host := socket.gethostname()).count(host))
                yield team
        else:
            signals.catch()
            yield Team()
    except Exception:
        signals.check()  # The signal may have ended a worker, or another process, first.
        raise


def exit_with(status: int) -> NoReturn:
    """After a failure, JAX would wait at exit for processes that will never come."""
    if "jax" in sys.modules and sys.modules["jax"].distributed.is_initialized():
        POOL.stop()
        sys.stderr.flush()
        os._exit(status)
    sys.exit(status)


def granted_cores(team: Team) -> int:
    """This process's share of the cores that affinity, cgroups and Slurm allow it."""
    affinity = psutil.Process().cpu_affinity() if hasattr(psutil.Process, "cpu_affinity") else []
    places = team.gather([socket.gethostname(), affinity])
    share = max(1, loky.cpu_count() // places.count(places[team.index]))
    return min(share, int(os.environ.get("SLURM_CPUS_PER_TASK", share)))


def _check_addressing(values: Flags) -> None:
    given = [name for name in _ADDRESSING if values[name].value is not None]
    if not given:
        return
    if not values.distributed:
        raise InputError(f"--{given[0]} needs --distributed")
    if len(given) < len(_ADDRESSING):
        raise InputError("give all of --coordinator, --num_processes and --process_id, or none")
    host, _, port = values.coordinator.rpartition(":")
    if not (host and port.isdecimal() and 0 < int(port) < 2**16):
        raise InputError(f"--coordinator must be HOST:PORT, not {values.coordinator!r}")
    if values.process_id >= values.num_processes:
        raise InputError(f"--process_id counts from 0, so it must be below {values.num_processes}")


@contextmanager
def _joined(coordinator: str | None, size: int | None, index: int | None) -> Iterator[Team]:
    import jax

    # Gloo greets on standard output, which is for results.
    results = os.dup(sys.stdout.fileno())
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    jax.config.update("jax_enable_preemption_service", False)  # It would take SIGTERM from us.
    # Python cannot handle a signal while JAX waits, and there is nothing to save yet.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    _log.info("waiting for the job's processes%s", f" at {coordinator}" if coordinator else "")
    try:
        jax.distributed.initialize(
            coordinator,
            size,
            index,
            cluster_detection_method="deactivate" if coordinator else None,
            # By default the coordinator listens on every interface.
            coordinator_bind_address=coordinator
            if str(coordinator).startswith(_LOOPBACK)
            else None,
        )
    except ValueError as error:
        raise InputError(
            f"--distributed found no cluster ({error}); give --coordinator, --num_processes and"
            " --process_id"
        ) from None
    team = _JaxTeam(jax.process_index(), jax.process_count())
    signals.catch()
    try:
        yield team
    except KeyboardInterrupt:
        jax.distributed.shutdown()
        raise
    except (jax.errors.JaxRuntimeError, ValueError) as error:
        # A failed collective has no type of its own.
        if isinstance(error, InputError) or not any(
            library in str(error).lower() for library in ("gloo", "nccl")
        ):
            raise
        raise LimitError(
            "another process of the job has ended, and its log says why; the same command resumes"
        ) from None
    os.dup2(results, sys.stdout.fileno())


class _JaxTeam(Team):
    """While it lasts a signal is only noted, since all members must stop at the same point."""

    def __init__(self, index: int, size: int) -> None:
        self.index, self.size = index, size
        self._deferral = ExitStack()
        self._deferral.enter_context(signals.deferred())

    def exchange(self, message: bytes) -> list[bytes]:
        if self.size == 1:
            return [message]
        framed = len(message).to_bytes(8) + message
        received = _all_gather(framed, _SHORT_MESSAGE)
        ends = [8 + int.from_bytes(row[:8]) for row in received]
        if max(ends) > _SHORT_MESSAGE:
            # Each new length costs a compilation, so lengths are powers of two.
            received = _all_gather(framed, 1 << (max(ends) - 1).bit_length())
        return [row[8:end] for row, end in zip(received, ends, strict=True)]

    def leave(self) -> None:
        import jax

        jax.distributed.shutdown()
        if not self.leads:
            sys.exit()
        self.size = 1
        self._deferral.close()


def _all_gather(data: bytes, length: int) -> list[bytes]:
    """Every process's `data`, cut or padded to `length`."""
    from jax.experimental import multihost_utils

    own = np.frombuffer(data[:length].ljust(length), np.uint8)
    return [row.tobytes() for row in multihost_utils.process_allgather(own)]
