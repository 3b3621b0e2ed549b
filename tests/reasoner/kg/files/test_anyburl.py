import os
import re

import numpy as np
import pytest

from reasoner import InputError
from reasoner.kg import RuleSet, load_dataset, read_rules
from reasoner.kg.data.vocabulary import Vocabulary
from reasoner.kg.files.anyburl import export_anyburl, parse_anyburl
from reasoner.kg.files.prolog import export_prolog
from reasoner.kg.files.user_rules import placed_rules
from reasoner.kg.rules.clauses import to_clause
from reasoner.kg.rules.counts import Counts
from reasoner.kg.rules.rule_set import WeightedRule

NAMES = Vocabulary(("Camden,_Maine", "Carey_(I)", "a", "a,a"), ("in", "is(a)"))
RULES = {
    "in(X,Y) <= in(X,A), is(a)(Y,A)": "in(X, Y) :- in(X, A), 'is(a)'(Y, A).",
    "in(X,Camden,_Maine) <= in(Carey_(I),X)": "in(X, 'Camden,_Maine') :- in('Carey_(I)', X).",
    "in(a,Y) <= in(Y,A)": "in(a, Y) :- in(Y, _).",
    "in(X,a) <= in(X,A), is(a)(A,a)": "in(X, a) :- in(X, A), 'is(a)'(A, a).",
    "in(a,Y) <= in(A,Y), is(a)(A,B)": "in(a, Y) :- in(A, Y), 'is(a)'(A, _).",
    "in(X,a) <= ": "in(X, a).",
}
TEXT = "".join(f"9\t3\t0.25\t{rule}\n" for rule in RULES)


def test_every_shape_is_read_with_the_graphs_names():
    rules = parse_anyburl(TEXT, NAMES, "rules")
    assert {str(to_clause(rule, NAMES)): c for rule, c in rules.items()} == dict.fromkeys(
        RULES.values(), 0.25
    )


@pytest.mark.parametrize("text", [TEXT, "\ufeff" + TEXT.replace("\n", "\r\n\r\n"), TEXT.strip()])
def test_a_file_may_be_a_pipe_and_saved_in_any_way(text):
    out, into = os.pipe()
    with os.fdopen(into, "wb") as pipe:
        pipe.write(text.encode())
    with os.fdopen(out):
        rules = read_rules(f"/dev/fd/{out}", NAMES)
    assert [str(to_clause(rule, NAMES)) for rule in rules] == list(RULES.values())


@pytest.mark.parametrize("head", ["in(X,me_myself_i)", "in(X,nowhere)"])
def test_a_self_loop_or_an_unknown_name_is_left_out_with_a_warning(caplog, head):
    text = f"{TEXT}2\t2\t1\t{head} <= in(X,a)"
    assert len(parse_anyburl(text, NAMES, "rules")) == len(RULES)
    assert f"rules:{len(RULES) + 1}" in caplog.text


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("in(X,Y) <= in(Y,X)", "expected two counts"),
        ("1\t1\tnan\tin(X,Y) <= in(Y,X)", "expected two counts"),
        ("1\t1\t1\tin(X,b) <= in(X,a)", r"in\(X,b\) is not an atom"),
        ("1\t1\t1\tin(X,Y) <= in(a,a,a)", "two ways"),
    ],
)
def test_a_bad_line_is_named(line, cause):
    with pytest.raises(InputError, match=f"rules:5: .*{cause}"):
        parse_anyburl("\n" * 4 + line, NAMES, "rules")


def test_all_that_anyburl_wrote_for_umls_is_read(shared, caplog):
    names = load_dataset("umls", shared / "datasets").vocabulary
    rules = read_rules(shared / "rules/umls.anyburl", names)
    assert {rule.shape for rule in rules} >= {"linear", "constant"}
    assert len(rules) == 2130
    assert not caplog.text


def weighted(names, weights):
    rules = parse_anyburl(TEXT, NAMES, "")
    return RuleSet(names, [WeightedRule(r, Counts(3, 9, 9, 9, 3), "walk", weights) for r in rules])


