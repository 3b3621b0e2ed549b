"""Proves queries over Datalog programs in Prolog syntax.

$ gridhorn prove --kb=family.pl --query="ancestor(X, ann)" --all
$ gridhorn prove --grid_run=run --query="citizen_of(ada, X)"

Exit status: 0 if every query is proved, 2 if any had an error, 3 if any reached a limit, else 1.
"""

import logging
import sys
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path
from typing import NamedTuple

from launch.cli import command
from launch.cli.flags import Flags
from launch.cli.solutions import Output, table_account
from reasoner.errors import InputError, LimitError
from reasoner.logic.facts.table import Facts
from reasoner.logic.labels import Names
from reasoner.logic.linking import read_sources
from reasoner.logic.parser import parse_query, split_queries
from reasoner.logic.program_labels import ProgramLabels
from reasoner.logic.terms import Atom, Clause, Text, terms_of, variables
from reasoner.prover import Program, Prover
from reasoner.prover.limits import MAX_MEMORY, RUN_SECONDS
from reasoner.prover.proving import STRATEGIES
from reasoner.runtime.suggestions import did_you_mean
from reasoner.runtime.text import read_text

_READING = ("header", "file_format", "sheet", "decimal", "totals")  # the flags about tables

FLAGS = Flags()
FLAGS.add_programs()
FLAGS.add("facts", list[str], None, "A table, as facts of the predicate that it is named after.")
FLAGS.add("header", bool, None, "Whether those tables have one. Default: a .csv or .xlsx has.")
FLAGS.add("file_format", str, None, "Of those tables, in place of what their extension says.")
FLAGS.add("sheet", str, None, "The sheet to read, of a workbook that has several.")
FLAGS.add("decimal", ("point", "comma"), None, "Of their numbers; the other divides thousands.")
FLAGS.add("totals", bool, None, "Whether rows that look like totals are such, and are left out.")
FLAGS.add("query", list[str], None, "Goals, separated by commas.")
FLAGS.add("queries", str, None, "A file with a query on each line; or - for standard input.")
FLAGS.add("why_not", bool, False, "Explain a false query.")
FLAGS.add("all", bool, False, "List every answer, not only the first.")
FLAGS.add("top_k", int, None, "List this many answers, by their most confident proofs.", 1)
FLAGS.add("rulebook", bool, False, "With --grid_run: use its rulebook alone.")
FLAGS.add("strategy", STRATEGIES, None, "Default: guided with --guide, else unguided.")
FLAGS.add("guide", str, None, "A run folder of launch.horn.")
FLAGS.add("max_nodes", int, None, "For a query. Default: none with tabling, else 100,000.", 1)
FLAGS.add("max_depth", int, None, "Steps. Default: 15 for standard and min_goal, else none.", 1)
FLAGS.add("max_memory", int, MAX_MEMORY, "MB that a query may take.", 1)
FLAGS.add("max_seconds", float, None, f"For a query. Default: {RUN_SECONDS} over a run, else none.")
FLAGS.add_labels()
FLAGS.add("format", ("text", "jsonl", "tsv"), "text", "Of the results.")
COMMON = ("kb", "facts", "grid_run", "query", "all", "why_not", "format")

_log = logging.getLogger(__name__)


class Query(NamedTuple):
    place: str
    text: str
    goals: tuple[Atom, ...]


def main() -> int:
    _check_flags()
    command.collect_garbage_seldom()
    for path in (Path(name).expanduser() for name in (*(FLAGS.kb or ()), FLAGS.queries) if name):
        if (path.parent / "config.json").exists() and path != Path("-"):
            from reasoner.runtime.manifest import verify  # Only a run's files wait for NumPy.

            verify(path)
    queries = _read_queries()
    with command.loading(), _heartbeat():
        session = _Session(*_load(queries))
    queries = list(map(session.checked, queries))  # All, before any is answered.
    statuses = {session.answer(query, hints=len(queries) == 1) for query in queries}
    if FLAGS.queries == "-":
        statuses |= set(_converse(session))
    worst = {"error": command.BAD_INPUT, "limit": command.LIMIT, "false": command.FALSE}
    return next((code for status, code in worst.items() if status in statuses), command.DONE)


class _Session:
    def __init__(
        self, program: Program, learned: dict[Clause, float], labels: ProgramLabels
    ) -> None:
        self._program, self._labels, guide = program, labels, None
        self._known = len(program.symbols)  # Queries add their own symbols.
        if FLAGS.guide is not None:
            from reasoner.prover import Guide

            guide = Guide.load(Path(FLAGS.guide).expanduser())
            if guide.heuristic == "none" and FLAGS.strategy in (None, "guided"):
                _log.info("the guide did not help on its validation queries, and steps aside")
        limits = {name: FLAGS[name].value for name in ("max_nodes", "max_depth", "max_memory")}
        given, default = FLAGS.max_seconds, FLAGS.grid_run and RUN_SECONDS
        limits["max_seconds"] = default if given is None else given
        self._prover = Prover(program, FLAGS.strategy, guide=guide, confidences=learned, **limits)
        self.output = Output(FLAGS.format, program, learned, labels.shown(program.symbols.names))
        command.keep_until_exit(self)

    def checked(self, query: Query) -> Query:
        """With ids in place of labels."""
        goals = self._labels.goals(query.goals, query.place)
        self._program.query(goals, query.place)
        constants = Names("constant", self._program.symbols, {})
        for hint in filter(None, map(constants.hint, variables(goals))):
            _log.warning("warning: %s: %s", query.place, hint)
        return query._replace(goals=goals)

    def answer(self, query: Query, hints: bool) -> str:
        """Prints the result, and returns its status."""
        place, text, goals = query
        report, misses = partial(self.output.settled, goals), None
        try:
            with _heartbeat():
                solution = self._prover.solve(goals, FLAGS.all, place, FLAGS.top_k, report)
        except InputError as error:  # Of arithmetic. The other queries are still answered.
            self.output.error(text, str(error))
            return "error"
        if FLAGS.why_not and FLAGS.format != "tsv":
            misses = self._prover.why_not(goals, place) if solution.status == "false" else []
        self.output.show(text, goals, solution, misses)
        if hints and solution.status == "false":
            self._warn_of_strangers(goals)
        return solution.status

    def _warn_of_strangers(self, goals: tuple[Atom, ...]) -> None:
        symbols = self._program.symbols
        for term in dict.fromkeys(terms_of(goals)):
            if isinstance(term, str | Text) and symbols.get(term, 0) >= self._known:
                names = [name for name in symbols.names[: self._known] if type(name) is str]
                name = term if isinstance(term, str) else term.value
                kind = "the string " * isinstance(term, Text)
                hint = did_you_mean(name, names)
                _log.warning("warning: %s%r is not in the program%s", kind, name, hint)


