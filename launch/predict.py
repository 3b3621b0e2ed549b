"""Predicts missing facts with the rules of a run of launch.grid, and shows the evidence.

Usage: python -m launch.predict --workdir=RUN --query="born_in(turing, X)" [--flag=value ...]

Give one of --query or --queries, --check, --missing, --suspect, --evaluate and --export.
"""

import json
import logging
import sys
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from launch.cli import command, predictions, summary
from launch.cli.flags import Flags
from launch.cli.labels import load_labels
from launch.cli.progress import heartbeat
from launch.cli.queries import Goals, Query, read_facts, read_negatives, read_queries
from reasoner.errors import InputError
from reasoner.kg import Calibration, Dataset, Predictor, RuleSet, calibrate, evaluate, load_dataset
from reasoner.kg.data.vocabulary import Vocabulary
from reasoner.kg.files.anyburl import export_anyburl
from reasoner.kg.files.prolog import export_prolog
from reasoner.kg.files.rdf import BLANK
from reasoner.kg.prediction.ranked.query import plain
from reasoner.kg.rules.chance import has_pattern
from reasoner.kg.run import Run

FLAGS = Flags()
FLAGS.add("workdir", str, None, "A run folder of launch.grid.")
FLAGS.add("query", list[str], None, "An atom with a variable, a fact to check, or several atoms.")
FLAGS.add("queries", str, None, "A table of head, relation and tail, with ? for a missing end.")
FLAGS.add("top_k", int, 10, "Answers for a query.", 1)
FLAGS.add("include_known", bool, False, "Also answer with known facts.")
FLAGS.add("beam", int, None, "Entities from which each of several atoms is predicted.", 1)
FLAGS.add("reasons", int, 5, "Contributions shown for an answer.", 1)
FLAGS.add("check", str, None, "Score each fact of this file, without reasons.")
FLAGS.add("suspect", int, None, "List this many known facts that are likely wrong.", 1)
FLAGS.add("negatives", str, None, "Facts known to be false, to calibrate probabilities on.")
FLAGS.add("missing", int, None, "List this many likely missing facts.", 1)
FLAGS.add("relation", list[str], None, "Limits --missing or --suspect. Repeat it for several.")
FLAGS.add("spread", bool, False, "Spread --missing over the relations.")
FLAGS.add("rulebook", bool, False, "Use the rulebook alone.")
FLAGS.add("evaluate", bool, False, "Rank the test facts of --graph.")
FLAGS.add("export", ("prolog", "anyburl"), None, "Print the rules.")
FLAGS.add("graph", str, None, "Other facts: a file, or a folder of splits.")
FLAGS.add_columns()
FLAGS.add_labels()
FLAGS.add("format", ("text", "jsonl", "tsv"), "text", "Of the results.")

_log = logging.getLogger(__name__)


