"""The run folders that release 677aca9 wrote open, whole."""

import json
import shutil
import stat

import pytest

from reasoner.runtime.run_record import find_fault
from tests.launch.commands import contents, run

COMMANDS = {
    "full": ["grid", "--dataset=demo", "--effort=quick"],
    "paper": ["grid", "--dataset=demo", "--effort=quick", "--method=paper"],
    "horn": ["horn", "--size=250", "--effort=quick"],
}


@pytest.fixture
def release(shared):
    return shared / "releases/677aca9"


@pytest.fixture
def copy(release, tmp_path):
    def writable(name):
        folder = shutil.copytree(release / name, tmp_path / name)
        for path in [folder, *folder.rglob("*")]:
            path.chmod(path.stat().st_mode | stat.S_IWUSR)
        return folder

    return writable


def lines(text):
    return list(map(json.loads, text.splitlines()))


def metrics(folder):
    return json.loads((folder / "metrics.json").read_text())


@pytest.mark.parametrize("name", ["full", "paper"])
def test_predictions_keep_their_scores(release, copy, name):
    flags = [f"--queries={release / 'queries.tsv'}", "--top_k=5", "--format=jsonl"]
    output, errors = run("predict", f"--workdir={copy(name)}", *flags)
    expected = lines((release / f"{name}.answers.jsonl").read_text())
    assert errors == ""
    for query, old in zip(lines(output), expected, strict=True):
        assert query["query"] == old["query"]
        for answer, before in zip(query["answers"], old["answers"], strict=True):
            assert answer.keys() >= before.keys()
            assert answer["entity"] == before["entity"]
            for key in ("score", "probability"):
                assert answer[key] == pytest.approx(before[key], abs=1e-5)


@pytest.mark.parametrize("name", ["full", "paper"])
def test_evaluation_gives_the_stored_figures(copy, name):
    folder = copy(name)
    output, _ = run("grid", "--mode=eval", f"--workdir={folder}", "--format=jsonl", "--workers=1")
    found, stored = json.loads(output), metrics(folder)
    assert found.keys() >= stored.keys() - {"format_version"}
    for key in ("standard", "tail", "paper", "rules"):
        assert found[key] == pytest.approx(stored[key])


@pytest.mark.parametrize(
    ("name", "flags", "stage"),
    [("full", ["--source=generated", "--candidates=100"], "tune-2"), ("paper", [], "reinforce")],
)
def test_a_checkpoint_regenerates_rules(copy, name, flags, stage):
    flags = [*flags, "--regenerate", "--samples=3000", "--format=jsonl"]
    found = json.loads(run("grid", "--mode=eval", f"--workdir={copy(name)}", *flags)[0])
    assert found["resumed_from"]["stage"] == stage
    assert found["tail"]["mrr"] > 0.5


@pytest.mark.parametrize("name", ["full", "paper"])
def test_a_rulebook_is_built_by_refitting(copy, name):
    folder = copy(name)
    before, new = contents(folder), folder.with_name("new")
    error = run("predict", f"--workdir={folder}", "--rulebook", "--missing=1", status=2)[1]
    assert "launch.rules --output" in error
    printed = run("rules", f"--workdir={folder}", "--relation=citizen_of", "--top_k=1")[0]
    assert "citizen_of(X, Y) :- born_in(X, A), city_in(A, Y)." in printed
    run("rules", f"--workdir={folder}", f"--output={new}")
    assert metrics(new)["standard"] == pytest.approx(metrics(folder)["standard"])
    assert metrics(new)["rulebook"]["standard"]["mrr"] > metrics(folder)["standard"]["mrr"] - 0.05
    assert contents(folder) == before


def test_the_guide_proves_with_the_stored_nodes(copy):
    folder = copy("horn")
    flags = ["--kb=program.pl", "--guide=.", "--queries=test_queries.txt", "--format=jsonl"]
    output, errors = run("prove", *flags, cwd=folder)
    nodes = [line["nodes"] for line in lines(output)]
    assert nodes == metrics(folder)["strategies"]["guided"]["nodes"]
    assert "guide.npz" not in errors


def test_the_guides_checkpoints_are_evaluated(copy):
    folder = copy("horn")
    flags = ["--stage=scorer", "--max_nodes=200", "--format=jsonl"]
    found = json.loads(run("horn", "--mode=eval", f"--workdir={folder}", *flags)[0])
    assert found["tv_distance"] == pytest.approx(metrics(folder)["tv_distance"], abs=1e-3)
    assert found["resumed_from"] == {"stage": "scorer", "step": 1500}


def test_the_stopped_run_resumes_and_loses_nothing(release, copy):
    folder = copy("stopped")
    kept = contents(folder / "checkpoints/pretrain")
    kept |= {folder / name: (folder / name).read_bytes() for name in ("config.json", "graph.npz")}
    curves = (folder / "training.jsonl").read_text()

    _, log = run(*COMMANDS["full"], f"--workdir={folder}")

    assert "pretrain: restored step 105" in log
    assert "corpus: another release stored 15 of its tasks, which are done again" in log
    assert kept.items() <= contents(folder).items()
    assert (folder / "training.jsonl").read_text().startswith(curves)
    assert metrics(folder)["standard"]["mrr"] > metrics(release / "full")["standard"]["mrr"] - 0.03


@pytest.mark.parametrize("name", COMMANDS)
def test_a_finished_runs_command_is_repeated_without_a_rewrite(copy, name):
    folder = copy(name)
    before = contents(folder)
    output, _ = run(*COMMANDS[name], f"--workdir={folder}", "--format=jsonl")
    assert json.loads(output) | {"format_version": 1} == metrics(folder)
    assert contents(folder) == before


def test_lost_parts_are_noticed_without_a_manifest(copy):
    folder, query = copy("full"), "--query=attends(leo_larch, X)"
    for name, warning in [("rules.jsonl", "9 of 1,812 lines"), ("rules.priors.jsonl", "9 of 15")]:
        whole = (folder / name).read_bytes()
        (folder / name).write_bytes(b"".join(whole.splitlines(keepends=True)[:9]))
        warning = f"is cut short or damaged: it has {warning}"
        assert warning in run("predict", f"--workdir={folder}", query)[1]
        (folder / name).write_bytes(whole.partition(b"\n")[2])
        assert find_fault(folder / name).lost == (name != "rules.jsonl")
        (folder / name).write_bytes(whole)
    (folder / "rules.priors.jsonl").unlink()
    assert "priors.jsonl: is missing" in run("predict", f"--workdir={folder}", query, status=2)[1]
