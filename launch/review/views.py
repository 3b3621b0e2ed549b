"""The pages, the parts that they load later, and the downloads."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import partial
from typing import Any

from flask import Blueprint, Response, abort, g, redirect, request, url_for

from launch.review.desk import Desk
from launch.review.rendering import TEMPLATES, render
from reasoner.errors import InputError, LimitError
from reasoner.kg.data.vocabulary import Triple
from reasoner.kg.files.queries.patch import PATCHES
from reasoner.logic.names import quote
from reasoner.logic.parser import parse_query
from reasoner.logic.program_labels import ProgramLabels
from reasoner.run import queue
from reasoner.run.findings import Finding
from reasoner.run.queue import Scope

pages = Blueprint("pages", __name__)
TEMPLATES.globals.update(accepting=queue.accepting, replacing=queue.replacing)

_AHEAD = 25  # cards whose evidence is found before they come up
_EXCEPTIONS, _NAMES, _ANSWERS = 200, 8, 10
_FILES = {
    "page.css": ("text/css", ["style.css", "review.css"]),
    "page.js": ("text/javascript", ["drawing.js", "review.js", "completion.js"]),
}


@pages.get("/<any('page.css', 'page.js'):name>")
def asset(name: str) -> Response:
    kind, parts = _FILES[name]
    text = "\n".join(TEMPLATES.get_template(part).render() for part in parts)
    # Its address has the token, so a later start does not get an old one.
    return Response(text, headers={"Cache-Control": "private, max-age=86400"}, mimetype=kind)


@pages.get("/", defaults={"kind": "suspects"})
@pages.get("/missing", defaults={"kind": "missing"})
def cards(kind: str) -> str:
    desk, scope = g.desk, Scope(*(request.args.get(name, "") for name in Scope._fields))
    every = queue.undecided(_found(kind), desk.draft)
    start = request.args.get("start", 0, int)  # where skips cannot be saved
    left = queue.within(every, scope, desk.run.dataset)[start:]
    desk.prepare(left[:_AHEAD])
    relations, tables = Counter(each.fact[1] for each in every), queue.tables_of(desk.run.dataset)
    by_table = Counter(tables[name] for name in relations.elements() if name in tables)
    counts = {"relation": relations, "table": by_table}
    return render("cards.html", kind=kind, left=left, start=start, scope=scope, counts=counts)


@pages.get("/parts/evidence/<any(suspects, missing):kind>")
def evidence(kind: str) -> str:
    fact = request.args["head"], request.args["relation"], request.args["tail"]
    each = next((e for e in _found(kind) if tuple(map(str, e.fact)) == fact), None)
    if each is None:
        raise InputError("The run has been refitted since; reload the page.")
    return render("evidence.html", kind=kind, each=g.desk.explain(each))


@pages.get("/parts/waiting")
def waiting() -> Any:
    """Has the page reloaded once the findings are there."""
    return ("", 205) if g.desk.findings or g.desk.failure else ("", 204)


@pages.get("/rules")
def rules() -> Any:
    desk: Desk = g.desk
    names, chosen = desk.run.dataset.vocabulary, request.args.get("relation")
    sizes = zip(names.relations, desk.run.dataset.shown.graph.sizes.tolist(), strict=True)
    relations = sorted(sizes, key=lambda each: -each[1])
    chosen = names.labels.relations.id(chosen) if chosen else relations[0][0]
    if chosen in names.values.ids:
        return redirect(url_for("pages.constraints", relation=chosen))
    (section,) = desk.ask(partial(desk.sections, chosen))
    return render("rules.html", relations=relations, section=section)


@pages.get("/parts/exceptions")
def rule_exceptions() -> str:
    desk: Desk = g.desk
    (section,) = desk.ask(partial(desk.sections, request.args["relation"]))
    rule = next((e for e in section.rules if e.text == request.args["rule"]), None) or abort(404)
    return render("exceptions.html", found=desk.ask(partial(desk.run.exceptions, rule, 5)))


@pages.get("/constraints")
def constraints() -> str:
    desk, relation = g.desk, request.args.get("relation")
    found = desk.ask(lambda: desk.run.constraints(relation) if relation else desk.constraints)
    return render("constraints.html", found=found)


@pages.get("/constraint")
def constraint() -> str:
    desk, clause = g.desk, request.args["clause"]
    each = next((c for c in desk.ask(lambda: desk.constraints) if str(c) == clause), None)
    if each is None:
        raise InputError("This run has no such constraint; it may have been refitted since.")
    blamed = queue.within(_found("suspects"), Scope(clause=clause), desk.run.dataset)
    return render(
        "constraint.html",
        each=each,
        blamed=queue.undecided(blamed, desk.draft),
        exceptions=desk.ask(partial(desk.run.exceptions, each, _EXCEPTIONS)),
    )


@pages.get("/entity")
def entity() -> str:
    desk, typed = g.desk, request.args.get("name", "")
    names = desk.run.labels.entities
    name = names.id_or_same(typed if typed in names else typed.strip())
    if name not in names:
        return render("search.html", found=names.search(typed, 50) if typed.strip() else None)
    groups = defaultdict[tuple[str, bool], list[Triple]](list)
    for fact in desk.run.facts_of(name):
        groups[fact[1], fact[0] == name].append(fact)
    suspects = queue.within(_found("suspects"), Scope(entity=name), desk.run.dataset)
    return render("entity.html", name=name, groups=groups, suspects=suspects)


@pages.get("/parts/missing")
def missing_of() -> str:
    found = g.desk.ask(partial(g.desk.run.missing_of, request.args["name"]))
    return render("missing.html", found=found)


@pages.get("/parts/names")
def completions() -> list[dict[str, str]]:
    labels = g.desk.run.labels
    names = labels.relations if request.args.get("kind") == "relation" else labels.entities
    prefix = queue.tail_prefix(request.args.get("of", ""), g.desk.run.dataset)
    shown = map(names.shown, names.search(request.args["text"], _NAMES, prefix))
    return [{"name": name, "quoted": quote(name)} for name in shown]


@pages.get("/query")
def query() -> Any:
    desk, text, found = g.desk, request.args.get("text", "").strip(), dict[str, Any]()
    try:
        if text and request.args.get("how") == "prove":
            found["proved"] = desk.ask(partial(_prove, desk, text, _least_confidence()))
        elif text:
            ask = partial(desk.run.query, text, top_k=_ANSWERS, include_known=True)
            found["answers"] = desk.ask(ask)
    except (InputError, LimitError) as error:
        return render("query.html", failure=str(error).removeprefix("<query>:").strip()), 400
    return render("query.html", **found)


@pages.get("/decisions")
def decisions() -> str:
    dataset = g.desk.run.dataset
    has_iris = all(re.match(r"[a-z]+://|urn:", name) for name in dataset.vocabulary.relations)
    forms = [form for form in PATCHES if has_iris or form != "sparql"]
    return render("decisions.html", forms=forms, has_tables=bool(queue.tables_of(dataset)))


@pages.get("/parts/unfit")
def unfit() -> str:
    return render("unfit.html", found=g.desk.ask(g.desk.draft.unfit))


@pages.get("/parts/progress")
def progress() -> Any:
    is_running = g.session.refit and g.session.refit.is_running
    return render("progress.html") if is_running else ("", 205)


@pages.get("/patch.<any(tsv, sql, sparql):form>")
def patch(form: str) -> Response:
    attachment = {"Content-Disposition": f"attachment; filename=patch.{form}"}
    text = g.desk.ask(partial(g.desk.draft.patch, form))
    return Response(text, headers=attachment, mimetype="text/plain")


def _found(kind: str) -> Sequence[Finding]:
    found = g.desk.findings
    return (found.doubted if kind == "suspects" else found.missing) if found else ()


def _least_confidence() -> float:
    if not 0 <= (least := request.args.get("confidence", -1.0, float)) <= 1:
        raise InputError("The least confidence of a rule is a number from 0 to 1.")
    return least


def _prove(desk: Desk, text: str, least: float) -> dict[str, Any]:
    goals = parse_query(text, numerals_as_names=True)
    prover = desk.prover(min_confidence=least)
    result = prover.prove(
        ProgramLabels(desk.run.labels, []).goals(goals, "<query>"), top_k=_ANSWERS
    )
    return {"result": result, "confidences": prover.confidences}
