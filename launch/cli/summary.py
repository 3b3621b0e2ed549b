"""What `launch.grid` prints at the end."""

import json
from operator import itemgetter
from pathlib import Path
from typing import Any

from reasoner.kg import Dataset
from reasoner.runtime import storage

_RULES_SHOWN = 5
_COLUMNS = ("mrr", "hits@1", "hits@3", "hits@10")
_EVALUATIONS = {
    "standard": "head and tail queries",
    "tail": "tail queries",
    "paper": "tail queries, ties ranked first",
}


def show(workdir: Path, results: Path, style: str) -> None:
    """Prints the metrics, the best rules and the files of `results`, a folder of the run."""
    metrics = storage.read_json(results / "metrics.json")
    if style == "jsonl":
        print(json.dumps(metrics))
        return
    config, data = storage.read_json(workdir / "config.json"), metrics["data"]
    label = config["dataset"] + (" (synthetic)" if config["synthetic"] else "")
    print(f"{label}:", ", ".join(f"{number:,} {name}" for name, number in data.items()), end="\n\n")
    show_metrics(metrics)
    if tops := metrics.get("missing"):
        shares = ", ".join(f"{top['precision']:.1%} of the first {top['top']:,}" for top in tops)
        print(f"\nTest facts among the likeliest missing facts: {shares}")
    rules = (results if (results / "rules.jsonl").exists() else workdir) / "rules.jsonl"
    if records := [record for _, record in storage.read_json_lines(rules)]:
        _show_rules(records)
    elif config["settings"]["candidates"] == 0:
        print("\nNo rule was found: --candidates=0 offers none that joins X and Y.")
    else:
        from reasoner.kg.mining.diagnosis import (
            why_no_rules,  # Predicting must not wait for csgraph.
        )

        print("\nNo rule was found:", why_no_rules(Dataset.load(workdir / "graph.npz").graph))
    print(f"\nRules:    {rules}\nMetrics:  {results / 'metrics.json'}")
    if results == workdir:
        print(f"Report:   {workdir / 'report.html'}")


def show_metrics(metrics: dict[str, Any]) -> None:
    if metrics["standard"]["queries"]:
        print(" " * 8, *(f"{name:>8}" for name in (*_COLUMNS, "queries")))
        for name, meaning in _EVALUATIONS.items():
            figures = (f"{metrics[name][column]:8.3f}" for column in _COLUMNS)
            print(f"{name:8}", *figures, f"{metrics[name]['queries']:8,}  {meaning}")
    else:
        print("There are no test facts, so nothing was evaluated.")
    if sentence := too_costly(metrics):
        print(f"\n{sentence}")


def too_costly(metrics: dict[str, Any]) -> str:
    """A sentence on the rules that were left out for their cost, if any were."""
    counts = metrics.get("too_costly", {})
    phrases = {
        "candidates": "{candidates:,} candidates were passed over",
        "dropped": "{dropped:,} chosen rules were dropped",
        "skipped": "{skipped:,} rules were skipped in {queries:,} test queries",
    }
    said = [phrase.format_map(counts) for name, phrase in phrases.items() if counts.get(name)]
    return f"Too costly to ground: {'; '.join(said)}." if said else ""


def best_first(origin: str, support: int, confidence: float) -> tuple[bool, float]:
    """The order in which to show rules. Types and constants come last: they say less."""
    return origin == "constant", -support * confidence**4


def _show_rules(rules: list[dict[str, Any]]) -> None:
    best: dict[str, dict[str, Any]] = {}  # by head
    fields = itemgetter("origin", "held_out_support", "held_out_confidence")
    for rule in sorted(rules, key=lambda rule: best_first(*fields(rule))):
        best.setdefault(rule["rule"].partition(" :- ")[0], rule)
    print(f"\nSome of the best of {len(rules):,} rules (held-out confidence, support):")
    for rule in list(best.values())[:_RULES_SHOWN]:
        print(f"  {rule['held_out_confidence']:.2f} {rule['support']:7,}  {rule['rule']}")
