"""Figures from the finished runs of a launcher, as means over their seeds."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from launch.reproduce.table import Mean, Row
from reasoner.runtime import storage

Result = dict[str, Any]  # a run's metrics.json, or another evaluation of the run

_EVALUATIONS = ("standard", "tail", "paper")


def metrics(runs: list[Path]) -> list[Result]:
    return [storage.read_json(run / "metrics.json") for run in runs]


def config(runs: list[Path]) -> dict[str, Any]:
    """What the runs stored of themselves. They differ only in their seeds."""
    return storage.read_json(runs[0] / "config.json")


def settings(runs: list[Path]) -> dict[str, Any]:
    """Rows are labelled from these, since a setting that was not given follows the graph."""
    return config(runs)["settings"]


def labels(runs: list[Path], **columns: str) -> Row:
    """Each column with the stored setting that it names."""
    return {column: settings(runs)[name] for column, name in columns.items()}


def mean(results: list[Result], key: str, figure: str | None = None) -> Mean:
    return Mean.of(each[key] if figure is None else each[key][figure] for each in results)


def mrrs(results: list[Result], *evaluations: str) -> Row:
    return {name: mean(results, name, "mrr") for name in evaluations or _EVALUATIONS}


def hits(results: list[Result], *evaluations: str) -> Row:
    return {
        f"{name} Hits@{k}": mean(results, name, f"hits@{k}")
        for name in evaluations
        for k in (1, 10)
    }


def candidates_and_mrrs(runs: list[Path], *evaluations: str) -> Row:
    return {"Candidates": _candidates(runs), **mrrs(metrics(runs), *evaluations)}


def _candidates(runs: list[Path]) -> int | None:
    """The rules that were weighed, in all rounds. The paper's method weighs none."""
    records = (
        record for run in runs for _, record in storage.read_json_lines(run / "training.jsonl")
    )
    rounds: dict[int, list[int]] = {}
    for record in records:
        if record["stage"] == "weigh":
            rounds.setdefault(record["step"], []).append(record["candidates"])
    return round(sum(Mean.of(each).mean for each in rounds.values())) or None


def costs(runs: list[Path]) -> Row:
    each = list(map(_costs, runs))
    return {name: _known_mean(run[name] for run in each) for name in each[0]}


def _costs(run: Path) -> dict[str, float | None]:
    stored = storage.read_json(run / "metrics.json")
    seconds = stored["seconds"]

    def spent(*kinds: str) -> float:
        return sum(time for stage, time in seconds.items() if stage.partition("-")[0] in kinds)

    rounds = sum(stage.startswith("generate") for stage in seconds)
    bodies = rounds * settings([run])["samples"]
    memory = run / "memory.json"
    return {
        "Corpus, s": spent("corpus"),
        "Pre-training, s": spent("pretrain"),
        "Fine-tuning, s": spent("reinforce"),
        "100 bodies, s": 100 * spent("generate") / bodies if bodies else None,
        "Total, s": stored.get("wall_seconds", sum(seconds.values())),
        "Peak, GB": storage.read_json(memory)["peak_bytes"] / 1e9 if memory.exists() else None,
    }


def _known_mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return Mean.of(known).mean if known else None
