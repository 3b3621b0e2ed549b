"""Predicts missing facts with the rules of a run of launch.grid, and shows the evidence.

$ gridhorn predict --workdir=run --query="born_in(turing, X)"
$ gridhorn predict --workdir=run --missing=20

Give one of --query or --queries, --check, --missing, --suspect, --duplicates, --evaluate and
--export.
"""

import json
import logging
import sys
from dataclasses import replace

from launch.cli import command, summary
from launch.cli.flags import Flags
from launch.cli.predictions import Output
from launch.cli.progress import heartbeat
from reasoner.errors import InputError
from reasoner.run import Run, Theory, questions
from reasoner.run.theory import EXPORTS

FLAGS = Flags()
FLAGS.add("workdir", str, None, "A run folder of launch.grid.")
FLAGS.add("query", list[str], None, "An atom with a variable, a fact to check, or several atoms.")
FLAGS.add("queries", str, None, "A table of head, relation and tail, with ? for a missing end.")
FLAGS.add("top_k", int, 10, "Answers for a query.", 1)
FLAGS.add("include_known", bool, False, "Also answer with known facts.")
FLAGS.add("beam", int, None, "Entities from which each of several atoms is predicted.", 1)
FLAGS.add("reasons", int, 5, "Contributions shown for an answer.", 1)
FLAGS.add("check", str, None, "Score each fact of this file, without reasons.")
FLAGS.add("suspect", int, None, "List this many known facts and values that are likely wrong.", 1)
FLAGS.add("duplicates", int, None, "List this many pairs of entities that may be one thing.", 1)
FLAGS.add("negatives", str, None, "Facts known to be false, to calibrate probabilities on.")
FLAGS.add("missing", int, None, "List this many likely missing facts.", 1)
FLAGS.add("relation", list[str], None, "Limits --missing or --suspect. Repeat it for several.")
FLAGS.add("spread", bool, False, "Spread --missing over the relations.")
FLAGS.add("rulebook", bool, False, "Use the rulebook alone.")
FLAGS.add("evaluate", bool, False, "Rank the test facts of --graph.")
FLAGS.add("export", EXPORTS, None, "Print the rules, or a query for the new facts of each.")
FLAGS.add("graph", str, None, "Other facts: a file, a folder or a database.")
FLAGS.add("workers", int, None, "For --suspect and --evaluate. Default: one a core.", 1)
FLAGS.add_columns()
FLAGS.add_labels()
FLAGS.add("format", ("text", "jsonl", "tsv"), "text", "Of the results.")
COMMON = (
    "workdir",
    "query",
    "top_k",
    "missing",
    "suspect",
    "check",
    "relation",
    "rulebook",
    "format",
)

_log = logging.getLogger(__name__)


def main() -> int:
    _check_flags()
    with command.loading():
        command.keep_until_exit(theory := _theory())
    if FLAGS.export:
        sys.stdout.write(theory.export(FLAGS.export))
    elif FLAGS.evaluate:
        with heartbeat(doing="scoring facts"):
            metrics = theory.evaluate()
        if FLAGS.format == "jsonl":
            print(json.dumps(metrics))
        else:
            summary.show_metrics(metrics)
    elif FLAGS.duplicates:
        Output(FLAGS.format, theory.labels).duplicates(theory.duplicates(FLAGS.duplicates))
    else:
        output = Output(FLAGS.format, theory.labels)
        with heartbeat(doing="scoring facts"):
            is_asked = FLAGS.query or FLAGS.queries is not None
            relations = (_answer if is_asked else _list)(theory, output)
        output.close(theory.calibration, theory.has_pattern(relations))
    return command.DONE


def _theory() -> Theory:
    labels = FLAGS.labels or ()
    run = Run.open(FLAGS.workdir, labels=labels if FLAGS.graph is None else ())
    run = replace(run, workers=FLAGS.workers)
    theory = run.rulebook if FLAGS.rulebook else run
    if FLAGS.graph is not None:
        theory = theory.on(FLAGS.graph, labels=labels, **FLAGS.reading())
    if FLAGS.negatives is not None and not (FLAGS.export or FLAGS.evaluate):
        theory = theory.calibrated_on(FLAGS.negatives, **FLAGS.reading())
    return theory


