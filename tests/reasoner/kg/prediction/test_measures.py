"""Intervals against SciPy's, and arrays against enumeration."""

import shutil

import numpy as np
import pytest
from scipy import stats

from reasoner.errors import InputError
from reasoner.kg import Dataset, RuleSet
from reasoner.kg.prediction.measures import Ranked, compared, mrr_interval
from reasoner.run import Run


def test_intervals_are_students_over_facts():
    first, second = np.random.default_rng(0).integers(1, 9, (2, 40, 2)).astype(float)
    own, other = ((1 / each).mean(axis=1) for each in (first, second))
    expected = stats.ttest_1samp(own, 0).confidence_interval()
    assert mrr_interval(first) == pytest.approx(expected)
    runs = [{n: Ranked(n, *row) for n, row in enumerate(each)} for each in (first, second)]
    found = compared(runs[0] | {99: Ranked(99, 1, 1)}, runs[1])
    assert found["interval"] == pytest.approx(stats.ttest_rel(own, other).confidence_interval())
    assert (found["queries"], found["unpaired"]) == (80, 2)
    with pytest.raises(InputError, match="no test fact in common"):
        compared(runs[0], {})


def test_a_run_keeps_the_ranks_behind_its_figures_and_has_a_baseline(finished):
    run = Run.open(finished[0])
    ranks = np.array([each[1:] for each in run.folder.ranks()])
    assert (1 / ranks).mean() == pytest.approx(run.metrics["standard"]["mrr"])
    assert (1 / ranks[:, 0]).mean() == pytest.approx(run.metrics["tail"]["mrr"])
    dataset, expected = run.dataset, []
    for head, relation, tail in dataset.test:
        own, known = (f[f[:, 1] == relation] for f in (dataset.train, dataset.facts))
        counts = np.bincount(own[:, 2], minlength=dataset.graph.num_entities)
        others = np.delete(counts, [head, *known[known[:, 0] == head, 2]])
        expected.append(1 / (1 + (others > counts[tail]).sum()))
    assert run.metrics["popularity"]["paper"]["mrr"] == pytest.approx(np.mean(expected))


def test_ranks_that_were_cut_are_found_again(finished, tmp_path):
    folder = shutil.copytree(finished[0], tmp_path / "run")
    (folder / "ranks.jsonl").write_text((folder / "ranks.jsonl").read_text().partition("\n")[2])
    found = Run.open(folder).compare(Run.open(finished[0]))
    assert (found["difference"], found["unpaired"]) == (0, 0)


def test_a_relations_only_loop_is_no_evidence_for_itself():
    facts = [("a", "likes", "b"), ("a", "likes", "a"), ("b", "likes", "b")]
    for known, is_ruled_out in ((facts[:2], True), (facts, False)):
        dataset = Dataset.from_triples(known)
        scores = Run.of(dataset, RuleSet(dataset.vocabulary, [])).scores(facts[1:2])
        assert (scores == -100).all() == is_ruled_out


def test_features_count_each_rules_groundings_and_scores_are_those_of_a_check(home):
    run = Run.open(home / "run")
    facts = [("007", "citizen", "p_land1"), ("p5", "citizen", "p_land8"), ("p5", "is", "p_land0")]
    features, checks = run.features(facts), run.check(facts)
    assert run.scores(facts)[:, 0] == pytest.approx([each.score for each in checks])
    assert features.shape == (3, len(run.feature_names))
    for row, fact in enumerate(facts):
        own = {run.feature_names[c]: n for c, n in enumerate(features.toarray()[row]) if n}
        fired = [r for r in run.query(fact, reasons=1000)[0].because if r.rule]
        assert {r.rule: r.groundings for r in fired}.items() <= own.items()
        assert all(text.startswith(fact[1]) for text in own)
    column = run.feature_names.index(str(run.rules("citizen", top_k=1)[0]))  # by the birthplace
    assert features.toarray()[:, column].tolist() == [1, 1, 0]
    with pytest.raises(InputError, match="no entity 'nobody'"):
        run.features([("nobody", "is", "p5")])
