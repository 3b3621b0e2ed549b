import re
import shlex
import shutil

import pytest

from tests.launch.commands import ROOT, SMALL, SMALL_HORN, printed, run


def blocks(language, page="README.md"):
    return re.findall(f"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.S)


def without_figures(text):
    return [re.sub(r"[-+]?\b\d[\d.]*", "#", line).split() for line in text.strip().splitlines()]


def test_the_commands_print_what_is_shown_at_a_small_effort(tmp_path, finished_horn):
    examples = re.findall(r"^\$ python -m launch\.(.*)\n([^$]*)", "".join(blocks("console")), re.M)
    assert len(examples) == 5
    shutil.copytree(finished_horn[0].parent, tmp_path / "runs")  # launch.horn finds its run there.
    for line, shown in examples:
        command, *arguments = shlex.split(line, comments=True)
        smaller = {"grid": [*SMALL, "--candidates=1000"], "horn": SMALL_HORN}.get(command, [])
        output, _ = run(command, *arguments, *smaller, cwd=tmp_path)
        if shown:
            assert without_figures(output) == without_figures(shown)


def test_the_python_example_predicts_explains_and_proves(tmp_path):
    (code,) = blocks("python")
    assert printed(code, tmp_path).splitlines() == [
        "('ada', 'lives_in', 'city3') 1.0 lives_in(X, Y) :- born_in(X, Y).",
        "[{'Who': 'ada'}]",
    ]


def test_the_notebook_shows_names(tmp_path):
    pytest.importorskip("pandas")
    (code,) = blocks("python", "docs/notebooks.md")
    output = printed("import pandas\npandas.options.display.width = 200\n" + code, tmp_path)
    assert re.search(r"lives_in\(X, Y\) :- born_in\(X, Y\)\. +mine", output)
    assert len(re.findall(r"\(ada, lives_in, city3\) +0\.[6-9]", output)) == 2
    assert "the graph has no entity 'bob'" in output
    assert "(p7, lives_in, city0)" in output
