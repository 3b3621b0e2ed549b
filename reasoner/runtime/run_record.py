"""What a run folder says of its own run."""

from pathlib import Path
from typing import Any

from reasoner.errors import InputError
from reasoner.runtime import storage


def read_config(workdir: Path, command: str) -> dict[str, Any]:
    """The `config.json` of a run of `python -m launch.<command>`."""
    if not (workdir / "config.json").is_file():
        raise InputError(f"{workdir}: not a run folder; it has no config.json")
    config = storage.read_json(workdir / "config.json")
    if config.get("command") != command:
        raise InputError(
            f"{workdir}: holds a run of launch.{config.get('command')}, not launch.{command}"
        )
    if not all(isinstance(config.get(section), dict) for section in ("data", "settings")):
        raise InputError(f"{workdir / 'config.json'}: has lost its data or settings")
    return config
