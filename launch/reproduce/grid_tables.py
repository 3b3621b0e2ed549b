"""GRiD's experiments. The first line of a function's docstring is its table's title."""

from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

from grid_jax.config import Config
from launch.reproduce import figures, published, reweighing
from launch.reproduce import structure as indicators
from launch.reproduce.figures import Result
from launch.reproduce.lab import Lab, Subject
from launch.reproduce.table import Mean, Plot, Row, Table
from reasoner.kg import RuleSet, evaluate
from reasoner.run import Run

_ALL = ("family", "kinship", "umls", "wn18rr", "fb15k-237")
_RETRAINED = ("umls", "wn18rr")
_REWEIGHED = ("umls", "wn18rr", "fb15k-237")
_ALPHAS = (0.0, 0.1, 0.2, 0.3, 0.5, 0.7, 1.0)
_plot_mrr = partial(Plot, y="standard", unit="MRR")

_COMPARABLE = "GRiD's MRR compares with `paper`, though its splits differ."
_EQUAL_SUPPLY = (
    "Each run of the full method has a quarter of the default candidates, and eight samples for"
    " each, so that either source can fill the quota. Candidates are the distinct rules that were"
    " weighed. No definition is searched for."
)


def accuracy(lab: Lab) -> Table:
    """GRiD's Tables 1 and 6: accuracy of both methods."""
    rows = []
    for graph in lab.graphs(_ALL):
        for extra in ({}, {"resplit": True}):
            for method in ("paper", "full"):
                results = figures.metrics(runs := lab.grid(graph, method=method, **extra))
                is_resplit = figures.config(runs)["dataset"].endswith("-resplit")
                row: Row = {"Data": graph.name, "Split": "9:1" if is_resplit else "standard"}
                row |= figures.labels(runs, Method="method")
                row["Rules"] = round(figures.mean(results, "rules").mean)
                row |= figures.mrrs(results) | figures.hits(results, "standard", "paper")
                comparable = is_resplit and row["Method"] == "paper"
                for name, each in published.ACCURACY.items():
                    theirs = each.get(graph.name) if comparable else None
                    row[f"GRiD's {name}"] = theirs and Mean(*theirs, [])
                rows.append(row)
    return Table(
        "Test MRR under each evaluation, and hits under two. A 9:1 split is drawn by the seed."
        " GRiD's figures compare with `paper` on those. Its means are from Table 1 and its"
        " intervals from Table 6, whose mean MRR on WN18RR is lower, at .438.",
        rows,
        _plot_mrr("Data", series=("Method", "Split")),
    )


def rule_types(lab: Lab) -> Table:
    """GRiD's Table 2: chains, graph-like rules and both."""
    rows = []
    for graph in lab.graphs(_REWEIGHED):
        for kind, theirs in published.RULE_TYPES.items():
            results = _of_type(lab, graph, kind)
            row: Row = {"Data": graph.name, "Type": kind}
            row["Rules"] = round(figures.mean(results, "rules").mean)
            rows.append(row | figures.mrrs(results) | {"GRiD": theirs.get(graph.name)})
    return Table(
        "Test MRR with the best rules of a run of `--method=paper`. In each row, a relation has as"
        f" many rules as it has of its rarer type; `both` takes half of each. {_COMPARABLE}",
        rows,
        _plot_mrr("Data", series=("Type",)),
    )


def alpha(lab: Lab) -> Table:
    """GRiD's Figure 4: the fusion weight."""
    rows = []
    for graph in lab.graphs(_REWEIGHED):
        stored = figures.settings(lab.grid(graph, method="paper"))["alpha"]
        for value in _ALPHAS:
            change = partial(reweighing.with_alpha, old=stored, new=value)
            results = _reweighed(lab, graph, f"alpha={value}", change)
            rows.append({"Data": graph.name, "Alpha": value} | figures.mrrs(results))
    return Table(
        "Test MRR with the rules and Scores of a run of `--method=paper`, which were chosen at"
        f" {stored}. At 0 only chains count, and at 1 only graph-like rules. GRiD prints no"
        " figures; it finds 0.1 to 0.2 best.",
        rows,
        _plot_mrr("Alpha", series=("Data",), lines=True),
    )


def rewards(lab: Lab) -> Table:
    """GRiD's Figure 5: what fine-tuning adds."""
    rows = []
    for graph in lab.graphs(_RETRAINED):
        full = _equal_supply(lab, graph)
        variants: list[dict[str, Any]] = [
            {"method": "paper", "reinforce_steps": 0},
            {"method": "paper", "reward": "sum"},
            {"method": "paper"},
            full | {"source": "generated", "reinforce_steps": 0},
            full | {"source": "generated"},
            full | {"source": "walks"},
        ]
        for settings in variants:
            runs = lab.grid(graph, **settings)
            row = {"Data": graph.name} | figures.labels(runs, Method="method")
            row["Reward"] = _reward(figures.settings(runs))
            rows.append(row | figures.candidates_and_mrrs(runs))
    return Table(
        "Test MRR with generated rules only, except in the rows of walks. GRiD prints no figures;"
        " on YAGO3-10 it finds that fine-tuning adds about 10%, and that the geometric mean beats"
        f" the sum. {_EQUAL_SUPPLY}",
        rows,
        _plot_mrr("Data", series=("Method", "Reward")),
    )


