"""The Horn paper's experiments. The first line of a function's docstring is its table's title."""

import random
import statistics
from dataclasses import replace
from functools import partial
from typing import Any

from horn_jax.config import Config
from horn_jax.diagnostics import MAX_NODES, evaluate, run_queries
from horn_jax.examples import collect_examples
from horn_jax.layered import layered_program
from horn_jax.synthetic import draw_vocabulary, synthetic_program
from horn_jax.triplets import as_features, draw_triplets
from launch.reproduce import figures, published
from launch.reproduce.figures import Result
from launch.reproduce.lab import Lab
from launch.reproduce.table import Plot, Row, Table
from reasoner.hooks import Hooks
from reasoner.prover import Program, Prover
from reasoner.prover.guide import Lexicon

_IDEAS = ("hard_samples", "balanced_triplets", "repeated_terms")

_PROGRAMS = (
    "Each seed gives a synthetic program and 100 test queries. A query fails at"
    f" {MAX_NODES:,} nodes, or if `standard` or `min_goal` finds no proof within their depth"
    " limit; its nodes count in the mean. The paper's programs are not published. It stops its own"
    " embedding at 1,000,000 nodes, and takes its other rows from work that stops at 100,000,000."
)


def strategies(lab: Lab) -> Table:
    """The Horn paper's Table 1: nodes by strategy."""
    rows = []
    for size in lab.sizes((250, 375, 500)):
        runs = _with_ideas(lab, size, "all")
        results = {name: [run[name] for run in runs] for name in runs[0]}
        earlier = _with_ideas(lab, size, "none")
        results["min_goal, earlier embedding"] = [run["min_goal"] for run in earlier]
        for name, each in results.items():
            theirs = published.NODES.get((name, size), (None,) * 3)
            columns = ("Paper's mean", "Paper's median", "Paper's fails")
            row = {"Size": size, "Strategy": name} | _summary(each)
            rows.append(row | dict(zip(columns, theirs, strict=True)))
    return Table(
        f"{_PROGRAMS} The median, fails and seconds are means over programs.",
        rows,
        Plot("Size", "Mean nodes", ("Strategy",), log=True),
    )


def ablation(lab: Lab) -> Table:
    """The Horn paper's Table 2: each of its three ideas alone."""
    rows = []
    for size in lab.sizes((250,)):
        for idea, theirs in published.ABLATION.items():
            runs = lab.horn(size, **_switches(idea))
            row: Row = {"Size": size, "Ideas": _ideas(figures.settings(runs))}
            row |= _summary([run["strategies"]["min_goal"] for run in figures.metrics(runs)])
            paper = theirs if size == 250 else None
            rows.append(row | {"Paper's mean": paper})
    return Table(
        f"Under `min_goal`, with the same programs and queries in every row. {_PROGRAMS}",
        rows,
        Plot("Ideas", "Mean nodes", ("Size",), log=True),
    )


def layered(lab: Lab) -> Table:
    """Nodes on the harder programs, by what steers the search and by the paper's three ideas."""
    rows = []
    for size in lab.sizes((500,)):
        paths = {
            s: lab.workdir / "runs" / f"layered-{lab.effort}-{size}-{s}.json"
            for s in lab.program_seeds
        }
        runs = [lab.remember(p, partial(_each_steering, lab, size, s)) for s, p in paths.items()]
        for name in runs[0]["strategies"]:
            results = [run["strategies"][name] for run in runs]
            rows.append({"Size": size, "Steered by": name} | _summary(results))
    return Table(
        f"Each seed gives a layered program and 100 test queries that fail at {MAX_NODES:,} nodes."
        " Validation queries choose for `guided`. The other rows are forced. The median, fails and"
        " seconds are means over programs.",
        rows,
        Plot("Steered by", "Mean nodes", ("Size",), log=True),
    )


