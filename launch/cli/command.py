"""What every command shares: flags, logging, and the exit status."""

import atexit
import contextlib
import gc
import io
import logging
import os
import signal
import sys
import traceback
from collections.abc import Callable, Iterator, Sequence

from absl import flags

from launch.cli.flags import Flags
from reasoner.errors import NO_ROOM, InputError, Interrupted, LimitError, writing_to
from reasoner.runtime.paths import check_not_an_address
from reasoner.tables.addresses import without_password

DONE, FALSE, BAD_INPUT, LIMIT, FAULT = range(5)

_OUTPUT = "standard output"
_FOLDERS = ("workdir", "output", "data_dir", "grid_run", "guide", "compare")
_PACKAGES = ("__main__", "launch", "reasoner", "grid_jax", "horn_jax")


def collect_garbage_seldom() -> None:
    """Search makes millions of small objects and few cycles; collecting would double its time."""
    gc.set_threshold(1_000_000)


@contextlib.contextmanager
def loading() -> Iterator[None]:
    """What is built inside lives to the end, so the collector never looks at it."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def keep_until_exit(value: object) -> None:
    """Leaves a large structure to the system, since freeing it piece by piece takes long."""
    cycle: list[object] = [value]
    cycle.append(cycle)
    atexit.register(gc.freeze)


def run(
    main: Callable[[], int],
    values: Flags,
    usage: str | None,
    arguments: Sequence[str],
    common: Sequence[str] = (),
) -> int:
    """Parses `arguments` into `values`, calls `main`, and returns the exit status.

    `--help` shows only the `common` flags, if some are named.
    """
    _log_to_standard_error()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
        for method in ("write", "flush"):
            setattr(sys.stdout, method, writing_to(_OUTPUT)(getattr(sys.stdout, method)))
    try:
        if {"--help", "-h", "--helpfull"} & set(arguments):
            shown = common if common and "--helpfull" not in arguments else list(values)
            print(usage, *(_describe(values[name]) for name in shown), sep="\n")
            if others := len(values) - len(shown):
                print(f"\n--helpfull adds {others} more flags.")
            return DONE
        values.unparse_flags()
        if extra := values(["launch", *arguments])[1:]:
            raise InputError(f"unexpected argument {extra[0]!r}; a flag is written --name=value")
        values.warn_of_repeats()
        for name in (name for name in _FOLDERS if name in values):
            check_not_an_address(values[name].value or "", f"--{name}")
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
        _drop_output()  # The reader, such as `head`, has what it wanted.
        return 128 + signal.SIGPIPE
    except OSError as error:
        if error.filename == _OUTPUT:
            _drop_output()
        message = f"{error.filename}: {error.strerror}" if error.filename else str(error)
        return _fail(message, LIMIT if error.errno in NO_ROOM else BAD_INPUT)
    except Interrupted as stop:
        name = signal.Signals(stop.signal).name
        return _fail(f"interrupted by {name}; the same command carries on", 128 + stop.signal)
    except KeyboardInterrupt:
        return _fail("interrupted", 128 + signal.SIGINT)
    except Exception:
        traceback.print_exc()
        return _fail("this is a fault in gridhorn; please report it with the lines above", FAULT)


def _drop_output() -> None:
    """Or Python would try to write it once more at exit, and complain."""
    with contextlib.suppress(OSError):
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _describe(flag: flags.Flag) -> str:
    default = "" if flag.default in (None, False) else f" Default: {flag.default}."
    return f"  --{flag.name}\n      {flag.help}{default}"


def _fail(message: str, status: int) -> int:
    print("error:", *without_password(message).splitlines(), file=sys.stderr)
    return status


def _log_to_standard_error() -> None:
    """Our own lines are shown; libraries may report only errors."""
    logging.basicConfig(format="%(message)s", level=logging.ERROR, stream=sys.stderr, force=True)
    said: set[str] = set()

    def is_news(record: logging.LogRecord) -> bool:
        """A file that is read twice gets one warning."""
        repeated = record.getMessage() in said
        if record.levelno == logging.WARNING:
            said.add(record.getMessage())
        return not repeated

    logging.getLogger().handlers[0].addFilter(is_news)
    for library in ("absl", "asyncio"):  # Orbax logs pages about a failure that it then raises.
        logging.getLogger(library).setLevel(logging.CRITICAL)
    # It says why an accelerator is not used.
    logging.getLogger("jax._src.xla_bridge").setLevel(logging.WARNING)
    for package in _PACKAGES:
        logging.getLogger(package).setLevel(logging.INFO)
