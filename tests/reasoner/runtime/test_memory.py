import os
from pathlib import Path

import numpy as np
import pytest

from grid_jax import learn, learning
from reasoner import LimitError
from reasoner.kg import Dataset
from reasoner.runtime import memory, text
from reasoner.runtime.sharing import Shared
from reasoner.runtime.workers import Workers


@pytest.fixture
def grant(monkeypatch):
    def set_to(name, value):
        monkeypatch.setenv(name, value)
        memory.granted.cache_clear()

    yield set_to
    memory.granted.cache_clear()


def test_the_least_grant_holds_and_caches_follow_it(grant):
    grant("SLURM_MEM_PER_NODE", "200")
    assert memory.granted() == 200 * 2**20
    grant("GRIDHORN_MEMORY", "0.08")
    assert (memory.granted(), memory.for_a_cache()) == (8 * 10**7, 10**7)


def test_what_cannot_fit_is_refused_with_what_would(grant, monkeypatch, tmp_path):
    grant("GRIDHORN_MEMORY", "1.000015")
    monkeypatch.setattr(learning, "_MANY_FACTS", 10)
    with pytest.raises(LimitError, match="about 50 facts would fit"):
        learn(Dataset.from_triples([(f"a{n}", "r", "b") for n in range(100)]))
    (path := tmp_path / "facts.tsv").touch()
    os.truncate(path, 3 * 10**8)
    with pytest.raises(LimitError, match=r"needs about 1\.2 GB .* about 250 MB of it would fit"):
        text.read_text(path, weight=text.AS_COLUMNS)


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
