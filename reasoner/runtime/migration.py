"""The one migration: what earlier format versions stored, as today's code reads it.

It works in memory, and changes no file. Two things take more than a record to bring up to date, and
`reasoner/run/folder.py` computes them: the probabilities, and on one file the counts on all facts.
"""

import re
from pathlib import Path
from typing import Any

import numpy as np

from reasoner.runtime import storage

Record = dict[str, Any]

# Version 1 wrote these, and no manifest.
_FIRST_FILES = {
    "grid": "graph.npz rules.jsonl rules.priors.jsonl calibration.json report.html metrics.json",
    "horn": "program.pl train_queries.txt test_queries.txt guide.npz report.html metrics.json",
}
# It does not say which settings were given. All count as such but these, which followed the input.
_FIRST_BUDGETS = """
max_variables max_walk_length walks quality_labels kind_width diffusion_steps noise pretrain_steps
tuning_steps reinforce_steps reward samples rounds candidates queries rivals constant_rules
layers sample_batch_size triplets scorer_steps
""".split()
_LEARNED_HEAD = re.compile(rb'^\{"rule": "([^(]*)\(.*"origin": "(?!imported)', re.MULTILINE)


def config(record: Record, version: int) -> Record:
    given = [name for name in record["settings"] if name not in _FIRST_BUDGETS]
    data = {"imported": None, "edits": None, "heads": None} if record["command"] == "grid" else {}
    settings = record["settings"]
    if settings.get("reward") == "gain":  # Tuning on gains gave way to the paper's REINFORCE.
        settings = settings | {"reward": "geometric"}
    if record["command"] == "grid":
        settings = {"network": False} | settings  # Its `thorough` had none.
    # An older run keeps every answer that it gave, also one of the wrong type.
    untyped = {"untyped": True} if version < 3 else {}
    return (
        {"given": given, **untyped} | record | {"data": data | record["data"], "settings": settings}
    )


def tuning_stages(rounds: int) -> list[str]:
    """Where tuning on gains left checkpoints. They have the form of pre-training's."""
    return [f"tune-{number}" for number in range(2, rounds + 1)]


def is_outdated_calibration(record: Record) -> bool:
    """Until version 3, a fact had several probabilities, and on one file they were wrong."""
    return "laws" not in record


def calibration(record: Record, bias: int) -> Record:
    """Each query had its own log-odds, of which the `bias` is one term. A fact gets their mean."""
    if not is_outdated_calibration(record):
        return record
    laws = {}
    for name, rows in record["relations"].items():
        guesses = np.array(rows, float).reshape(2, -1)
        guesses[:, bias] += record.get("offset", 0)
        laws[name] = {"coefficients": guesses / 2, "guesses": guesses, "single": [False] * 2}
    return {"kind": record.get("kind", "held_out"), "lacking": 0.1, "laws": laws}


def predates_manifests(workdir: Path) -> bool:
    return "given" not in storage.read_json_if_sound(workdir / "config.json")


def implied_entry(path: Path) -> Record | None:
    """What a manifest would say of a file, as far as the run's other files tell it."""
    stored = storage.read_json_if_sound(path.with_name("config.json"))
    if path.name not in _FIRST_FILES.get(str(stored.get("command")), "").split():
        return None
    rules = path.with_name("rules.jsonl")
    if path.name == "rules.priors.jsonl":  # Under `full`, each relation that learned has a line.
        if stored.get("settings", {}).get("method") != "full" or not rules.exists():
            return None
        relations = len(set(_LEARNED_HEAD.findall(rules.read_bytes())))
        return {"lines": relations} if relations else None
    if not (metrics := storage.read_json_if_sound(path.with_name("metrics.json"))):
        return None  # The run has not come so far.
    if path.name == "report.html" and "seconds" not in metrics:
        return None  # No job made this run.
    sizes = metrics.get("data", {})
    lines = {
        rules.name: metrics.get("rules"),
        "program.pl": sizes.get("statements"),
        "test_queries.txt": sizes.get("queries"),
    }
    return {"lines": lines.get(path.name) or 0}