def _list(theory: Theory, output: Output) -> list[str] | None:
    """Returns the relations that it is about, unless that may be any."""
    relations = FLAGS.relation and theory.labels.relations.ids(FLAGS.relation, "--relation")
    if FLAGS.missing:
        reasons = FLAGS.reasons * (FLAGS.format != "tsv")
        found = theory.missing(FLAGS.missing, relations, spread=FLAGS.spread, reasons=reasons)
        output.missing(found, theory.dataset.splits())
    elif FLAGS.suspect:
        suspects = theory.suspects(FLAGS.suspect, relations, reasons=FLAGS.reasons)
        output.suspects(suspects, theory.cell)
    else:
        output.checks(theory.check_each(FLAGS.check, **FLAGS.reading()))
    return relations


def _answer(theory: Theory, output: Output) -> list[str]:
    """Returns the relations that were asked about. All queries are checked first."""
    names, reading = theory.dataset.vocabulary, FLAGS.reading()
    queries = [questions.read_query(text, names, "--query") for text in FLAGS.query or ()]
    if FLAGS.queries is not None:
        is_for_others = FLAGS.graph or FLAGS.negatives
        queries += questions.read_queries(FLAGS.queries, names, **{} if is_for_others else reading)
    has_several = any(isinstance(query, list) for query in queries)
    if not any(None in query for query in queries):
        FLAGS.warn_if_given(["include_known"] * has_several, "on several atoms")
        FLAGS.warn_if_given(["top_k", "include_known"] * (not has_several), "on a fact to check")
    FLAGS.warn_if_given(["beam"] * (not has_several), "on one atom")
    options = {name: FLAGS[name].value for name in ("top_k", "include_known", "beam")}
    for query in queries:
        if isinstance(query, list):
            reasons = FLAGS.reasons * (FLAGS.format != "tsv")
            output.ranked(query, theory.query(query, reasons=reasons, **options))
        else:
            output.answers(query, theory.query(query, reasons=FLAGS.reasons, **options))
            is_listing = None in query and FLAGS.format == "text" and not FLAGS.include_known
            if is_listing and (known := theory.predictor.count_known(*query)):
                _log.info("known answers left out: %d; --include_known lists them too", known)
    return [name for query in queries for name in questions.relations_of(query, names)]


def _check_flags() -> None:
    if FLAGS.workdir is None:
        raise InputError("--workdir is needed: a run folder of launch.grid")
    asked = bool(FLAGS.query) or FLAGS.queries is not None
    checks, lists = FLAGS.check is not None, FLAGS.missing or FLAGS.suspect
    jobs = (
        asked,
        checks,
        FLAGS.missing,
        FLAGS.suspect,
        FLAGS.duplicates,
        FLAGS.evaluate,
        FLAGS.export,
    )
    if sum(map(bool, jobs)) != 1:
        raise InputError(
            "give one of --query or --queries, --check, --missing, --suspect, --duplicates,"
            " --evaluate and --export"
        )
    if FLAGS.relation and not lists:
        raise InputError("--relation needs --missing or --suspect")
    if FLAGS.evaluate and FLAGS.graph is None:
        raise InputError(
            "--evaluate needs --graph; launch.grid --mode=eval evaluates the run's own"
        )
    listing, table = ["top_k", "include_known", "beam"], FLAGS.format == "tsv"
    if FLAGS.export:
        FLAGS.warn_if_given([*listing, "reasons", "labels", "format", "negatives"], "with --export")
    elif FLAGS.evaluate:
        FLAGS.warn_if_given(
            [*listing, "reasons", "labels", "negatives", *["format"] * table], "with --evaluate"
        )
    elif FLAGS.duplicates:
        FLAGS.warn_if_given([*listing, "reasons", "rulebook", "negatives"], "with --duplicates")
    elif checks:
        FLAGS.warn_if_given([*listing, "reasons"], "with --check")
    else:
        FLAGS.warn_if_given(
            listing if lists else [], f"with --{'missing' if FLAGS.missing else 'suspect'}"
        )
        FLAGS.warn_if_given(["reasons"] * table, "with --format=tsv")
    if not FLAGS.missing:
        FLAGS.warn_if_given(["spread"], "without --missing")
    if FLAGS.graph is None and FLAGS.negatives is None and FLAGS.queries is None and not checks:
        FLAGS.warn_if_given(FLAGS.reading(), "without --graph, --check, --negatives or --queries")


if __name__ == "__main__":
    sys.exit(command.run(main, FLAGS, __doc__, sys.argv[1:], COMMON))
