import re
import subprocess
import sys

from tests.launch.jobs import ROOT


def test_the_python_example_predicts_explains_and_proves(tmp_path):
    (code,) = re.findall("```python\n(.*?)```", (ROOT / "README.md").read_text("utf-8"), re.DOTALL)
    (tmp_path / "example.py").write_text(code)
    command = [sys.executable, "example.py"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=600)
    assert done.stdout.splitlines() == [
        "('ada', 'lives_in', 'city3') lives_in(X, Y) :- born_in(X, Y)."
        " (('ada', 'born_in', 'city3'),)",
        "[{'Who': 'ada'}]",
    ], done.stderr