def _each_steering(lab: Lab, size: int, seed: int) -> Result:
    from horn_jax import learn

    program, queries, valid = layered_program(size, seed)
    guides = {}
    for idea in published.ABLATION:
        config = Config.for_program(program, lab.effort, seed=seed, **_switches(idea))
        own = valid if idea == "all" else []
        guides[idea] = learn(program, config, queries=queries.train, validation=own)
    rows = {"nothing": replace(guides["all"], heuristic="none"), "guided": guides["all"]}
    rows["usage, untrained"] = replace(guides["all"], heuristic="usage", usage={})
    rows |= {
        f"scorer, ideas: {i}": replace(guide, heuristic="scorer") for i, guide in guides.items()
    }
    provers = {name: Prover(program, guide=g, max_nodes=MAX_NODES) for name, g in rows.items()}
    return {"strategies": {n: run_queries(p, n, queries.test, Hooks()) for n, p in provers.items()}}


def consistency(lab: Lab) -> Table:
    """The Horn paper's Table 3: several encoders, each with several programs."""
    rows, theirs = [], ""
    for size in lab.sizes((250,)):
        for seed in lab.program_seeds:
            programs = ",".join(map(str, lab.program_seeds))
            path = lab.workdir / "runs" / f"encoder-{lab.effort}-{size}-{seed}-on-{programs}.json"
            runs = lab.remember(path, partial(_one_encoder, lab, size, seed))["programs"]
            nodes = [run["strategies"]["min_goal"]["mean_nodes"] for run in runs]
            rows.append(
                {
                    "Size": size,
                    "Encoder": seed,
                    "Least": min(nodes),
                    "Most": max(nodes),
                    "Mean nodes": statistics.fmean(nodes),
                    "Deviation": statistics.stdev(nodes) if len(nodes) > 1 else None,
                    "Total variation": runs[0]["tv_distance"],
                    "Semantic match": statistics.fmean(run["semantic_match"] for run in runs),
                }
            )
        if size in published.CONSISTENCY:
            theirs += f" At size {size}, the paper's encoders have {published.CONSISTENCY[size]}."
    return Table(
        "Mean nodes of `min_goal` on programs over one vocabulary. Each seed gives an encoder too,"
        f" and each pair of encoder and program has a scorer. {_PROGRAMS}{theirs}",
        rows,
        Plot("Encoder", "Mean nodes", ("Size",), log=True),
    )


def _summary(results: list[Result]) -> Row:
    columns = {"Median": "median_nodes", "Fails": "fails", "Seconds": "seconds"}
    means = {name: figures.mean(results, key).mean for name, key in columns.items()}
    return {"Mean nodes": figures.mean(results, "mean_nodes"), **means}


def _with_ideas(lab: Lab, size: int, idea: str) -> list[Result]:
    """For each program, the strategies' results with `all`, `none` or one of the paper's ideas."""
    return [result["strategies"] for result in figures.metrics(lab.horn(size, **_switches(idea)))]


def _ideas(stored: dict[str, Any]) -> str:
    used = [name for name in _IDEAS if stored[name]]
    return "all" if len(used) == len(_IDEAS) else ", ".join(used) or "none"


def _switches(idea: str) -> dict[str, Any]:
    return {name: False for name in _IDEAS if idea not in (name, "all")}


def _one_encoder(lab: Lab, size: int, seed: int) -> Result:
    from horn_jax.embedding import train_encoder
    from horn_jax.scoring import train_scorer

    vocabulary, hooks = draw_vocabulary(size, random.Random(size)), Hooks()
    programs = [synthetic_program(size, each, vocabulary=vocabulary) for each in lab.program_seeds]
    config = Config.for_program(programs[0][0], lab.effort, seed=seed)
    together = Program([clause for program, _ in programs for clause in program.clauses])
    lexicon = Lexicon.of(together, config.num_variables)
    triplets = as_features(lexicon, draw_triplets(lexicon, config, config.triplets, "train"))
    encoder, results = train_encoder(lexicon, triplets, config, hooks), []
    for program, queries in programs:
        examples = collect_examples(program, queries.train, config)
        guide = train_scorer(program, encoder, examples, config, hooks)
        results.append(evaluate(program, guide, queries, config, MAX_NODES, hooks, ["min_goal"]))
    return {"programs": results}
