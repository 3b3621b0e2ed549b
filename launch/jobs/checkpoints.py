"""Training state in Orbax checkpoints, with the host's arrays in an NPZ file beside each.

Every device holds the whole state, so one process saves it as plain arrays. A checkpoint then
knows nothing of the devices that made it.
"""

import logging
import os
import re
from pathlib import Path
from typing import Any

import jax
import numpy as np
import orbax.checkpoint as ocp

from launch.jobs.run_folder import saved_steps
from reasoner.errors import InputError, LimitError
from reasoner.hooks import Snapshot, State
from reasoner.runtime import storage
from reasoner.runtime.team import Team

_log = logging.getLogger(__name__)


def save(folder: Path, snapshot: Snapshot[Any], keep: int) -> None:
    """Returns once the checkpoint is committed. Only then are older ones pruned."""
    # The host's part comes first, so that every committed step has it.
    storage.write_arrays(_host_file(folder, snapshot.step), snapshot.host)
    state = jax.tree.map(np.asarray, snapshot.state)
    try:
        with _manager(folder, keep) as manager:
            for step in manager.all_steps():
                if step >= snapshot.step:  # It was passed over as damaged.
                    manager.delete(step)
            manager.save(snapshot.step, args=ocp.args.StandardSave(state))
    except ValueError as error:  # TensorStore's type for a write that fails.
        raise LimitError(f"{folder}: cannot be written; is the disk full? {_gist(error)}") from None
    kept = {_host_file(folder, step) for step in saved_steps(folder)}
    for stale in set(folder.glob("host-*.npz")) - kept:
        stale.unlink()


def restore(folder: Path, like: State, step: int | None = None) -> Snapshot[State] | None:
    """`step`, or the latest checkpoint that can be read, in host arrays. Writes nothing."""
    blank = jax.tree.map(lambda x: np.empty(x.shape, x.dtype), like)
    failures: dict[int, str] = {}
    # Steps are listed again after a failure, since a job may be saving and pruning meanwhile.
    while steps := set(saved_steps(folder) if step is None else [step]) - failures.keys():
        latest = max(steps)
        try:
            with _manager(folder) as manager:
                state = manager.restore(latest, args=ocp.args.StandardRestore(blank))
            snapshot = Snapshot(latest, state, storage.read_arrays(_host_file(folder, latest)))
        except Exception as error:  # Orbax has no error type of its own.
            failures[latest] = f"{folder / str(latest)} ({_gist(error)})"
        else:
            for damaged in failures.keys() & saved_steps(folder):
                _log.warning("warning: passing over the damaged checkpoint %s", failures[damaged])
            return snapshot
    if failures:
        remedy = f"delete {folder.parent} to start again" if step is None else "choose another step"
        raise InputError(f"damaged checkpoint {failures[max(failures)]}; {remedy}")
    return None


def distribute(snapshot: Snapshot[State] | None, like: State, team: Team) -> Snapshot[State] | None:
    """The leader's snapshot in every process, on the devices that hold `like`."""
    step = team.gather(snapshot and snapshot.step)[0]
    if step is None:
        return None
    leaves = jax.tree.leaves(snapshot.state) if snapshot else []
    state = {str(index): leaf for index, leaf in enumerate(leaves)}
    parts = team.merge({0: state, 1: snapshot.host} if snapshot else {})
    placed = [
        jax.device_put(parts[0][str(index)], leaf.sharding)
        for index, leaf in enumerate(jax.tree.leaves(like))
    ]
    return Snapshot(step, jax.tree.unflatten(jax.tree.structure(like), placed), parts.get(1, {}))


def _gist(error: Exception) -> str:
    """TensorStore gives the system's reason last, after long paths."""
    code = re.search(r"os_error_code='(\d+)'", str(error))
    return os.strerror(int(code[1])) if code else str(error).partition("\n")[0][:100]


def _host_file(folder: Path, step: int) -> Path:
    return folder / f"host-{step}.npz"


def _manager(folder: Path, keep: int | None = None) -> ocp.CheckpointManager:
    """Without `keep`, it only reads."""
    options = ocp.CheckpointManagerOptions(
        max_to_keep=keep,
        read_only=keep is None,
        create=False,
        enable_async_checkpointing=False,
        cleanup_tmp_directories=keep is not None,
        multiprocessing_options=ocp.options.MultiprocessingOptions(active_processes={0}),
    )
    return ocp.CheckpointManager(folder.resolve(), options=options)
