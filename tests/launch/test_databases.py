import json

import pytest

from tests.databases import postgres_database
from tests.launch.commands import contents, run

STAFF = """
    CREATE TABLE teams (id INTEGER PRIMARY KEY, town TEXT);
    CREATE TABLE staff (id INTEGER PRIMARY KEY, team_id INTEGER REFERENCES teams, town TEXT);
    INSERT INTO teams SELECT n, 't' || n % 10 FROM generate_series(0, 19) n;
    INSERT INTO staff SELECT n, n % 20, 't' || nullif(n, 7) % 10 FROM generate_series(1, 150) n;
"""


def test_from_a_url_to_rules_and_back_without_its_password(postgres, tmp_path):
    url = postgres_database(postgres, "staff", STAFF)
    flags = f"--dataset={url}", "--source=walks", "--effort=quick", "--workers=1"
    shown = [*run("grid", flags[0], *flags, cwd=tmp_path)]
    folder = tmp_path / "runs/staff-full-quick-0"
    assert json.loads((folder / "config.json").read_text())["dataset"] == "staff"
    shown += run("grid", *flags, f"--schema={folder}/schema.toml", cwd=tmp_path)
    shown += run("predict", f"--workdir={folder}", f"--graph={url}", "--missing=1")
    assert "staff_town('staff:7', t7)" in shown[-2]
    shown += run("predict", f"--workdir={folder}", f"--check={url}", status=2)
    shown += run("grid", url, status=2)
    script, _ = run("predict", f"--workdir={folder}", "--rulebook", "--export=sql")
    rule = "staff_town(X, Y) :- team(X, A), teams_town(A, Y)."
    (query,) = (each for each in script.split("\n\n") if rule in each)
    with pytest.importorskip("psycopg").connect(url) as connection:
        assert connection.execute(query).fetchall() == [("staff:7", "town:t7")]
    assert "s3cret" not in "".join([*shown, script])
    assert not any(b"s3cret" in data for data in contents(tmp_path).values())
