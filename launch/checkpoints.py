"""Training state in Orbax checkpoints, with the host's arrays in an NPZ file beside each."""

import logging
from pathlib import Path
from typing import Any

import jax
import orbax.checkpoint as ocp

from reasoner import storage
from reasoner.errors import InputError
from reasoner.hooks import Snapshot, State

_KEPT = 2

_log = logging.getLogger(__name__)


def save(folder: Path, snapshot: Snapshot[Any]) -> None:
    """Returns once the checkpoint is committed, and older ones are pruned."""
    # The host's part comes first, so that every committed step has it.
    storage.write_arrays(_host_file(folder, snapshot.step), snapshot.host)
    with _manager(folder, read_only=False) as manager:
        for step in manager.all_steps():
            if step >= snapshot.step:  # It was passed over as damaged.
                manager.delete(step)
        manager.save(snapshot.step, args=ocp.args.StandardSave(snapshot.state))
        kept = {_host_file(folder, step) for step in manager.all_steps()}
    for stale in set(folder.glob("host-*.npz")) - kept:
        stale.unlink()


def restore(folder: Path, like: State) -> Snapshot[State] | None:
    """The latest checkpoint that can be read, if there is any. Writes nothing."""
    if not folder.is_dir():
        return None
    shapes = jax.tree.map(
        lambda x: jax.ShapeDtypeStruct(x.shape, x.dtype, sharding=x.sharding), like
    )
    damaged = []
    with _manager(folder, read_only=True) as manager:
        for step in sorted(manager.all_steps(), reverse=True):
            try:
                state = manager.restore(step, args=ocp.args.StandardRestore(shapes))
                snapshot = Snapshot(step, state, storage.read_arrays(_host_file(folder, step)))
            except Exception as error:  # Orbax has no error type of its own.
                damaged.append(f"{folder / str(step)} ({str(error).partition(chr(10))[0][:100]})")
            else:
                for description in damaged:
                    _log.warning("warning: passing over the damaged checkpoint %s", description)
                return snapshot
    if damaged:
        raise InputError(f"damaged checkpoint {damaged[0]}; delete {folder} to redo that stage")
    return None


def _host_file(folder: Path, step: int) -> Path:
    return folder / f"host-{step}.npz"


def _manager(folder: Path, read_only: bool) -> ocp.CheckpointManager:
    options = ocp.CheckpointManagerOptions(
        max_to_keep=None if read_only else _KEPT,
        read_only=read_only,
        create=False,
        enable_async_checkpointing=False,
        cleanup_tmp_directories=not read_only,
    )
    return ocp.CheckpointManager(folder.resolve(), options=options)
