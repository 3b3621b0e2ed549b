"""Proves queries over Horn programs in Prolog syntax.

Usage: python -m launch.prove --kb=FILE --query="ancestor(X, ann)" [--flag=value ...]

Exit status: 0 if every query is proved, 3 if any reached a limit, else 1.
"""

import json
import logging
import sys
from functools import partial
from pathlib import Path
from typing import Any

from launch.cli import command
from launch.cli.flags import Flags
from launch.cli.labels import Labels, Names, load_labels
from reasoner.errors import InputError
from reasoner.logic.parser import parse_query, split_queries
from reasoner.logic.terms import Atom, Clause, Real, Term, Var, format_term, variables
from reasoner.prover import Program, Prover, Result
from reasoner.prover.proof import as_json, steps
from reasoner.prover.proving import STRATEGIES
from reasoner.runtime.suggestions import did_you_mean
from reasoner.runtime.text import read_text

FLAGS = Flags()
FLAGS.add_programs()
FLAGS.add("query", list[str], None, "Goals, separated by commas.")
FLAGS.add("queries", str, None, "A file with a query on each line.")
FLAGS.add("all", bool, False, "List every answer, not only the first.")
FLAGS.add("strategy", STRATEGIES, None, "Default: guided with --guide, else unguided.")
FLAGS.add("guide", str, None, "A run folder of launch.horn.")
FLAGS.add("max_nodes", int, None, "For a query. Default: none with tabling, else 100,000.", 1)
FLAGS.add("max_depth", int, None, "Steps. Default: 15 for standard and min_goal, else none.", 1)
FLAGS.add_labels()
FLAGS.add("format", ("text", "jsonl"), "text", "Of the results.")

_log = logging.getLogger(__name__)


def main() -> int:
    if not FLAGS.kb and FLAGS.grid_run is None:
        raise InputError("--kb is needed: a file of facts and rules; or --grid_run")
    if FLAGS.grid_run is None:
        FLAGS.warn_if_given(["min_confidence"], "without --grid_run")
    if FLAGS.strategy not in (None, "min_goal", "guided"):
        FLAGS.warn_if_given(["guide"], f"with --strategy={FLAGS.strategy}")
    command.collect_garbage_seldom()
    for path in (Path(name).expanduser() for name in (*(FLAGS.kb or ()), FLAGS.queries) if name):
        if (path.parent / "config.json").exists():
            from reasoner.runtime.run_record import verify  # Only a run's files wait for NumPy.

            verify(path)
    queries = _read_queries()
    program, learned = _load()
    labels = _labels(program)
    queries = [(at, text, tuple(labels.known(g, at) for g in goals)) for at, text, goals in queries]
    constants = Names("constant", program.symbols, {})
    for place, _, goals in queries:
        program.check_query(goals, place)
        for hint in filter(None, map(constants.hint, variables(goals))):
            _log.warning("warning: %s: %s", place, hint)
    guide = None
    if FLAGS.guide is not None:
        from reasoner.prover import Guide

        guide = Guide.load(Path(FLAGS.guide).expanduser())
    prover = Prover(
        program, FLAGS.strategy, guide=guide, max_nodes=FLAGS.max_nodes, max_depth=FLAGS.max_depth
    )
    command.keep_until_exit(prover)
    asked = {term for _, _, goals in queries for goal in goals for term in goal.args}
    strangers = {name for name in asked if isinstance(name, str) and name not in program.symbols}
    statuses = set()
    for _, text, goals in queries:
        result = prover.prove(goals, all_answers=FLAGS.all)
        print(
            _json_line(text, result, learned)
            if FLAGS.format == "jsonl"
            else _text(goals, result, learned, labels)
        )
        statuses.add(result.status)
    if len(queries) == 1 and "false" in statuses:
        names = [
            name for name in program.symbols.names if type(name) is str and name not in strangers
        ]
        for name in sorted(strangers):
            _log.warning("warning: %r is not in the program%s", name, did_you_mean(name, names))
    if "limit" in statuses:
        return command.LIMIT
    return command.FALSE if "false" in statuses else command.DONE


