"""What `launch.grid` prints at the end."""

import json
from pathlib import Path
from typing import Any

from reasoner.kg import Dataset
from reasoner.kg.rules.chance import beats_chance
from reasoner.kg.rules.rule_set import WeightedRule
from reasoner.run import Run, Theory
from reasoner.run.folder import METRICS, REPORT, RULEBOOK, RULES
from reasoner.runtime import storage
from reasoner.runtime.wording import counted

_RULES_SHOWN = 5
_COLUMNS = ("mrr", "hits@1", "hits@3", "hits@10")
_EVALUATIONS = {
    "standard": "head and tail queries",
    "tail": "tail queries",
    "paper": "tail queries, ties ranked first",
}


def show(run: Run, workdir: Path, results: Path, style: str) -> None:
    """Prints the metrics, the best rules and the files of `results`, a folder of the run."""
    metrics, config = storage.read_json(results / METRICS), run.config
    if style == "jsonl":
        print(json.dumps(metrics))
        return
    name = config["dataset"] + (" (synthetic)" if config["synthetic"] else "")
    sizes = ", ".join(f"{number:,} {what}" for what, number in metrics["data"].items())
    print(f"{name}: {sizes}\n")
    show_metrics(metrics)
    if tops := metrics.get("missing"):
        shares = ", ".join(f"{top['precision']:.1%} of the first {top['top']:,}" for top in tops)
        print(f"\nTest facts among the likeliest missing facts: {shares}")
    if book := metrics.get("rulebook"):
        rules, mrr = counted(metrics["rules"], "rule"), book["standard"]["mrr"]
        alone = "" if mrr is None else f", and alone a standard MRR of {mrr:.3f}"
        print(f"\nOf {rules} the rulebook has {book['rules']:,}{alone}.")
    if metrics["rules"]:
        _show_rules(run.rulebook if book else run)
    elif config["settings"].get("candidates") == 0:
        print("\nNo rule was found: --candidates=0 offers none that joins X and Y.")
    else:
        print("\nNo rule was found:", _why_no_rules(run.dataset))
    folder = results if (results / RULES).exists() else workdir
    print(f"\nRulebook: {folder / RULEBOOK}" if book else "")
    print(f"Rules:    {folder / RULES}\nMetrics:  {results / METRICS}")
    if results == workdir:
        print(f"Report:   {workdir / REPORT}")


def show_metrics(metrics: dict[str, Any]) -> None:
    if metrics["standard"]["queries"]:
        print(
            " " * 8,
            *(f"{name:>8}" for name in (*_COLUMNS, "queries")),
            f"{'95% for MRR':>14} popularity",
        )
        for name, meaning in _EVALUATIONS.items():
            figures = (f"{metrics[name][column]:8.3f}" for column in _COLUMNS)
            own, baseline = metrics[name], metrics.get("popularity", {}).get(name, {}).get("mrr")
            popularity = "" if baseline is None else f"{baseline:.3f}"
            checks = f"{_span(metrics.get('intervals', {}).get(name)):>14} {popularity:>10}"
            print(f"{name:8}", *figures, f"{own['queries']:8,}", f"{checks}  {meaning}")
    else:
        print("There are no test facts, so nothing was evaluated.")
    for sentence in filter(None, (too_costly(metrics), network(metrics), _compared(metrics))):
        print(f"\n{sentence}")


def network(metrics: dict[str, Any]) -> str:
    """A sentence or two on the evidence network, if the run has one."""
    if not (own := metrics.get("network")):
        return ""
    if not own["validation"]:
        return "The network is not used: no validation fact can judge it."
    gain = own["validation"]["with"] - own["validation"]["without"]
    said = f"The network is used: it raises the validation facts' MRR by {gain:.3f}."
    if not own["used"]:
        said = "The network is not used: it does not rank the validation facts clearly better."
    return f"{said} In its training, the device waited for {own['device_waited']:.0%} of the time."


def _compared(metrics: dict[str, Any]) -> str:
    if not (own := metrics.get("compared")):
        return ""
    said = f"Against {own['with']}: MRR {own['mrr']:.4f} and {own['other_mrr']:.4f}"
    said += f" on {own['queries']:,} queries; the difference is {own['difference']:+.4f}"
    if bounds := own["interval"]:
        said += ", and with 95% from {:+.4f} to {:+.4f}".format(*bounds)
    return (
        said
        + f". {own['unpaired']:,} queries of only one run are left out" * bool(own["unpaired"])
        + "."
    )


def _span(bounds: list[float] | None) -> str:
    return "{:.3f} to {:.3f}".format(*bounds) if bounds else ""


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


def _why_no_rules(dataset: Dataset) -> str:
    from reasoner.kg.mining.diagnosis import why_no_rules  # Predicting must not wait for csgraph.

    return why_no_rules(dataset.shown.graph)


def _show_rules(theory: Theory) -> None:
    """One for each of a few relations. Types and constants come last: they say less."""
    rules, dataset, labels = theory.rule_set, theory.dataset, theory.labels

    def order(each: WeightedRule) -> tuple[bool, float]:
        counts = each.counts.held_out
        return each.rule.shape in ("type", "constant"), -counts.support * counts.confidence**4

    best: dict[int, WeightedRule] = {}
    for each in sorted(rules, key=order):
        if len(best) < _RULES_SHOWN and beats_chance(each, dataset.shown.graph):
            best.setdefault(each.rule.relation, each)
    if best:
        print("\nSome of the best rules (confidence and support):")
    else:
        print("\nNo pattern was found:", _why_no_rules(dataset))
    for each in best.values():
        counts = each.counts.held_out
        print(f"  {counts.confidence:.2f} {counts.support:7,}  {labels.rule(rules.text(each))}")