def exported(name, weights):
    """With `name` in place of the entity `a`."""
    names = Vocabulary((*NAMES.entities[:2], name, "other"), NAMES.relations)
    return [line.split("\t")[3] for line in export_anyburl(weighted(names, weights))]


def test_rules_are_exported_as_they_were_read_with_the_body_as_a_chain():
    assert exported("bb", (1, 0)) == [re.sub(r"(?<=[(,])a(?=[,)])(?!\)\()", "bb", r) for r in RULES]


def test_long_rules_with_a_constant_head_are_all_read(shared, caplog):
    rules = read_rules(
        shared / "cases/rules/anyburl-constants.txt", load_dataset("demo").vocabulary
    )
    assert [rule.shape for rule in rules] == ["constant"] * 7 + ["linear"]
    assert not caplog.text


def test_what_anyburl_would_misread_is_not_exported():
    assert exported("a", (1, 1)) == list(RULES)[:2]
    assert exported("bb", (1, -1)) == []


def test_our_prolog_export_is_read_back(tmp_path):
    rules = weighted(NAMES, (1, 1))
    (tmp_path / "a.pl").write_text("\n".join(export_prolog(np.array([[0, 0, 1]]), rules)))
    assert read_rules(tmp_path / "a.pl", NAMES) == [each.rule for each in rules][:-1]


@pytest.mark.parametrize(
    "rule",
    [
        "?a  in  ?g  ?b  is(a)  ?g   => ?a  in  ?b",
        "?a <in> ?g ?b <is(a)> ?g => ?a <in> ?b",
        "in(?a,?g) is(a)(?b,?g)  => in(?a,?b)",
        "?a  in  ?g  ?a!=?b ?b  is(a)  ?g   => ?a  in  ?b",
        "?a!=?b ?a  in  ?g  ?b  is(a)  ?g  ?g != ?b  => ?a  in  ?b",
        "in(?a,?g) is(a)(?b,?g) ?a!=?b => in(?a,?b)",
    ],
)
def test_amies_rules_are_read_between_its_log(tmp_path, rule):
    (tmp_path / "out").write_text(f"5 facts\nRule\tHead Coverage\n{rule}\t0.5\t1\n1 rules mined.")
    (found,) = read_rules(tmp_path / "out", NAMES)
    assert str(to_clause(found, NAMES)) == "in(X, Y) :- in(X, A), 'is(a)'(Y, A)."


@pytest.mark.parametrize(
    "line",
    [
        "9\t3\t0.33\tin(X,Y) <= in(X,G), is(a)(Y,G)",
        "9.0\t3.0\t0,33\t<in>(X,Y) <= <in>(X,G), X!=Y, <is(a)>(Y,G)",
        "9\t3\t0.33\tin(?a,?b) <= in(?a,?g) is(a)(?b,?g), ?a!=?b",
    ],
)
def test_amie_may_print_anyburls_format_between_its_log(tmp_path, line):
    (tmp_path / "out").write_text(f"Loading files...\n5 facts\n{line}\n1 rules mined.")
    (found,) = read_rules(tmp_path / "out", NAMES)
    assert str(to_clause(found, NAMES)) == "in(X, Y) :- in(X, A), 'is(a)'(Y, A)."


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("in(X, Y) :- in(Y, X), in(Y, Other).", r"no more than `in\(X, Y\) :- in\(Y, X\).`"),
        ("1\t1\t1\tin(X,Y) <= in(Y,X), in(Y,A)", "no more than"),
        ("?b  in  ?a  ?a!=?b  => ?a  in  ?b", r"not `\?a \\= \?b`"),
    ],
)
def test_a_veto_is_never_simplified_although_a_rule_to_weigh_is(tmp_path, text, cause):
    (path := tmp_path / "rules").write_text(text)
    (rule,) = read_rules(path, NAMES)
    assert str(to_clause(rule, NAMES)) == "in(X, Y) :- in(Y, X)."
    with pytest.raises(InputError, match=f"rules:1.*{cause}"):
        list(placed_rules(path, NAMES, strict=True, vetoes=True))
