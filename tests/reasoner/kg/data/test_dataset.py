import numpy as np
import pytest

from reasoner import InputError, LimitError
from reasoner.kg import Dataset

CHAIN = [(f"n{i}", "next", f"n{i + 1}") for i in range(200)]


def test_order_and_repeats_do_not_matter():
    assert Dataset.from_triples(CHAIN[::-1] * 2).checksum == Dataset.from_triples(CHAIN).checksum
    assert Dataset.from_triples(CHAIN[1:]).checksum != Dataset.from_triples(CHAIN).checksum


def test_a_learner_sees_nothing_of_the_test_split():
    a = Dataset.from_triples(CHAIN[:150], CHAIN[150:160], CHAIN[160:])
    b = Dataset.from_triples(CHAIN[:150], CHAIN[150:160], [("aaa", "aaa", "n3")])
    assert a.for_learning().checksum == b.for_learning().checksum
    assert len(a.for_learning().test) == 0


def test_a_fact_in_two_splits_is_reported_and_not_learned_from(caplog):
    dataset = Dataset.from_triples(CHAIN, test=CHAIN[:3])
    assert set(dataset.vocabulary.decode(dataset.train)) == set(CHAIN[3:])
    assert "3 training facts are also in a later split" in caplog.text


def test_the_papers_split_is_nine_to_one():
    dataset = Dataset.from_triples(CHAIN[:100], CHAIN[100:150], CHAIN[150:]).resplit(seed=1)
    assert (len(dataset.train), len(dataset.valid), len(dataset.test)) == (180, 0, 20)
    assert set(dataset.vocabulary.decode(dataset.facts)) == set(CHAIN)


def test_names_survive_saving(tmp_path):
    dataset = Dataset.from_triples([("007", "r\0", "7"), ("東京", "r", "a\nb")], test=CHAIN)
    dataset.save(tmp_path / "graph.npz")
    loaded = Dataset.load(tmp_path / "graph.npz")
    assert loaded.vocabulary == dataset.vocabulary
    np.testing.assert_array_equal(loaded.test, dataset.test)


def test_relations_that_rules_could_not_hold_are_refused():
    with pytest.raises(InputError, match="cannot be named '='"):
        Dataset.from_triples([("a", "=", "b")])
    with pytest.raises(LimitError, match="10,001 relations"):
        Dataset.from_triples(("a", str(i), "b") for i in range(10_001))


def test_any_iterable_of_triples_makes_a_graph():
    rows = iter([["a", "r", 7], ("a", "r", "7"), np.array([1, 2, 3])])
    dataset = Dataset.from_facts(rows)
    assert dataset.vocabulary.decode(dataset.facts) == [("1", "2", "3"), ("a", "r", "7")]


@pytest.mark.parametrize(
    "row",
    ["abc", ("a", "r"), ("a", "r", None), ("a", "r", ""), (1.0, 2, 3), dict.fromkeys("hrt", "a")],
)
def test_what_is_no_triple_is_refused(row):
    with pytest.raises(InputError, match="not a head, a relation and a tail"):
        Dataset.from_triples([row])
