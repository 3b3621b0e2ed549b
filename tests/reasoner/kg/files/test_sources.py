import hashlib
import io
import sys
import tarfile
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from unittest import mock

import pytest

from reasoner import InputError
from reasoner.kg import load_dataset
from reasoner.kg.files.benchmarks import BENCHMARKS, SPLIT_FILES, Benchmark


@pytest.fixture
def publish(tmp_path, monkeypatch):
    """Serves three splits and their archive on loopback, and registers some as `toy`."""
    site = tmp_path / "site"
    site.mkdir()
    with tarfile.open(site / "toy.tar.gz", "w:gz") as archive:
        for name in SPLIT_FILES:
            (site / name).write_text(f"a\tr\t{name}\n")
            archive.add(site / name, f"./{name}")
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=site))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("pooch.core.time", mock.Mock())  # It would pause before each retry.

    def register(names, **wrong):
        sums = {name: hashlib.sha256((site / name).read_bytes()).hexdigest() for name in names}
        url = f"http://127.0.0.1:{server.server_port}/"
        monkeypatch.setitem(BENCHMARKS, "toy", Benchmark(url, sums | wrong))
        return server

    yield register
    server.shutdown()
    server.server_close()


@pytest.mark.parametrize("names", [SPLIT_FILES, ["toy.tar.gz"]])
def test_a_set_is_downloaded_once(publish, tmp_path, names):
    server = publish(names)
    dataset = load_dataset("TOY", tmp_path / "data")
    assert dataset.vocabulary.decode(dataset.test) == [("a", "r", "test.txt")]
    server.shutdown()
    server.server_close()
    assert load_dataset("toy", tmp_path / "data").checksum == dataset.checksum


def test_a_terminal_gets_a_progress_bar(publish, tmp_path, monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    publish(["toy.tar.gz"])
    monkeypatch.setattr(sys, "stderr", Terminal())
    load_dataset("toy", tmp_path / "data")
    assert "100%|" in sys.stderr.getvalue()


def test_a_wrong_checksum_leaves_no_file(publish, tmp_path):
    publish(SPLIT_FILES, **{"test.txt": "0" * 64})
    with pytest.raises(InputError, match="wrong checksum"):
        load_dataset("toy", tmp_path / "data")
    assert not (tmp_path / "data").exists()


def test_a_busy_server_is_tried_again_and_its_status_is_reported(publish, tmp_path, monkeypatch):
    def refuse_or_serve(handler):
        return handler.send_error(refusals.pop()) if refusals else serve(handler)

    serve, refusals = SimpleHTTPRequestHandler.do_GET, [503] * 5
    monkeypatch.setattr(SimpleHTTPRequestHandler, "do_GET", refuse_or_serve)
    publish(["toy.tar.gz"])
    with pytest.raises(InputError, match="HTTP 503 Service Unavailable"):
        load_dataset("toy", tmp_path / "data")
    assert len(refusals) == 2
    assert len(load_dataset("toy", tmp_path / "data").train) == 1


def test_offline_the_error_says_which_files_go_where(publish, tmp_path):
    server = publish(["toy.tar.gz"])
    server.shutdown()
    server.server_close()
    with pytest.raises(
        InputError, match=r"data/toy: .*put train.txt, valid.txt, test.txt .*tar.gz"
    ):
        load_dataset("toy", tmp_path / "data")


def test_a_folder_needs_only_training_facts(tmp_path, monkeypatch):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/train.txt").write_text("a\tr\tb\n")
    (tmp_path / "mine/facts.txt").write_text("b\tr\tc\n")
    monkeypatch.setenv("GRIDHORN_DATA", str(tmp_path))
    assert len(load_dataset(tmp_path / "mine").train) == len(load_dataset("mine").train) == 2
    with pytest.raises(InputError, match=r"yours: not a folder.*umls"):
        load_dataset("yours")


def test_nothing_of_a_users_folder_is_passed_over_silently(publish, tmp_path, monkeypatch, caplog):
    publish(SPLIT_FILES)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "toy").mkdir()
    for name in ("train.txt", "dev.txt"):
        (tmp_path / "toy" / name).write_text("a\tr\tb\n")
    with pytest.raises(InputError, match=r"write \./toy"):
        load_dataset("toy", tmp_path / "data")
    load_dataset("./toy")
    assert "dev.txt is not read" in caplog.text


@pytest.mark.parametrize(
    ("name", "sizes"),
    [
        ("family", (23_483, 2038, 2835, 3007, 12)),
        ("kinship", (8544, 1068, 1074, 104, 25)),
        ("yago3-10-quarter", (269_760, 5000, 5000, 106_195, 37)),
    ],
)
@pytest.mark.slow
def test_real_sets_have_their_published_sizes(shared, name, sizes):
    assert (shared / "datasets" / name / "train.txt").exists()
    dataset = load_dataset(name, shared / "datasets")
    names = dataset.vocabulary
    parts = (dataset.train, dataset.valid, dataset.test, names.entities, names.relations)
    assert tuple(map(len, parts)) == sizes
