import signal

import pytest

from reasoner.runtime import storage
from tests.launch.commands import kill_when, run, start


@pytest.mark.slow
def test_a_stopped_table_resumes_and_another_reuses_its_run(tmp_path):
    facts = (f"p{i},{r},city{i % 9}\n" for i in range(60) for r in ("born_in", "lives_in"))
    (tmp_path / "people.csv").write_text("".join(facts))
    arguments = ["--datasets=people.csv", "--seeds=3,", "--effort=quick", "--workdir=out"]
    job = start("reproduce", "--table=grid-alpha", *arguments, cwd=tmp_path)
    kill_when(job, tmp_path, "out/runs/*/checkpoints/parts/corpus-*", signal.SIGTERM)

    output, _ = run("reproduce", "--table=grid-alpha", *arguments, cwd=tmp_path)
    _, log = run("reproduce", "--table=grid-structure", *arguments, cwd=tmp_path)

    (folder,) = tmp_path.glob("out/runs/*")
    metrics = storage.read_json(folder / "metrics.json")
    assert metrics["resumed_from"]
    assert storage.read_json(folder / "config.json")["settings"]["seed"] == 3
    assert f"| people.csv | 0.100 | {metrics['standard']['mrr']:.3f} |" in output
    assert "running" not in log
    assert len(list(tmp_path.glob("out/grid-*.*"))) == 6


def test_the_tables_are_listed():
    assert "horn-ablation       The Horn paper's Table 2" in run("reproduce", "--list")[0]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--table=grid-mian", "grid-main"),
        ("--table=grid-main --seeds=0", "--seeds must be"),
        ("--table=grid-main --seeds=a,b", "--seeds must be"),
        ("--table=grid-main --datasets=demo,nowhere", "not a folder"),
        ("--table=horn-main --datasets=umls", "takes sizes"),
        ("--table=horn-main --datasets=250,5", "too few facts"),
    ],
)
def test_bad_flags_get_one_line_and_start_no_run(tmp_path, arguments, cause):
    _, error = run("reproduce", *arguments.split(), status=2, cwd=tmp_path)
    assert cause in error
    assert (error.count("\n"), list(tmp_path.iterdir())) == (1, [])
