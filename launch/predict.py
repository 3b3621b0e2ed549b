"""Predicts missing facts with the rules of a run of launch.grid, and shows the evidence.

Usage: python -m launch.predict --workdir=RUN --query="born_in(turing, X)" [--flag=value ...]

Give one of --query or --queries, --missing, --evaluate and --export.
"""

import json
import sys
from collections.abc import Iterable
from pathlib import Path

from absl import flags

from launch import command, grid_summary, predict_output
from launch.grid_run import GridRun
from launch.predict_input import Query, read_labels, read_queries
from reasoner.errors import InputError
from reasoner.kg import Dataset, Predictor, RuleSet, evaluate, load_dataset
from reasoner.kg.anyburl import export_anyburl
from reasoner.kg.dataset import Vocabulary
from reasoner.kg.prolog import export_prolog

FLAGS = flags.FlagValues()
flags.DEFINE_string("workdir", None, "A run folder of launch.grid.", flag_values=FLAGS)
flags.DEFINE_multi_string(
    "query", None, "An atom with one variable; or with none, to check a fact.", flag_values=FLAGS
)
flags.DEFINE_string(
    "queries",
    None,
    "A table of head, relation and tail, with ? for a missing end.",
    flag_values=FLAGS,
)
flags.DEFINE_integer("top_k", 10, "Answers for a query.", 1, flag_values=FLAGS)
flags.DEFINE_bool("include_known", False, "Also answer with known facts.", flag_values=FLAGS)
flags.DEFINE_integer("reasons", 5, "Contributions shown for an answer.", 1, flag_values=FLAGS)
flags.DEFINE_integer("missing", None, "List this many likely missing facts.", 1, flag_values=FLAGS)
flags.DEFINE_multi_string(
    "relation", None, "Limits --missing. Repeat it for several.", flag_values=FLAGS
)
flags.DEFINE_bool("evaluate", False, "Rank the test facts of --graph.", flag_values=FLAGS)
flags.DEFINE_enum("export", None, ["prolog", "anyburl"], "Print the rules.", flag_values=FLAGS)
flags.DEFINE_string("graph", None, "Other facts: a file, or a folder of splits.", flag_values=FLAGS)
command.define_columns(FLAGS)
flags.DEFINE_string("labels", None, "A table of ids and readable names.", flag_values=FLAGS)
flags.DEFINE_enum("format", "text", ["text", "jsonl", "tsv"], "Of the results.", flag_values=FLAGS)


def main() -> int:
    _check_flags()
    run = GridRun(FLAGS.workdir)
    dataset = run.dataset if FLAGS.graph is None else _other_graph(run.dataset.vocabulary)

    def rules(relations: Iterable[str] | None = None) -> RuleSet:
        stored = run.rules(relations)
        return stored if FLAGS.graph is None else stored.for_vocabulary(dataset.vocabulary)

    labels = read_labels(Path(FLAGS.labels).expanduser()) if FLAGS.labels is not None else {}
    output = predict_output.Output(FLAGS.format, labels)
    if FLAGS.evaluate:
        metrics = evaluate(dataset, rules())
        if FLAGS.format == "jsonl":
            print(json.dumps(metrics))
        else:
            grid_summary.show_metrics(metrics)
    elif FLAGS.export:
        lines = (
            export_prolog(dataset.usable, rules())
            if FLAGS.export == "prolog"
            else export_anyburl(rules())
        )
        sys.stdout.writelines(f"{line}\n" for line in lines)
    elif FLAGS.missing:
        predictor = Predictor(dataset.usable, rules(FLAGS.relation), run.calibration())
        found = predictor.missing(FLAGS.missing, FLAGS.relation)
        if FLAGS.format != "tsv":
            found = [predictor.explain(each, reasons=FLAGS.reasons) for each in found]
        output.facts(found)
    else:
        queries = read_queries(FLAGS.query or (), FLAGS.queries, dataset.vocabulary, labels)
        predictor = Predictor(dataset.usable, rules({q[1] for q in queries}), run.calibration())
        for query in queries:
            _answer(predictor, query, output)
    return command.DONE


def _check_flags() -> None:
    if FLAGS.workdir is None:
        raise InputError("--workdir is needed: a run folder of launch.grid")
    asked = bool(FLAGS.query) or FLAGS.queries is not None
    if sum(map(bool, (asked, FLAGS.missing, FLAGS.evaluate, FLAGS.export))) != 1:
        raise InputError("give one of --query or --queries, --missing, --evaluate and --export")
    if FLAGS.relation and not FLAGS.missing:
        raise InputError("--relation needs --missing")
    if FLAGS.evaluate and FLAGS.graph is None:
        raise InputError(
            "--evaluate needs --graph; launch.grid --mode=eval evaluates the run's own"
        )


def _other_graph(names: Vocabulary) -> Dataset:
    """The facts of `--graph`, with a name for each of the run's relations."""
    other = load_dataset(Path(FLAGS.graph), columns=FLAGS.columns)
    if names.relation_ids.keys().isdisjoint(other.vocabulary.relations):
        raise InputError(
            f"{FLAGS.graph}: has none of the run's relations, such as {names.relations[0]!r}"
        )
    return other.with_relations(names.relations)


def _answer(predictor: Predictor, query: Query, output: predict_output.Output) -> None:
    head, relation, tail = query
    if head is not None and tail is not None:
        answers = [predictor.check((head, relation, tail), reasons=FLAGS.reasons)]
    else:
        answers = predictor.answer(
            *query, top_k=FLAGS.top_k, include_known=FLAGS.include_known, reasons=FLAGS.reasons
        )
    output.answers(query, answers)


if __name__ == "__main__":
    sys.exit(command.run(main, FLAGS, __doc__, sys.argv[1:]))