def main() -> int:
    _check_flags()
    run = Run(FLAGS.workdir)
    dataset = run.dataset if FLAGS.graph is None else _other_graph(run.dataset.vocabulary)
    names = dataset.vocabulary

    def rules(relations: Iterable[str] | None = None) -> RuleSet:
        stored = run.rules(relations, rulebook=FLAGS.rulebook)
        if FLAGS.graph is None:
            return stored
        usable = stored.for_vocabulary(names)
        if lost := len(stored) - len(usable):
            _log.info("%d of %d rules name an entity that --graph lacks", lost, len(stored))
        return usable

    def predictor_for(relations: Iterable[str] | None) -> Predictor:
        return Predictor(
            dataset.usable, rules(relations), calibration(), rule_memory=run.rule_memory
        )

    def calibration() -> Calibration:
        if FLAGS.negatives is None:
            return run.calibration(rulebook=FLAGS.rulebook)
        false, own = (
            read_negatives(FLAGS.negatives, labels, **FLAGS.reading()),
            run.rules(rulebook=FLAGS.rulebook),
        )
        return calibrate(run.dataset, own, negatives=false, rule_memory=run.rule_memory)

    labels = load_labels(run.workdir, FLAGS.labels, names.entity_ids, names.relation_ids)
    output = predictions.Output(FLAGS.format, labels)
    if FLAGS.evaluate:
        unlearned = _without_learned_tests(dataset, run.dataset)
        with heartbeat():
            metrics = evaluate(unlearned, rules(), rule_memory=run.rule_memory)
        if FLAGS.format == "jsonl":
            print(json.dumps(metrics))
        else:
            summary.show_metrics(metrics)
    elif FLAGS.export:
        lines = (
            export_prolog(dataset.usable, rules())
            if FLAGS.export == "prolog"
            else export_anyburl(rules())
        )
        sys.stdout.writelines(f"{line}\n" for line in lines)
    elif FLAGS.missing:
        relations = FLAGS.relation and labels.relations.ids(FLAGS.relation, "--relation")
        with heartbeat():
            predictor = predictor_for(relations)
            found = predictor.missing(FLAGS.missing, relations, spread=FLAGS.spread)
            if FLAGS.format != "tsv":
                found = [predictor.explain(each, reasons=FLAGS.reasons) for each in found]
        output.missing(found, dataset.splits())
    elif FLAGS.suspect:
        relations = FLAGS.relation and labels.relations.ids(FLAGS.relation, "--relation")
        with heartbeat():
            predictor = predictor_for(relations)
            suspects = predictor.suspects(FLAGS.suspect, relations)
        explained = (predictor.explain(each, reasons=FLAGS.reasons) for each in suspects)
        output.suspects(explained)
    elif FLAGS.check is not None:
        with heartbeat():
            predictor = predictor_for(None)
            output.checks(predictor.check_all(read_facts(FLAGS.check, labels, **FLAGS.reading())))
    else:
        reading = {} if FLAGS.graph or FLAGS.negatives else FLAGS.reading()
        queries = read_queries(FLAGS.query or (), FLAGS.queries, names, labels, **reading)
        single = [query for query in queries if isinstance(query, tuple)]
        atoms = [plain(goal) for query in queries if isinstance(query, list) for goal in query]
        named = {atom.predicate for atom in atoms} | {relation for _, relation, _ in single}
        predictor = predictor_for(named & names.relation_ids.keys())
        if not any(None in query for query in single):
            FLAGS.warn_if_given(["include_known"] * bool(atoms), "on several atoms")
            FLAGS.warn_if_given(["top_k", "include_known"] * (not atoms), "on a fact to check")
        if not atoms:
            FLAGS.warn_if_given(["beam"], "on one atom")
        for query in queries:
            _answer(predictor, query, output)
    if not (FLAGS.evaluate or FLAGS.export):
        own = (
            predictor.rules.for_vocabulary(run.dataset.vocabulary)
            if FLAGS.graph
            else predictor.rules
        )
        output.close(predictor.calibration, has_pattern(own, run.dataset.shown.graph))
    return command.DONE


def _check_flags() -> None:
    if FLAGS.workdir is None:
        raise InputError("--workdir is needed: a run folder of launch.grid")
    asked = bool(FLAGS.query) or FLAGS.queries is not None
    checks, lists = FLAGS.check is not None, FLAGS.missing or FLAGS.suspect
    jobs = asked, checks, FLAGS.missing, FLAGS.suspect, FLAGS.evaluate, FLAGS.export
    if sum(map(bool, jobs)) != 1:
        raise InputError(
            "give one of --query or --queries, --check, --missing, --suspect, --evaluate and"
            " --export"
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


def _other_graph(names: Vocabulary) -> Dataset:
    """The facts of `--graph`, with a name for each of the run's relations."""
    other = load_dataset(Path(FLAGS.graph), **FLAGS.reading())
    if names.relation_ids.keys().isdisjoint(other.vocabulary.relations):
        raise InputError(
            f"{FLAGS.graph}: has none of the run's relations, such as {names.relations[0]!r}"
        )
    if other.vocabulary != names:  # Its blank nodes are not the run's.
        entities = (
            n + "_graph" * (n.startswith(BLANK) and n in names.entity_ids)
            for n in other.vocabulary.entities
        )
        other = replace(other, vocabulary=replace(other.vocabulary, entities=tuple(entities)))
    return other.with_relations(names.relations)


def _without_learned_tests(other: Dataset, own: Dataset) -> Dataset:
    """Test facts that the run has learned from only filter the ranks."""
    learned = set(own.vocabulary.decode(own.for_learning().facts))
    seen = np.array([fact in learned for fact in other.vocabulary.decode(other.test)], bool)
    if seen.any():
        _log.warning("warning: the run learned from %d test facts, which are left out", seen.sum())
    return replace(other, valid=np.r_[other.valid, other.test[seen]], test=other.test[~seen])


def _answer(predictor: Predictor, query: Query | Goals, output: predictions.Output) -> None:
    if isinstance(query, list):
        reasons = FLAGS.reasons * (FLAGS.format != "tsv")
        output.ranked(
            query, predictor.query(query, top_k=FLAGS.top_k, reasons=reasons, beam=FLAGS.beam)
        )
        return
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
