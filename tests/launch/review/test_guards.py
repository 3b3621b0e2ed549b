"""Who is let in, and what the draft's file withstands."""

import errno
import json
import sqlite3
from dataclasses import replace
from http.client import HTTPConnection
from urllib.parse import urlencode, urlsplit

import pytest

from launch.review import session
from launch.review.app import make_app
from reasoner.errors import InputError
from reasoner.kg import RuleSet, load_dataset
from reasoner.run import Run, queue
from reasoner.run.draft import Draft
from reasoner.run.findings import Findings
from tests.launch.commands import contents
from tests.reasoner.kg.constraints import geography as g

REJECT = {"decision": json.dumps([[g.SECOND, "rejected"]])}


def test_only_the_token_from_this_host_and_origin_is_let_in(serve, workdir):
    _, host, _, token, _ = urlsplit(serve()[1])

    def ask(path, form=None, **headers):
        connection = HTTPConnection(host)
        headers["Content-Type"] = "application/x-www-form-urlencoded"
        connection.request("POST" if form else "GET", path, form and urlencode(form), headers)
        answer = connection.getresponse()
        assert answer.status != 403 or token.partition("=")[2] not in answer.read().decode()
        return answer.status

    assert {
        ask(path) for path in ("/", "/?token=%C3%A9", "/page.js", "/nothing", "/patch.tsv")
    } == {403}
    assert ask(f"/?{token}", Host="example.org") == 403
    assert ask("/decide", REJECT) == 403
    for origin in ("http://example.org", "http://127.0.0.1:1", "null"):
        assert ask(f"/decide?{token}", REJECT, Origin=origin) == 403
    assert not (workdir / "review.jsonl").exists()
    assert ask(f"/?{token}", Host="localhost:9000") == 200
    assert {ask(f"/{path}?{token}") for path in ("config.json", "static/../app.py")} == {404}
    assert ask(f"/decide?{token}", {"decision": "[[1, 2]]"}) == 400
    assert ask(f"/decide?{token}", REJECT, Origin=f"http://{host}") == 204


def test_a_folder_that_cannot_be_written_to_is_browsed(workdir, monkeypatch):
    def refuse(path):
        raise OSError(errno.EROFS, "Read-only file system")

    monkeypatch.setattr(session, "lock", refuse)
    before = contents(workdir)
    with session.Session(workdir) as own:
        client = make_app(own, "t").test_client()
        for path in ("", "missing", "rules", "constraints", "decisions"):
            assert "can only be browsed" in client.get(f"/{path}?token=t").text
        assert client.post("/decide?token=t", data=REJECT).status_code == 400
    assert contents(workdir) == before


def test_half_a_last_line_is_no_decision_and_other_damage_is_named(workdir):
    (draft := Draft(run := Run.open(workdir))).decide([(g.SECOND, "rejected")])
    whole = draft.path.read_bytes()
    draft.path.write_bytes(whole + whole[:-5])
    Draft(run).decide([(g.REVERSED, "accepted")])
    assert Draft(run).verdicts == {g.SECOND: "rejected", g.REVERSED: "accepted"}
    draft.path.write_bytes(b"?\n" + whole)
    with pytest.raises(InputError, match=r"review\.jsonl:1: not valid JSON"):
        Draft(run)


def test_stored_findings_are_those_of_the_run_until_its_rules_change(workdir):
    run = Run.open(workdir)
    stored = Findings.load(run.folder)
    assert stored.missing[0] == run.missing(1, spread=True)[0]
    assert list(stored.suspects[:8]) == run.suspects(8)
    rules = workdir / "rules.jsonl"
    rules.write_text(rules.read_text().partition("\n")[2])
    assert Findings.load(run.folder) is None


def test_no_decision_overrules_an_earlier_one_or_takes_a_value_for_another(workdir):
    draft, other = Draft(run := Run.open(workdir)), (*g.WRONG_LINK[:2], "country/4")
    with pytest.raises(InputError, match="both accepted and rejected"):
        draft.decide(queue.replacing(g.WRONG_UNIT, (*g.WRONG_UNIT[:2], "2e8")))
    draft.decide(queue.replacing(g.WRONG_LINK, g.RIGHT_LINK))
    with pytest.raises(InputError, match="is rejected already"):
        draft.decide(queue.replacing(g.WRONG_LINK, other))
    later = Draft(replace(run, decisions=draft.edit().decisions), workdir / "later.jsonl")
    with pytest.raises(InputError, match="is rejected already"):
        later.decide([(g.WRONG_LINK, "accepted")], is_stale=True)
    later.decide([(g.WRONG_LINK, "accepted")])
    assert later.verdicts == {g.WRONG_LINK: "accepted"}


def test_a_typed_repair_suits_its_column(tmp_path):
    with sqlite3.connect(tmp_path / "staff.sqlite") as database:
        database.executescript(
            "CREATE TABLE dept(id INTEGER PRIMARY KEY, name TEXT); CREATE TABLE emp(id INTEGER"
            " PRIMARY KEY, town TEXT, hired TEXT, dept INTEGER REFERENCES dept(id));"
            " INSERT INTO dept VALUES (1, 'Sales'), (2, 'Law')"
        )
        rows = [(n, "AB"[n % 2], f"20{n:02}-01-01 09:30:00", 1 + n % 2) for n in range(40)]
        database.executemany("INSERT INTO emp VALUES (?, ?, ?, ?)", rows)
    dataset = load_dataset(tmp_path / "staff.sqlite")
    empty = RuleSet(dataset.vocabulary, [])
    Run.of(dataset, empty, empty).save(tmp_path / "own")
    draft = Draft(run := Run.open(tmp_path / "own"))
    facts = {fact[1]: fact for fact in run.facts_of("emp:2")}
    for relation, typed, is_new in [("town", "Sales", False), ("dept", "Art", True)]:
        with pytest.raises(InputError, match=typed):
            queue.with_tail(facts[relation], typed, is_new, dataset)
    for relation, typed in [("dept", "Law"), ("hired", "2003-01-01T09:30:00")]:
        new = queue.with_tail(facts[relation], typed, False, dataset)
        draft.decide(queue.replacing(facts[relation], new))
    draft.decide([(("emp:2", "town", "Bern"), "accepted")])
    assert list(draft.unfit()) == [("emp:2", "town", "town:Bern")]
    draft.decide([(facts["town"], "rejected")])
    database.executescript(draft.patch("sql"))
    row = database.execute("SELECT * FROM emp WHERE id = 2").fetchone()
    assert row == (2, "Bern", "2003-01-01 09:30:00", 2)
