"""The run folders that the releases wrote open, whole."""

import json
import shutil
import stat

import pytest

from reasoner.kg import load_predictor
from reasoner.kg.rules.clauses import to_clause
from reasoner.run import Run
from reasoner.runtime.manifest import find_fault
from tests.launch.commands import contents, run

pytestmark = pytest.mark.slow

FIRST = ["677aca9/full", "677aca9/paper"]
SECOND = ["390a1f5/full", "390a1f5/edited", "390a1f5/one-file"]
GUIDES = ["677aca9/horn", "390a1f5/horn"]
GENERATED = ["--source=generated", "--candidates=100"]
COMMANDS = {
    "677aca9/full": ["grid", "--dataset=demo", "--effort=quick"],
    "677aca9/paper": ["grid", "--dataset=demo", "--effort=quick", "--method=paper"],
    **{name: ["horn", "--size=250", "--effort=quick"] for name in GUIDES},
}


@pytest.fixture
def releases(shared):
    return shared / "releases"


@pytest.fixture
def copy(releases, tmp_path):
    def writable(name):
        folder = shutil.copytree(releases / name, tmp_path / name)
        for path in [folder, *folder.rglob("*")]:
            path.chmod(path.stat().st_mode | stat.S_IWUSR)
        return folder

    return writable


def lines(text):
    return list(map(json.loads, text.splitlines()))


def metrics(folder):
    return json.loads((folder / "metrics.json").read_text())


def vetoes(opened):
    return [to_clause(rule, opened.dataset.vocabulary) for rule in opened.vetoes]


def assert_same_scores(folder, queries, answers):
    """Probabilities were corrected, and with them the order."""
    flags = [f"--queries={queries}", "--top_k=200", "--reasons=1", "--format=jsonl"]
    output, errors = run("predict", f"--workdir={folder}", *flags)
    assert "warning" not in errors
    for query, old in zip(lines(output), lines(answers.read_text()), strict=True):
        assert query["query"] == old["query"]
        now = {answer["entity"]: answer for answer in query["answers"]}
        for before in old["answers"]:
            answer = now[before["entity"]]
            assert answer.keys() >= before.keys()
            assert answer["score"] == pytest.approx(before["score"], abs=1e-5)
            assert answer.get("label") == before.get("label")
    return lines(output)


@pytest.mark.parametrize("name", [*FIRST, *SECOND])
def test_predictions_keep_their_scores(releases, copy, name):
    queries = "one-file.queries.tsv" if name.endswith("one-file") else "queries.tsv"
    answers = releases / f"{name}.answers.jsonl"
    assert_same_scores(copy(name), answers.with_name(queries), answers)


def test_the_probabilities_of_a_stored_run_on_one_file_are_corrected(copy):
    predictor = load_predictor(copy("390a1f5/one-file"))
    assert predictor.check(("p1", "lives_in", "c3")).probability < 0.1
    assert min(each.probability for each in predictor.missing(10)) > 0.9


@pytest.mark.parametrize("name", SECOND)
def test_an_edit_keeps_heads_vetoes_and_labels(copy, name):
    old = Run.open(folder := copy(name))
    head, relation, _ = old.dataset.vocabulary.decode(old.dataset.train)[0]
    (facts := folder.with_name("more.tsv")).write_text(f"newcomer\t{relation}\t{head}\n")
    run("rules", f"--workdir={folder}", f"--facts={facts}", f"--output={facts.with_name('new')}")
    new = Run.open(facts.with_name("new"))
    assert (new.heads, vetoes(new), new.labels.table) == (old.heads, vetoes(old), old.labels.table)
    before, after = old.metrics["standard"], new.metrics["standard"]
    assert after["queries"] == before["queries"]
    assert after["mrr"] == pytest.approx(before["mrr"], abs=0.02)


@pytest.mark.parametrize("name", [*FIRST, *SECOND])
def test_evaluation_gives_the_stored_figures(copy, name):
    folder = copy(name)
    output, _ = run("grid", "--mode=eval", f"--workdir={folder}", "--format=jsonl", "--workers=1")
    found, stored = json.loads(output), metrics(folder)
    assert found.keys() >= stored.keys() - {"format_version"}
    for key in ("standard", "tail", "paper", "rules"):
        assert found[key] == pytest.approx(stored[key])


