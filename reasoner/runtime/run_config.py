"""A run's `config.json`: its command, its data and its settings."""

import dataclasses
import importlib.metadata
import platform
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from reasoner.errors import InputError
from reasoner.runtime import migration, storage
from reasoner.runtime.manifest import MANIFEST

T = TypeVar("T")

CONFIG = "config.json"

_PACKAGES = ("gridhorn", "jax", "jaxlib", "flax", "optax", "orbax-checkpoint", "numpy", "scipy")


def read_config(workdir: Path, command: str) -> dict[str, Any]:
    """Of a run of `python -m launch.<command>`, in today's format."""
    if (workdir / MANIFEST).exists() and not (workdir / CONFIG).exists():
        raise InputError(
            f"{workdir}: has lost its {CONFIG}; copy it from a run with the same data and flags"
        )
    if not (workdir / CONFIG).is_file():
        raise InputError(f"{workdir}: not a run folder; it has no {CONFIG}")
    config = storage.read_json(workdir / CONFIG)
    if config.get("command") != command:
        raise InputError(
            f"{workdir}: holds a run of launch.{config.get('command')}, not launch.{command}"
        )
    if not all(isinstance(config.get(section), dict) for section in ("data", "settings")):
        raise InputError(f"{workdir / CONFIG}: has lost its data or settings")
    return migration.config(config, storage.version_of(workdir / CONFIG))


def write_config(workdir: Path, config: Mapping[str, Any]) -> None:
    storage.write_json(workdir / CONFIG, {**config, "versions": versions()})


def stored_settings(kind: type[T], stored: Mapping[str, Any]) -> T:
    """As a dataclass. A setting that is newer than the run takes its default."""
    known = {field.name for field in dataclasses.fields(kind)}  # type: ignore[arg-type]
    return kind(**{name: value for name, value in stored.items() if name in known})


def versions() -> dict[str, str]:
    found = (next(iter(importlib.metadata.distributions(name=name)), None) for name in _PACKAGES)
    installed = {name: each.version for name, each in zip(_PACKAGES, found, strict=True) if each}
    return {"python": platform.python_version(), **installed}
