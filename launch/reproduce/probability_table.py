"""Whether probabilities on one file are what they claim. A docstring's first line is a title."""

from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from launch.reproduce import worlds
from launch.reproduce.lab import Lab, Subject
from launch.reproduce.table import Mean, Plot, Row, Table
from reasoner.kg import Dataset, load_predictor
from reasoner.kg.data.vocabulary import Triple
from reasoner.runtime import storage
from reasoner.tables import format_row

_WORLDS = {"one": worlds.homes, "many": worlds.copies}  # by the answers that a query has
_NOISES, _LACKING = (0.0, 0.2), (0.04, 0.1, 0.3)


def probabilities(lab: Lab) -> Table:
    """Probabilities on one file, against the truth."""
    rows, seeds = [], lab.program_seeds
    lab.seeds_used["each world"] = list(seeds)
    for (answers, world), noise, lacking in product(_WORLDS.items(), _NOISES, _LACKING):
        results = []
        for seed in seeds:
            true = world(seed, noise)
            facts = worlds.sample(true, lacking, seed)
            path = lab.workdir / "graphs" / f"{answers}-{noise}-{lacking}-{seed}.tsv"
            storage.write_text(path, "".join(map(format_row, facts)))
            graph = Subject(str(path), path.stem, Dataset.from_facts(facts), [seed])
            (run,) = lab.grid(graph, source="walks")
            measure = partial(_measure, run, true, len(true) - len(facts))
            results.append(lab.remember(run / "eval" / "probabilities.json", measure))
        row: Row = {"Answers": answers, "Noise": f"{noise:.0%}", "Lacking": f"{lacking:.0%}"}
        rows.append(row | {key: Mean.of(each[key] for each in results) for key in results[0]})
    return Table(
        "Three relations are copies of each other but for some noise, and the file lacks a random"
        " share of the true facts. `--missing` lists as many facts as it lacks. Claimed is their"
        " mean probability, and True the share of them that are true.",
        rows,
        Plot("Lacking", "Claimed", ("Answers", "Noise"), other_y="True"),
    )


def _measure(run: Path, true: set[Triple], number: int) -> dict[str, Any]:
    found = load_predictor(run).missing(number)
    return {
        "Claimed": float(np.mean([each.probability or 0 for each in found])),
        "True": float(np.mean([each.fact in true for each in found])),
    }