@pytest.mark.parametrize(
    ("name", "flags", "stage"),
    [
        ("677aca9/full", GENERATED, "tune-2"),
        ("390a1f5/full", GENERATED, "tune-2"),
        ("677aca9/paper", [], "reinforce"),
    ],
)
def test_a_checkpoint_regenerates_rules(copy, name, flags, stage):
    flags = [*flags, "--regenerate", "--samples=3000", "--format=jsonl"]
    found = json.loads(run("grid", "--mode=eval", f"--workdir={copy(name)}", *flags)[0])
    assert found["resumed_from"]["stage"] == stage
    assert found["tail"]["mrr"] > 0.5


@pytest.mark.parametrize("name", FIRST)
def test_a_rulebook_is_built_by_refitting(copy, name):
    folder = copy(name)
    before, new = contents(folder), folder.with_name("new")
    printed, log = run("rules", f"--workdir={folder}", "--relation=citizen_of", "--top_k=1")
    assert "--output=NEW stores it" in log
    assert "citizen_of(X, Y) :- born_in(X, A), city_in(A, Y)." in printed
    run("rules", f"--workdir={folder}", f"--output={new}")
    assert metrics(new)["standard"] == pytest.approx(metrics(folder)["standard"])
    assert metrics(new)["rulebook"]["standard"]["mrr"] > metrics(folder)["standard"]["mrr"] - 0.05
    assert contents(folder) == before


@pytest.mark.parametrize("name", GUIDES)
def test_the_guide_proves_with_the_stored_nodes(copy, name):
    folder = copy(name)
    flags = ["--kb=program.pl", "--guide=.", "--queries=test_queries.txt", "--format=jsonl"]
    output, errors = run("prove", *flags, cwd=folder)
    nodes = [line["nodes"] for line in lines(output)]
    assert nodes == metrics(folder)["strategies"]["guided"]["nodes"]
    assert "guide.npz" not in errors


@pytest.mark.parametrize("name", GUIDES)
def test_the_guides_checkpoints_are_evaluated(copy, name):
    folder = copy(name)
    flags = ["--stage=scorer", "--max_nodes=200", "--format=jsonl"]
    found = json.loads(run("horn", "--mode=eval", f"--workdir={folder}", *flags)[0])
    assert found["tv_distance"] == pytest.approx(metrics(folder)["tv_distance"], abs=1e-3)
    assert found["resumed_from"] == {"stage": "scorer", "step": 1500}


def test_the_stopped_run_resumes_and_loses_nothing(releases, copy):
    folder = copy("677aca9/stopped")
    kept = contents(folder / "checkpoints/pretrain")
    kept |= {folder / name: (folder / name).read_bytes() for name in ("config.json", "graph.npz")}
    curves = (folder / "training.jsonl").read_text()

    _, log = run(*COMMANDS["677aca9/full"], f"--workdir={folder}")

    assert "pretrain: restored step 105" in log
    assert "corpus: another release stored 15 of its tasks, which are done again" in log
    assert kept.items() <= contents(folder).items()
    assert (folder / "training.jsonl").read_text().startswith(curves)
    assert (
        metrics(folder)["standard"]["mrr"]
        > metrics(releases / "677aca9/full")["standard"]["mrr"] - 0.03
    )


@pytest.mark.parametrize("name", COMMANDS)
def test_a_finished_runs_command_is_repeated_without_a_rewrite(copy, name):
    folder = copy(name)
    before = contents(folder)
    output, _ = run(*COMMANDS[name], f"--workdir={folder}", "--format=jsonl")
    assert json.loads(output) | {"format_version": 0} == metrics(folder) | {"format_version": 0}
    assert contents(folder) == before


def test_lost_parts_are_noticed_without_a_manifest(copy):
    folder, query = copy("677aca9/full"), "--query=attends(leo_larch, X)"
    for name, warning in [("rules.jsonl", "9 of 1,812 lines"), ("rules.priors.jsonl", "9 of 15")]:
        whole = (folder / name).read_bytes()
        (folder / name).write_bytes(b"".join(whole.splitlines(keepends=True)[:9]))
        assert f"it has {warning}" in run("predict", f"--workdir={folder}", query)[1]
        (folder / name).write_bytes(whole[:-9])
        assert find_fault(folder / name).lost
        (folder / name).write_bytes(whole)
    (folder / "rules.priors.jsonl").unlink()
    assert "priors.jsonl: is missing" in run("predict", f"--workdir={folder}", query, status=2)[1]
