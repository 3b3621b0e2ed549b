import re
import shlex
import shutil
import subprocess
import sys

from tests.launch.commands import ROOT, SMALL, SMALL_HORN, run


def blocks(language):
    return re.findall(f"```{language}\n(.*?)```", (ROOT / "README.md").read_text("utf-8"), re.S)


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
    (tmp_path / "example.py").write_text(code)
    command = [sys.executable, "example.py"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=600)
    assert done.stdout.splitlines() == [
        "('ada', 'lives_in', 'city3') lives_in(X, Y) :- born_in(X, Y)."
        " (('ada', 'born_in', 'city3'),)",
        "[{'Who': 'ada'}]",
    ], done.stderr