def _load() -> tuple[Program, dict[Clause, float]]:
    """The program, and the confidence of each clause that was learned."""
    paths = [Path(path).expanduser() for path in FLAGS.kb or ()]
    if FLAGS.grid_run is None:
        return Program.load(*paths), {}
    from reasoner.kg.run import Run  # Only a graph needs NumPy.
    from reasoner.prover.learned import run_program

    run = Run(FLAGS.grid_run)
    return run_program(run, run.dataset.usable, FLAGS.min_confidence, paths)


def _labels(program: Program) -> Labels:
    if FLAGS.grid_run is None and not FLAGS.labels:
        return Labels({}, (), ())
    names, workdir = program.symbols.names, FLAGS.grid_run and Path(FLAGS.grid_run).expanduser()
    constants = dict.fromkeys(name for name in names if type(name) is str)
    predicates = {name[0] for name in names if type(name) is tuple}
    return load_labels(workdir, FLAGS.labels, constants, predicates)


def _read_queries() -> list[tuple[str, str, tuple[Atom, ...]]]:
    """The place, the text and the goals of each."""
    parse = partial(parse_query, numerals_as_names=FLAGS.grid_run is not None)
    queries = [("--query", text, parse(text, "--query")) for text in FLAGS.query or ()]
    if FLAGS.queries:
        for number, line in split_queries(
            read_text(Path(FLAGS.queries).expanduser()), FLAGS.queries
        ):
            goals = parse(line, FLAGS.queries, line=number)
            queries.append((f"{FLAGS.queries}:{number}", line.strip(), goals))
        if not queries:
            raise InputError(f"{FLAGS.queries}: holds no query")
    if not queries:
        raise InputError("--query or --queries is needed")
    return queries


def _json_line(query: str, result: Result, learned: dict[Clause, float]) -> str:
    answers = [{name: _json_term(t) for name, t in answer.items()} for answer in result.answers]
    line = {"query": query, "status": result.status, "answers": answers, "nodes": result.nodes}
    proof = as_json(result.proofs, learned) if result.answers else None
    line |= {"uncertain": _is_uncertain(result, learned)}
    return json.dumps(line | {"proof": proof, "cut_off": result.cut_off}, ensure_ascii=False)


def _is_uncertain(result: Result, learned: dict[Clause, float]) -> bool:
    return bool(learned) and any(step.clause in learned for step in steps(result.proofs))


def _json_term(term: Term) -> Any:
    if isinstance(term, Var):
        return {"var": int(term.name[1:])}
    return term.value if isinstance(term, Real) else term


def _text(
    goals: tuple[Atom, ...], result: Result, learned: dict[Clause, float], labels: Labels
) -> str:
    lines = [f"?- {', '.join(map(labels.text, goals)) or 'true'}."]
    for answer in result.answers:
        bindings = ", ".join(f"{n} = {format_term(labels.term(t))}" for n, t in answer.items())
        lines.append(f"{bindings or 'true'}.")
    if result.status == "false":
        lines.append("false.")
    if len(result.answers) > 1:
        lines.append(f"% {len(result.answers):,} answers. The proof of the first:")
    trees = (proof.tree(learned, labels.text) for proof in result.proofs)
    lines += (f"  {line}" for tree in trees for line in tree.split("\n"))
    if _is_uncertain(result, learned):
        lines.append("% This proof rests on uncertain rules.")
    elif learned and len(result.answers) > 1:
        lines.append("% Other answers may rest on uncertain rules.")
    reason = f": {result.cut_off}" if result.cut_off else ""
    return "\n".join([*lines, f"% {result.status} after {result.nodes:,} nodes{reason}", ""])


if __name__ == "__main__":
    sys.exit(command.run(main, FLAGS, __doc__, sys.argv[1:]))
