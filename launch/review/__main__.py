"""Serves a local page on which to review a run's findings, decide on them, and export a patch.

$ gridhorn review --workdir=run

The first line of standard output is the page's address. It holds a token, so keep it to yourself.
"""

import logging
import os
import secrets
import signal
import socket
import sys
from pathlib import Path

from waitress.server import create_server

from launch.cli import command
from launch.cli.flags import Flags
from launch.review.app import HOST, make_app
from launch.review.session import Session
from reasoner.errors import InputError

FLAGS = Flags()
FLAGS.add("workdir", str, None, "A run folder of launch.grid.")
FLAGS.add("port", int, 0, "On 127.0.0.1. With 0, any free one.", 0, 65535)

_THREADS = 16  # Some may wait for the rules while others serve cards.
_MAX_REQUEST = 2**20  # bytes

_log = logging.getLogger(__name__)


def main() -> int:
    if FLAGS.workdir is None:
        raise InputError("--workdir is needed: a run folder of launch.grid")
    command.collect_garbage_seldom()
    sys.setswitchinterval(0.0005)  # A card must not wait for the thread that finds evidence.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    token = secrets.token_urlsafe(24)
    with Session(Path(FLAGS.workdir).expanduser()) as session:
        try:
            listener = socket.create_server((HOST, FLAGS.port))
        except OSError as error:
            cause = os.strerror(error.errno or 0)
            raise InputError(f"--port={FLAGS.port}: {cause}; 0 takes a free one") from None
        app = make_app(session, token)
        server = create_server(
            app, sockets=[listener], threads=_THREADS, max_request_body_size=_MAX_REQUEST
        )
        print(f"http://{HOST}:{listener.getsockname()[1]}/?token={token}", flush=True)
        _log.info("Open that address. Decisions are saved as you make them; Ctrl-C ends the page.")
        server.run()
    return command.DONE


if __name__ == "__main__":
    sys.exit(command.run(main, FLAGS, __doc__, sys.argv[1:]))
