"""The web application: who may come in, and what a failure looks like."""

import logging
import secrets
from typing import Any

from flask import Flask, Response, abort, g, request
from werkzeug.exceptions import HTTPException

from launch.review import actions, views
from launch.review.rendering import render
from launch.review.session import Session
from reasoner.errors import InputError, LimitError

HOST = "127.0.0.1"

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self';"
        " img-src data:; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}

_log = logging.getLogger(__name__)


def make_app(session: Session, token: str) -> Flask:
    """The token is in every address. A cookie would also reach the host's other ports."""
    app = Flask(__name__, static_folder=None)
    app.register_blueprint(views.pages)
    app.register_blueprint(actions.actions)

    @app.before_request
    def admit() -> None:
        host = request.headers.get("Host", "")  # A tunnel may give it another port.
        if (
            host.partition(":")[0] not in (HOST, "localhost")
            or request.headers.get("Origin", f"http://{host}") != f"http://{host}"
            or not secrets.compare_digest(request.args.get("token", "").encode(), token.encode())
        ):
            abort(403, "Open the whole address that `gridhorn review` printed, with its token.")
        g.session, g.desk, g.token = session, session.desk, token

    @app.url_defaults
    def add_to_address(endpoint: str, values: dict[str, Any]) -> None:
        values["token"] = token
        if endpoint.startswith("actions."):
            values["run"] = g.desk.folder.path.name  # By then the page may have gone on.

    @app.after_request
    def protect(response: Response) -> Response:
        response.headers.update(_HEADERS)
        response.headers.setdefault("Cache-Control", "no-store")
        return response

    app.register_error_handler(Exception, _failure)
    return app


def _failure(error: Exception) -> Response:
    if isinstance(error, HTTPException):
        status, message = error.code or 500, error.description or error.name
    elif isinstance(error, InputError | LimitError):
        status, message = 400, str(error)
    elif isinstance(error, OSError):
        status, message = 507, f"Nothing was saved. {error.filename}: {error.strerror}"
    else:
        _log.error("error: in %s", request.path, exc_info=error)
        status, message = 500, "This is a fault in gridhorn; please report what its terminal shows."
    if "desk" not in g or request.method == "POST" or request.path.startswith("/parts/"):
        return Response(message, status, mimetype="text/plain")  # A stranger sees no link.
    return Response(render("error.html", message=message), status)
