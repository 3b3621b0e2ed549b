"""The requests that decide something. Each answers only once that is on the disk."""

import json
import re
from functools import partial
from typing import Any

from flask import Blueprint, g, request

from reasoner.errors import InputError
from reasoner.kg.data.vocabulary import Triple
from reasoner.run import queue

actions = Blueprint("actions", __name__)

_DONE = "", 204
_PLACE = re.compile(r"<rules>(?::(\d+))?(?::(\d+))?: ")


@actions.post("/decide")
def decide() -> Any:
    """The field `decision` has facts, each with its verdict. It may be repeated."""
    return _decide(
        [pair for text in request.form.getlist("decision") for pair in _pairs(_json(text))]
    )


@actions.post("/decide/several")
def decide_several() -> Any:
    """Each `chosen` has a decision for every `action`, or null where that has no meaning."""
    action, chosen = request.form["action"], list(map(_json, request.form.getlist("chosen")))
    decisions = [each.get(action) if isinstance(each, dict) else None for each in chosen]
    if lacking := decisions.count(None):
        raise InputError(f"{lacking} of the chosen facts have no repair; leave them out.")
    return _decide([pair for each in decisions for pair in _pairs(each)])


@actions.post("/decide/typed")
def decide_typed() -> Any:
    fact, form = _fact(_json(request.form["fact"])), request.form
    other = queue.with_tail(fact, form["tail"], "is_new" in form, g.desk.run.dataset)
    return _decide(queue.replacing(fact, other))


@actions.post("/decide/rules")
def decide_rules() -> Any:
    veto, add = (request.form.get(name, "").replace("\r\n", "\n") for name in ("veto", "add"))
    try:
        entry = g.desk.ask(partial(g.desk.draft.checked, veto, add))
    except InputError as error:
        return _placed(str(error), veto or add), 400
    with g.session.deciding() as draft:
        draft.take([entry])
    return _DONE


@actions.post("/undo")
def undo() -> Any:
    g.session.undo(request.form["entry"])
    return _DONE


@actions.post("/apply")
def apply() -> Any:
    g.session.apply()
    return _DONE


def _decide(verdicts: list[tuple[Triple, str]]) -> Any:
    with g.session.deciding() as draft:
        draft.decide(verdicts, request.args.get("run") != g.session.desk.folder.path.name)
    return _DONE


def _json(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        raise InputError("That is no decision.") from None


def _pairs(found: Any) -> list[tuple[Triple, str]]:
    if not isinstance(found, list) or any(type(p) is not list or len(p) != 2 for p in found):
        raise InputError("That is no decision.")
    return [(_fact(fact), str(verdict)) for fact, verdict in found]


def _fact(found: Any) -> Triple:
    match found:
        case [str(head), str(relation), str() | int() | float() as tail]:
            return head, relation, str(tail)
    raise InputError("That is no fact.")


def _placed(message: str, text: str) -> dict[str, str]:
    """With the text in three parts, of which the second is at fault: a name, or else a word."""
    if not (place := _PLACE.match(message)):
        return {"message": message}
    cause, lines = message[place.end() :], text.split("\n")[: int(place[1] or 1) - 1]
    start = sum(len(line) + 1 for line in lines) + int(place[2] or 1) - 1
    start = min(start, len(text.rstrip()) - 1)
    named = re.search(r"has no \w+ '([^']+)'", cause)
    pattern = rf"(?<!\w){re.escape(named[1])}(?!\w)" if named and named[1] in text else r"\w+|\S"
    start, end = found.span() if (found := re.compile(pattern).search(text, start)) else (0, 0)
    return {"message": cause, "before": text[:start], "at": text[start:end], "after": text[end:]}
