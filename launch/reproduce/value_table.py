"""Rules that test values. A docstring's first line is a title."""

from pathlib import Path

from launch.reproduce import figures, planting
from launch.reproduce.lab import Lab, Subject
from launch.reproduce.table import Mean, Plot, Row, Table
from reasoner.errors import InputError
from reasoner.kg import load_dataset
from reasoner.kg.data.vocabulary import Triple
from reasoner.kg.grounding.grounder import Grounder
from reasoner.kg.rules.clauses import from_clause
from reasoner.kg.rules.rule_set import best_first
from reasoner.logic.terms import Clause
from reasoner.run import Run
from reasoner.runtime import storage
from reasoner.tables import format_row


def values(lab: Lab) -> Table:
    """What values cost, and whether planted rules that test them are found."""
    if not lab.datasets:
        raise InputError("this table needs --datasets: a graph with numbers or dates")
    rows = []
    for graph in lab.graphs(()):
        names = graph.dataset.vocabulary
        if not names.values:
            raise InputError(f"{graph.source}: has no values")
        links, found = names.decode(graph.dataset.facts), []
        for seed in graph.seeds:
            facts, clauses = planting.plant_tests(graph.dataset, seed)
            planted = [*links, *names.value_facts(), *facts]
            (run,) = lab.grid(_written(lab, f"{graph.name}-planted-{seed}", planted, [seed]))
            found.append(_number_first(Run.open(run), clauses))
        without = _written(lab, f"{graph.name}-links", links, list(graph.seeds))
        for subject, kind in ((without, "without"), (graph, "with")):
            results = figures.metrics(lab.grid(subject))
            row: Row = {"Data": graph.name, "Values": kind}
            row["MRR"] = Mean.of(each["standard"]["mrr"] for each in results)
            row["Seconds"] = Mean.of(each["wall_seconds"] for each in results)
            rows.append(row | {"Found of 6": Mean.of(found) if subject is graph else None})
    return Table(
        "`standard` MRR on the same links, without the values and with them. Each seed also plants"
        " six rules as new relations: three with a threshold and three with a comparison. One is"
        " found if the first rule of its relation's rulebook gives the same pairs, to an F1"
        " of .95.",
        rows,
        Plot("Data", "MRR", ("Values",)),
    )


def _written(lab: Lab, name: str, facts: list[Triple], seeds: list[int]) -> Subject:
    path: Path = lab.workdir / "graphs" / f"{name}.tsv"
    storage.write_text(path, "".join(map(format_row, facts)))
    return Subject(str(path), name, load_dataset(path), seeds)


def _number_first(run: Run, clauses: list[Clause]) -> int:
    planted = [from_clause(clause, run.dataset.vocabulary) for clause in clauses]
    own = (sorted(run.rulebook.rule_set.of(rule.relation), key=best_first) for rule in planted)
    firsts = [rules[0].rule for rules in own if rules]
    return planting.number_found(Grounder(run.dataset.shown.graph), planted, firsts)
