"""Who is let in, and what the draft's file withstands."""

import errno
import json
from http.client import HTTPConnection
from urllib.parse import urlencode, urlsplit

import pytest

from launch.review import session
from launch.review.app import make_app
from reasoner.errors import InputError
from reasoner.run import Run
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