def sources(lab: Lab) -> Table:
    """The full method: walks against generated rules, and paths against all shapes."""
    variants: list[dict[str, Any]] = [
        {"source": "walks"},
        {"source": "generated"},
        {},
        {"graph_like": False},
    ]
    rows = []
    for graph in lab.graphs(("kinship", *_REWEIGHED)):
        for settings in variants:
            runs = lab.grid(graph, **_equal_supply(lab, graph), **settings)
            stored = figures.settings(runs)
            name = stored["source"] + ("" if stored["graph_like"] else ", paths only")
            row = {"Data": graph.name, "Source": name}
            rows.append(row | figures.candidates_and_mrrs(runs, "standard", "tail"))
    return Table(
        f"Test MRR. All rows have types, constants and priors. {_EQUAL_SUPPLY}",
        rows,
        _plot_mrr("Data", series=("Source",)),
    )


def noise(lab: Lab) -> Table:
    """The full method: marginal against uniform noise, and fewer denoising steps."""
    rows = []
    for graph in lab.graphs(_RETRAINED):
        for process, steps in product(("marginal", "uniform"), (10, 4)):
            settings = _equal_supply(lab, graph) | {"noise": process, "diffusion_steps": steps}
            runs = lab.grid(graph, source="generated", **settings)
            row = {"Data": graph.name} | figures.labels(
                runs, Noise="noise", Steps="diffusion_steps"
            )
            rows.append(row | figures.candidates_and_mrrs(runs, "standard", "tail"))
    return Table(
        f"Test MRR with generated rules only. {_EQUAL_SUPPLY}",
        rows,
        _plot_mrr("Data", series=("Noise", "Steps")),
    )


def size(lab: Lab) -> Table:
    """GRiD's Table 3: the number of variables in a body."""
    rows = []
    for graph in lab.graphs(_RETRAINED):
        default = Config.for_dataset(graph.dataset, method="paper").max_variables
        for limit, theirs in published.SIZE.items():
            other = {} if limit == default else {"max_variables": limit}
            results = figures.metrics(runs := lab.grid(graph, method="paper", **other))
            row = {"Data": graph.name} | figures.labels(runs, S="max_variables")
            rows.append(row | figures.mrrs(results) | {"GRiD": theirs.get(graph.name)})
    return Table(
        f"Test MRR of `--method=paper`. {_COMPARABLE}", rows, _plot_mrr("Data", series=("S",))
    )


def cost(lab: Lab) -> Table:
    """GRiD's Table 4: time and memory."""
    rows: list[Row] = []
    for graph in lab.graphs(_ALL):
        for method in ("paper", "full"):
            means = figures.costs(runs := lab.grid(graph, method=method))
            rows.append({"Data": graph.name} | figures.labels(runs, System="method") | means)
        if graph.name in published.GRAPHS:
            theirs = {name: published.COST.get(name, {}).get(graph.name) for name in means}
            rows.append({"Data": graph.name, "System": "GRiD, on a GPU"} | theirs)
    return Table(
        "The total is the job's wall time from its first stage to its last, evaluation included."
        " Memory is resident in all processes together;"
        " GRiD's is on its GPU. GRiD gives training times only by epoch, and not its numbers of"
        " epochs.",
        rows,
        Plot("Data", "Total, s", ("System",), log=True),
    )


def structure(lab: Lab) -> Table:
    """GRiD's Table 7: structure, and where graph-like rules help."""
    rows: list[Row] = []
    for graph in lab.graphs(_ALL):
        chains, others = (_of_type(lab, graph, kind) for kind in ("chains", "graph-like"))
        shares = {
            "Chains better": Mean.of(map(_share_better, chains, others)),
            "Graph-like better": Mean.of(map(_share_better, others, chains)),
        }
        ours = indicators.indicators(graph.dataset.known)
        rows.append({"Data": graph.name, "Source": "here"} | ours | shares)
        if graph.name in published.GRAPHS:
            theirs = {name: each[graph.name] for name, each in published.STRUCTURE.items()}
            rows.append({"Data": graph.name, "Source": "GRiD"} | theirs)
    return Table(
        f"Over the facts of all splits. {indicators.DEFINITIONS} One type of rule is better for a"
        " relation if it alone gives the higher `standard` test MRR, with as many rules of each.",
        rows,
        Plot("Data", "Graph-like better", ("Source",)),
    )


def _reward(stored: dict[str, Any]) -> str:
    if stored["method"] == "full" and stored["source"] == "walks":
        return "walks, no model"
    return stored["reward"] if stored["reinforce_steps"] else "none"


def _equal_supply(lab: Lab, graph: Subject) -> dict[str, Any]:
    candidates = max(1, Config.for_dataset(graph.dataset, lab.effort).candidates // 4)
    return {"method": "full", "candidates": candidates, "samples": 8 * candidates, "search": 0}


def _of_type(lab: Lab, graph: Subject, kind: str) -> list[Result]:
    return _reweighed(lab, graph, kind, partial(reweighing.of_type, kind=kind))


def _reweighed(
    lab: Lab, graph: Subject, name: str, change: Callable[[RuleSet], RuleSet]
) -> list[Result]:
    def measure(folder: Path) -> Result:
        run = Run.open(folder)
        rules = change(run.rule_set.measured)
        return evaluate(run.dataset, rules) | {"rules": len(rules)}

    runs = lab.grid(graph, method="paper")
    return [lab.remember(run / "eval" / f"{name}.json", partial(measure, run)) for run in runs]


def _share_better(these: Result, those: Result) -> float:
    pairs = zip(these["by_relation"].values(), those["by_relation"].values(), strict=True)
    return sum(a["mrr"] > b["mrr"] for a, b in pairs) / len(these["by_relation"])
