"""The audit, on errors such as people make. A docstring's first line is a title."""

import csv
import io
from collections import Counter
from functools import partial
from pathlib import Path
from typing import Any

from launch.reproduce import spoiling
from launch.reproduce.lab import Lab, Subject
from launch.reproduce.table import Mean, Plot, Row, Table
from reasoner.errors import InputError
from reasoner.kg import load_dataset
from reasoner.kg.constraints.facts import as_fact
from reasoner.kg.data.vocabulary import Triple
from reasoner.run import Run
from reasoner.runtime import storage
from reasoner.tables import format_row


def errors(lab: Lab) -> Table:
    """Wrong links and values that are planted in a graph, and found by the audit."""
    if not lab.datasets:
        raise InputError("this table needs --datasets: a graph with numbers and dates")
    rows = []
    for graph in lab.graphs(()):
        results = []
        for seed in graph.seeds:
            facts, planted = spoiling.with_errors(graph.dataset, seed)
            path = lab.workdir / "graphs" / f"{graph.name}-errors-{seed}.tsv"
            storage.write_text(path, "".join(map(format_row, facts)))
            run = _learned(lab, path, seed)
            results.append(
                lab.remember(run / "eval" / "errors.json", partial(_found, run, planted))
            )
        row: Row = {"Data": graph.name}
        rows.append(row | {key: Mean.of(each[key] for each in results) for key in results[0]})
    return Table(
        f"Each seed plants {spoiling.EACH} errors of each kind before anything is learned. Cells"
        " are those among the first suspects: one and a half times as many as the errors.",
        rows,
        Plot("Data", "All", ()),
    )


def repairs(lab: Lab) -> Table:
    """Typos in one wide table, and their repair."""
    if not lab.datasets or len(lab.datasets) > 1:
        raise InputError("this table needs --datasets: Chinook's SQLite file")
    clean, results = spoiling.sales(Path(lab.datasets[0]).expanduser()), []
    lab.seeds_used["sales"] = list(lab.program_seeds)
    for seed in lab.program_seeds:
        table, truth, text = [list(row) for row in clean], {}, io.StringIO()
        for row, column, typed in spoiling.typos(clean, seed):
            table[row][column], truth[row, clean[0][column]] = typed, clean[row][column]
        csv.writer(text).writerows(table)
        storage.write_text(
            path := lab.workdir / "graphs" / f"sales-{seed}/sales.csv", text.getvalue()
        )
        run = _learned(lab, path.parent, seed)
        results.append(lab.remember(run / "eval" / "repairs.json", partial(_repaired, run, truth)))
    first: Row = {"Data": "sales"}
    return Table(
        f"{spoiling.ROWS:,} of Chinook's sales are joined into one table, and {spoiling.TYPOS:.0%}"
        " of its cells get one or two wrong letters. Among as many suspects as there are errors,"
        " a cell is repaired if the first entry of `instead` has its true text.",
        [first | {key: Mean.of(each[key] for each in results) for key in results[0]}],
        Plot("Data", "Repaired", ()),
    )


def _learned(lab: Lab, path: Path, seed: int) -> Path:
    """At the effort `quick`, from walks alone."""
    subject = Subject(str(path), path.stem, load_dataset(path), [seed])
    return lab.grid(subject, **{"source": "walks"} if lab.effort == "quick" else {})[0]


def _found(folder: Path, planted: dict[Triple, str]) -> dict[str, Any]:
    names = (run := Run.open(folder)).dataset.vocabulary
    listed = {as_fact(each.fact, names) for each in run.predictor.suspects(len(planted) * 3 // 2)}
    kinds = Counter(kind for fact, kind in planted.items() if as_fact(fact, names) in listed)
    return {kind.capitalize(): kinds[kind] for kind in spoiling.KINDS} | {"All": kinds.total()}


def _repaired(folder: Path, truth: dict[tuple[int, str], str]) -> dict[str, Any]:
    run, found, repaired = Run.open(folder), 0, 0
    for each in run.suspects(len(truth), reasons=1):
        own, others = run.cell(each.fact), [run.cell(other.fact) for other in each.instead]
        if own and (true := truth.get((own["key"][0], own["column"]))):
            found += 1
            repaired += others[:1] == [own | {"value": true}]
    return {"Errors": len(truth), "Found": found / len(truth), "Repaired": repaired / len(truth)}