def _converse(session: _Session) -> Iterator[str]:
    """Answers each line of standard input as it comes. A bad one gets an error, and no more."""
    at_terminal, number = sys.stdin.isatty(), 0
    while True:
        sys.stdout.flush()
        print("?- " * at_terminal, end="", file=sys.stderr, flush=True)
        line, number = "", number + 1
        try:
            if not (line := sys.stdin.buffer.readline().decode("utf-8-sig", "replace")):
                return
            for _, text in split_queries(line, "stdin"):
                yield session.answer(session.checked(_parsed(text, "stdin", number)), hints=True)
        except (InputError, LimitError) as error:
            session.output.error(line.strip(), str(error))
            yield "error"
        except KeyboardInterrupt:
            if not (at_terminal and line):
                raise
            print("interrupted", file=sys.stderr)


def _heartbeat() -> AbstractContextManager[object]:
    if FLAGS.grid_run is None:
        return nullcontext()
    from launch.cli.progress import heartbeat  # A small program must not wait for it.

    return heartbeat(doing="proving")


def _check_flags() -> None:
    if not FLAGS.kb and not FLAGS.facts and FLAGS.grid_run is None:
        raise InputError("--kb is needed: a file of facts and rules; or --facts, or --grid_run")
    if FLAGS.grid_run is None:
        FLAGS.warn_if_given(["min_confidence", "rulebook"], "without --grid_run")
    if FLAGS.top_k:
        FLAGS.warn_if_given(["all", "strategy", "guide", "max_depth"], "with --top_k")
    if FLAGS.strategy not in (None, "min_goal", "guided"):
        FLAGS.warn_if_given(["guide"], f"with --strategy={FLAGS.strategy}")
    if not FLAGS.facts:
        FLAGS.warn_if_given(_READING, "without --facts")
    if FLAGS.format == "tsv":
        FLAGS.warn_if_given(["why_not"], "with --format=tsv")


def _load(queries: list[Query]) -> tuple[Program, dict[Clause, float], ProgramLabels]:
    """The program, the confidence of each clause that was learned, and the labels."""
    tables, run, learned = _read_tables(), None, dict[Clause, float]()
    if FLAGS.grid_run is not None:
        from reasoner.run import Run  # Only a graph needs NumPy.

        run = Run.open(FLAGS.grid_run)
    paths = (Path(path).expanduser() for path in FLAGS.kb or ())
    sources = read_sources(paths, numerals_as_names=run is not None)
    labels = ProgramLabels(
        run.labels if run else None, sources, tables, FLAGS.labels and _read_labels
    )
    for source in sources:
        labels.resolve(source)
    tables = list(map(labels.table, tables))
    asked = [labels.goals(query.goals, query.place) for query in queries]
    if run is None:
        program = Program.link(sources, tables=tables, queries=asked)
    else:
        from reasoner.prover.learned import run_program

        rules, facts = (run.rulebook if FLAGS.rulebook else run).rule_set, run.dataset.usable
        program, learned = run_program(rules, facts, FLAGS.min_confidence, sources, tables, asked)
    for table in (*program.tables, *(table for table in tables if not table.columns)):
        _log.info("%s", table_account(table, program))
    return program, learned, labels


def _read_labels(entities: Collection[str], relations: Collection[str]) -> dict[str, str]:
    from reasoner.kg.files.labels import label_table

    return label_table(FLAGS.labels, entities, relations)


def _read_tables() -> list[Facts]:
    if not FLAGS.facts:
        return []
    from reasoner.logic.facts.reading import read_facts

    options = {name: FLAGS[name].value for name in _READING}
    return [read_facts(Path(path).expanduser(), **options) for path in FLAGS.facts]


def _parsed(text: str, source: str, line: int | None = None) -> Query:
    goals = parse_query(text, source, line=line or 1, numerals_as_names=FLAGS.grid_run is not None)
    return Query(f"{source}:{line}", text.strip(), goals) if line else Query(source, text, goals)


def _read_queries() -> list[Query]:
    queries = [_parsed(text, "--query") for text in FLAGS.query or ()]
    if FLAGS.queries and FLAGS.queries != "-":
        lines = split_queries(read_text(Path(FLAGS.queries).expanduser()), FLAGS.queries)
        if not (queries := queries + [_parsed(text, FLAGS.queries, at) for at, text in lines]):
            raise InputError(f"{FLAGS.queries}: holds no query")
    if not queries and not FLAGS.queries:
        raise InputError("--query or --queries is needed")
    return queries


if __name__ == "__main__":
    sys.exit(command.run(main, FLAGS, __doc__, sys.argv[1:], COMMON))
