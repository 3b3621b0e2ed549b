import os
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from grid_jax import learn
from reasoner import InputError, LimitError
from reasoner.kg import Dataset, load_dataset
from reasoner.runtime import memory, text
from reasoner.runtime.sharing import Shared
from reasoner.runtime.workers import Workers


@pytest.fixture
def grant(monkeypatch):
    def set_to(name, value):
        monkeypatch.setenv(name, value)
        memory._least.cache_clear()

    yield set_to
    memory._least.cache_clear()


def test_the_least_grant_holds_and_caches_follow_it(grant):
    grant("SLURM_MEM_PER_NODE", "200")
    assert memory.granted() == 200 * 2**20
    grant("GRIDHORN_MEMORY", "0.08")
    assert (memory.granted(), memory.for_a_cache()) == (8 * 10**7, 10**7)


@pytest.mark.parametrize("given", ["8G", "8,5", "0", "-1", "nan"])
def test_a_grant_is_a_positive_number_of_gigabytes(grant, given):
    grant("GRIDHORN_MEMORY", given)
    with pytest.raises(InputError, match="must be gigabytes"):
        memory.granted()


def test_what_is_said_to_fit_does(grant):
    grant("GRIDHORN_MEMORY", "1.5")
    said = r"about 1\.6 GB of memory, and GRIDHORN_MEMORY gives 1\.5 GB, in which about 1,600,000"
    with pytest.raises(LimitError, match=said):
        memory.check_fits("it", 10**9, 300, 1_700_000, "facts")
    memory.check_fits("it", 10**9, 300, 1_600_000, "facts")


def test_too_many_facts_and_too_long_a_text_are_refused(grant, tmp_path):
    grant("GRIDHORN_MEMORY", "0.300023")
    with pytest.raises(LimitError, match="about 51 facts would fit"):
        learn(Dataset.from_triples([(f"a{n}", "r", "b") for n in range(100)]))
    (path := tmp_path / "facts.tsv").touch()
    os.truncate(path, 3 * 10**8)
    with pytest.raises(LimitError, match=r"300 MB of text needs about 1\.2 GB .* 75 MB would fit"):
        text.read_text(path, weight=text.AS_COLUMNS)


def test_a_database_is_read_only_as_far_as_it_fits(grant, tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "large.sqlite")) as database, database:
        database.execute("CREATE TABLE person(id, boss)")
        database.executemany("INSERT INTO person VALUES (?, ?)", [(n, n // 2) for n in range(500)])
    grant("GRIDHORN_MEMORY", "0.000045")
    with pytest.raises(LimitError, match=r"reading 102 of its cells .* 100 cells would fit"):
        load_dataset(path)


def test_without_memory_for_workers_none_is_started(grant):
    grant("GRIDHORN_MEMORY", "0.6")
    with Workers(None, 8) as workers:
        assert workers.run_stage("", lambda *_: os.getpid(), [0, 1], [1, 1]) == [os.getpid()] * 2


def test_a_large_array_is_mapped_and_not_copied():
    shared = Shared.of({"large": np.arange(10**5), "small": np.arange(3)})
    found = shared.load()
    assert (found["large"].sum(), found["small"].tolist()) == (4999950000, [0, 1, 2])
    with Path(shared.path).open("r+b") as file:
        file.write(np.array([7]).tobytes())
    assert found["large"][0] == 7
    shared.remove()
    assert not Path(shared.path).exists()


def test_the_processes_of_a_host_divide_its_memory(grant):
    grant("GRIDHORN_MEMORY", "2")
    memory.divide_among(4)
    assert memory.granted() == 5e8
