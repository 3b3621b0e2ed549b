"""A run with a few errors and gaps, its page's server, and a browser."""

import shutil
import subprocess

import pytest
from playwright.sync_api import sync_playwright

from tests.conftest import once
from tests.launch.commands import MARKUP, run, start_afresh
from tests.reasoner.kg.constraints import geography as g


@pytest.fixture
def workdir(tmp_path):
    def learn(home):
        links, values = g.spoiled()
        lacking = [(f"city/{n}", "in_country", f"country/{n % 30}") for n in (200, 201)]
        rows = ("\t".join(fact) for fact in (*links, *values) if fact not in lacking)
        (home / "facts.tsv").write_text("\n".join(rows))
        labels = {"city/100": f"Bad {MARKUP}", "country/10": "Tenland", "city/200": "O'Town"}
        (home / "labels.tsv").write_text("".join(f"{n}\t{own}\n" for n, own in labels.items()))
        flags = "--dataset=facts.tsv --labels=labels.tsv --source=walks --effort=quick --workers=1"
        run("grid", *flags.split(), "--workdir=run", cwd=home)

    return shutil.copytree(once("geography", learn)[0] / "run", tmp_path / "run")


@pytest.fixture
def serve(workdir):
    """Starts a server, and returns its process and its address."""
    started = []

    def start(folder=workdir):
        started.append(server := start_afresh("review", f"--workdir={folder}", "--port=0"))
        address = server.stdout.readline().strip()
        assert address.startswith("http://127.0.0.1:"), server.communicate()
        return server, address

    yield start
    for server in started:
        server.terminate()
        try:
            assert "Traceback" not in server.communicate(timeout=30)[1]
        except subprocess.TimeoutExpired:
            server.kill()
            raise


@pytest.fixture
def page():
    """A fault in a script, or a breach of the page's own policy, fails the test."""
    if not (path := shutil.which("chromium")):
        pytest.skip("needs Chromium")
    flags = [
        "--disable-background-networking",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ]
    with (
        sync_playwright() as driver,
        driver.chromium.launch(executable_path=path, args=flags) as own,
    ):
        faults, context = [], own.new_context()
        context.on("weberror", lambda fault: faults.append(fault.error))
        context.on("console", lambda said: "Security Policy" in said.text and faults.append(said))
        context.set_default_timeout(60_000)
        yield context.new_page()
    assert not faults
