"""What `launch.rules --output` changed, in rules and in MRR."""

import json
from typing import Any

from reasoner.logic.labels import Labels
from reasoner.logic.names import quote
from reasoner.runtime.wording import confidence, counted

_SHOWN = 20  # rules of a list, and relations


def show(changes: dict[str, Any], labels: Labels, style: str) -> None:
    if style == "jsonl":
        print(json.dumps(changes, ensure_ascii=False))
        return

    def rules(heading: str, texts: list[str]) -> None:
        _list(f"{heading}: {counted(len(texts), 'rule')}", list(map(labels.rule, texts)))

    facts, book = changes["facts"], changes["rulebook"]
    if any(facts.values()):
        known = f" {facts['known']:,} more were known." * bool(facts["known"])
        if facts["added"] or known:
            print(f"Added {counted(facts['added'], 'fact')}.{known}")
        if facts["removed"] or facts["barred"]:
            print(
                f"Removed {counted(facts['removed'], 'fact')}, and barred {facts['barred']:,} more."
            )
        if facts["held_out"]:
            print(
                f"{facts['held_out']:,} of them were held out and now are not, so the MRRs before"
                " and after are of other queries."
            )
        print()
    _list("New entities", [quote(name) for name in facts["entities"]])
    for verdict, clauses in changes["constraints"].items():
        _list(f"{verdict.capitalize()} {counted(len(clauses), 'constraint')}", clauses)
    rules("Banned", changes["banned"])
    _list("Added", [f"{labels.rule(each['rule'])}  % {_fate(each)}" for each in changes["added"]])
    rules("Left the rulebook", book["left"])
    if book["rules"]["before"] is not None:
        rules("Joined the rulebook", book["joined"])
    print(f"{'':12}{'rules':>19}{'MRR':>18}")
    for name, own in (("All rules", changes), ("Rulebook", book)):
        print(f"{name:12}{_change(own['rules'], ','):>19}{_change(own['mrr'], '.3f'):>18}")
    print()
    lines = [
        quote(labels.relations.shown(name))
        + f": MRR {_change(mrr, '.3f')}" * (mrr["after"] is not None)
        for name, mrr in changes["refitted"].items()
    ]
    _list(
        f"Refitted {counted(len(lines), 'relation')}, with types and constants chosen anew", lines
    )
    print(f"Run:      {changes['output']}")


def _list(heading: str, lines: list[str]) -> None:
    if lines:
        more = [f"and {len(lines) - _SHOWN:,} more"] * (len(lines) > _SHOWN)
        print(heading, *lines[:_SHOWN], *more, sep="\n  ", end="\n\n")


def _fate(record: dict[str, Any]) -> str:
    has_weight = any([*record["weights"].values(), *record["grounding_weights"].values()])
    fate = "it has a weight" if has_weight else "it earned no weight"
    sure, support = confidence(record["held_out_confidence"]), record["held_out_support"]
    return f"confidence {sure}, support {support:,}; " + (
        "it is in the rulebook" if record["in_rulebook"] else fate
    )


def _change(sides: dict[str, Any], form: str) -> str:
    return " -> ".join("none" if value is None else format(value, form) for value in sides.values())
