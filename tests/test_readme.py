import re
import shlex
import shutil

from tests.launch.commands import ROOT, SMALL, SMALL_HORN, printed, run


def blocks(language, page="README.md"):
    return re.findall(f"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.S)


def without_figures(text):
    text = text.replace(" 1 rule\n", " 1 of 1 rules\n")
    return [re.sub(r"[-+]?\b\d[\d.]*", "#", line).split() for line in text.strip().splitlines()]


def test_the_commands_print_what_is_shown_at_a_small_effort(tmp_path, finished_horn):
    examples = re.findall(r"^\$ gridhorn (.*)\n([^$]*)", "".join(blocks("console")), re.M)
    assert len(examples) == 5
    shutil.copytree(finished_horn[0].parent, tmp_path / "runs")  # launch.horn finds its run there.
    for line, shown in examples:
        command, *arguments = shlex.split(line, comments=True)
        smaller = {"grid": [*SMALL, "--candidates=1000"], "horn": SMALL_HORN}.get(command, [])
        output, _ = run(command, *arguments, *smaller, cwd=tmp_path)
        if shown:
            assert without_figures(output) == without_figures(shown)


def test_the_python_example_predicts_explains_and_proves(tmp_path):
    (code,), (shown,) = blocks("python"), blocks("text")
    assert printed(code, tmp_path) == shown


def test_the_notebook_shows_names(tmp_path):
    (code,) = blocks("python", "docs/notebooks.md")
    output = printed(code, tmp_path)
    assert re.search(r"lives_in\(ada, city3\) +(1\.00|0\.9\d) +since born_in\(ada, city3\)", output)
    assert re.search(r"lives_in\(p7, city0\) .* lives_in\(p7, city7\), already known", output)
    assert "lives_in(X, Y) :- born_in(X, Y)." in output
    assert "(bob, lives_in, city5)" in output
    assert (tmp_path / "run/metrics.json").exists()
