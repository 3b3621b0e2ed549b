import pandas as pd
import pytest

from reasoner import InputError
from reasoner.kg import Dataset, RuleSet, load_dataset
from reasoner.logic.labels import Labels
from reasoner.run import Run
from tests.databases import facts_of, values_of


def triples(text):
    return [tuple(fact.split()) for fact in text.split(",")]


@pytest.mark.parametrize(
    ("text", "valued"),
    [
        ("a r b, a age 41, b age 4.5, a born 1999-03-01", {"age", "born"}),
        ("a r b, a bought 123, 123 r b", set()),
        ("a r b, a zip 01234", set()),
        ("a r b, a born 1999-03-01, b born 2001", set()),
        ("1 r 2, 1 likes 70, 2 likes 80", set()),
        ("1 r 2, 1 rating 4.5", {"rating"}),
        ("a bought 123, b bought 124, a born 1999-03-01", {"born"}),
    ],
)
def test_which_relations_hold_values(text, valued):
    facts = triples(text)
    for source in (facts, pd.DataFrame(facts, columns=["head", "relation", "tail"])):
        dataset = load_dataset(source)
        assert values_of(dataset) == {fact for fact in facts if fact[1] in valued}
        assert facts_of(dataset) == set(facts) - values_of(dataset)
    if not valued:
        assert (dataset.checksum, dataset.schema) == (Dataset.from_facts(facts).checksum, None)


def test_the_choice_is_printed_and_a_schema_changes_it(caplog):
    caplog.set_level("INFO", "reasoner")
    facts = triples("a r b, a bought 123, a age 41, b age unknown")
    assert values_of(load_dataset(facts)) == {("a", "bought", "123")}
    assert "read as numbers, unless --schema says links: bought" in caplog.text
    dataset = load_dataset(facts, schema={"relations": {"bought": "links", "age": "values"}})
    assert values_of(dataset) == {("a", "age", "41")}
    assert "left out 1 fact of age without a number: unknown" in caplog.text
    other = Run.of(dataset, RuleSet(dataset.vocabulary, [])).on(
        triples("c r 7, c bought 5, 7 age 7")
    )
    assert values_of(other.dataset) == {("7", "age", "7")}
    with pytest.raises(InputError, match="has no relation 'aeg'; did you mean age"):
        load_dataset(facts, schema={"relations": {"aeg": "values"}})
    with pytest.raises(InputError, match="no link to learn from"):
        load_dataset(triples("a height 1.5"))


def test_only_training_facts_decide(tmp_path, caplog):
    caplog.set_level("INFO", "reasoner")
    (tmp_path / "train.txt").write_text("a\tr\tb\na\tage\t41\n")
    (tmp_path / "test.txt").write_text("b\tage\told\n41\tr\ta\nb\tsize\t3\n")
    dataset = load_dataset(tmp_path)
    assert values_of(dataset) == {("a", "age", "41")}
    assert facts_of(dataset) == set(triples("a r b, 41 r a, b size 3"))
    assert "left out 1 held-out fact with a value" in caplog.text


def test_rdf_has_values_and_labels_of_its_own(tmp_path):
    (tmp_path / "a.ttl").write_text("""
        @prefix : <http://x.org/m#> . @prefix xsd: <http://www.w3.org/2001/XMLSchema#> .
        @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> . @base <http://x.org/> .
        <country/KWT> :capital <city/KWT-1> ; rdfs:label "Koweït"@fr, "Kuwait"@en ; :code "965" ;
            :area "017820"^^xsd:integer ; :since "1961-06-19"^^xsd:date ; :on <sea/The%20Gulf>, 5 .
        <city/KWT-1> rdfs:label "Kuwait" .
    """)
    names = (dataset := load_dataset(tmp_path / "a.ttl")).vocabulary
    assert {(a.partition("#")[2], v) for _, a, v in values_of(dataset)} == {
        ("area", "17820"),
        ("since", "1961-06-19"),
    }
    assert names.labels.facts(sorted(facts_of(dataset))) == (
        "capital('Kuwait (country)', 'Kuwait (city)'), on('Kuwait (country)', 'The Gulf')"
    )


def test_a_shared_label_is_shown_with_as_little_as_tells_it_apart():
    shown = {
        "http://x.org/city/E-1": "Leon (E-1)",
        "http://x.org/city/MEX-1": "Leon (MEX-1)",
        "http://x.org/lake/1": "Leon (lake)",
        "king:1": "Leon (king:1)",
        "Q90": "Leon (Q90)",
    }
    table = dict.fromkeys(shown, "Leon") | {"film:1": "Leon (king)"}
    names = Labels(table, table, []).entities
    assert {name: names.shown(name) for name in shown} == shown
    assert [names.id(text) for text in shown.values()] == list(shown)
    assert names.id("Leon (http://x.org/lake/1)") == "http://x.org/lake/1"
