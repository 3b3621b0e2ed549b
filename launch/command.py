"""What every command shares: flags, logging, and the exit status."""

import atexit
import contextlib
import dataclasses
import errno
import gc
import io
import logging
import os
import signal
import sys
import traceback
from collections.abc import Callable, Sequence
from typing import Any

from absl import flags

from reasoner.errors import InputError, Interrupted, LimitError

DONE, FALSE, BAD_INPUT, LIMIT, FAULT = range(5)

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_PACKAGES = ("launch", "reasoner", "grid_jax", "horn_jax")


def define_settings(config: type, values: flags.FlagValues) -> None:
    """Adds a flag for each field of a config. One that is not given is None."""
    define: dict[type, Any] = {
        bool: flags.DEFINE_bool,
        int: flags.DEFINE_integer,
        float: flags.DEFINE_float,
        str: flags.DEFINE_string,
    }
    for field in dataclasses.fields(config):
        choices = "|".join(field.metadata["choices"])
        description = (f"<{choices}>: " if choices else "") + field.metadata["description"]
        description += (
            " Default: scaled." if field.metadata["scaled"] else f" Default: {field.default}."
        )
        define[type(field.default)](field.name, None, description, flag_values=values)


def define_columns(values: flags.FlagValues) -> None:
    flags.DEFINE_list(
        "columns",
        None,
        "The header's names for head, relation and tail; or those words in the file's order.",
        flag_values=values,
    )


def define_dataset(values: flags.FlagValues) -> None:
    flags.DEFINE_string(
        "dataset",
        "demo",
        "demo, a benchmark's name, a folder of splits or a file.",
        flag_values=values,
    )
    define_columns(values)
    define_data_dir(values)


def define_data_dir(values: flags.FlagValues) -> None:
    flags.DEFINE_string(
        "data_dir",
        None,
        "Where named sets are looked up and downloaded. Default: $GRIDHORN_DATA, else your cache.",
        flag_values=values,
    )


def define_grid_run(values: flags.FlagValues) -> None:
    flags.DEFINE_string(
        "grid_run", None, "A run folder of launch.grid: its facts and rules.", flag_values=values
    )
    flags.DEFINE_float(
        "min_confidence",
        0.9,
        "That a learned rule needs in order to be used.",
        0,
        1,
        flag_values=values,
    )


def given_settings(config: type, values: flags.FlagValues) -> dict[str, Any]:
    names = (field.name for field in dataclasses.fields(config))
    return {name: values[name].value for name in names if values[name].value is not None}


def collect_garbage_seldom() -> None:
    """Search makes millions of small objects and few cycles; collecting would double its time."""
    gc.set_threshold(1_000_000)


def keep_until_exit(value: object) -> None:
    """Leaves a large structure to the system, since freeing it piece by piece takes long."""
    cycle: list[object] = [value]
    cycle.append(cycle)
    atexit.register(gc.freeze)


def run(
    main: Callable[[], int], values: flags.FlagValues, usage: str | None, arguments: Sequence[str]
) -> int:
    """Parses `arguments` into `values`, calls `main`, and returns the exit status."""
    _log_to_standard_error()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        if {"--help", "-h"} & set(arguments):
            print(usage, *map(_describe, (values[name] for name in values)), sep="\n")
            return DONE
        values.unparse_flags()
        if extra := values(["launch", *arguments])[1:]:
            raise InputError(f"unexpected argument {extra[0]!r}; a flag is written --name=value")
        status = main()
        sys.stdout.flush()
        return status
    except (InputError, flags.Error) as error:
        return _fail(str(error), BAD_INPUT)
    except LimitError as error:
        return _fail(str(error), LIMIT)
    except MemoryError:
        return _fail("out of memory", LIMIT)
    except BrokenPipeError:
        # The reader, such as `head`, has what it wanted. Python would complain at exit.
        with contextlib.suppress(OSError):
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except OSError as error:
        message = f"{error.filename}: {error.strerror}" if error.filename else str(error)
        return _fail(message, LIMIT if error.errno in _NO_ROOM else BAD_INPUT)
    except Interrupted as stop:
        name = signal.Signals(stop.signal).name
        return _fail(f"interrupted by {name}; the same command carries on", 128 + stop.signal)
    except KeyboardInterrupt:
        return _fail("interrupted", 128 + signal.SIGINT)
    except Exception:
        traceback.print_exc()
        return _fail("this is a fault in gridhorn; please report it with the lines above", FAULT)


def _describe(flag: flags.Flag) -> str:
    default = "" if flag.default in (None, False) else f" Default: {flag.default}."
    return f"  --{flag.name}\n      {flag.help}{default}"


def _fail(message: str, status: int) -> int:
    print("error:", *message.splitlines(), file=sys.stderr)
    return status


def _log_to_standard_error() -> None:
    """Our own lines are shown; libraries may report only errors."""
    logging.basicConfig(format="%(message)s", level=logging.ERROR, stream=sys.stderr, force=True)
    for library in ("absl", "asyncio"):  # Orbax logs pages about a failure that it then raises.
        logging.getLogger(library).setLevel(logging.CRITICAL)
    for package in _PACKAGES:
        logging.getLogger(package).setLevel(logging.INFO)
