import resource
from contextlib import contextmanager

import jax.numpy as jnp
import numpy as np
import pytest

from launch.jobs.job import Job, Reader
from reasoner import InputError, LimitError
from reasoner.hooks import Snapshot
from reasoner.runtime import storage
from reasoner.runtime.team import Team

LIKE = {"weights": jnp.zeros(3)}


def save(job, step):
    job.save("stage", Snapshot(step, {"weights": jnp.full(3, float(step))}, {"n": np.array(step)}))


def damage(folder):
    for path in folder.rglob("*"):
        if path.is_file():
            path.write_bytes(path.read_bytes()[:10])


@contextmanager
def room_for(size):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_a_damaged_checkpoint_gives_way_to_the_one_before(tmp_path, caplog):
    job, folder = Job(tmp_path, Team()), tmp_path / "checkpoints/stage"
    for step in (1, 2, 3):
        save(job, step)
    assert sorted(path.name for path in folder.iterdir()) == ["2", "3", "host-2.npz", "host-3.npz"]
    damage(folder / "3")
    snapshot = job.restore("stage", LIKE)
    assert (snapshot.step, snapshot.state["weights"][0], snapshot.host["n"]) == (2, 2, 2)
    assert "damaged checkpoint" in caplog.text

    save(job, 3)
    assert job.restore("stage", LIKE).step == 3
    damage(folder)
    with pytest.raises(InputError, match="damaged checkpoint"):
        job.restore("stage", LIKE)


def test_a_damaged_part_is_made_again(tmp_path):
    Job(tmp_path, Team()).save_part("count", 0, {"n": np.array(1)})
    assert Job(tmp_path, Team()).load_parts("count", 2) == {0: {"n": 1}}
    damage(tmp_path)
    assert Job(tmp_path, Team()).load_parts("count", 2) == {}


def test_divergence_stops_the_job(tmp_path):
    with pytest.raises(InputError, match="diverged by step 7"):
        Job(tmp_path, Team()).record("pretrain", 7, {"loss": float("nan")})


def test_a_full_disk_loses_no_earlier_checkpoint(tmp_path):
    job, like = Job(tmp_path, Team(), keep_checkpoints=1), {"weights": jnp.zeros(100_000)}
    noise = {"weights": np.random.default_rng(0).random(100_000, np.float32)}
    job.save("stage", Snapshot(1, noise))
    with room_for(100_000), pytest.raises(LimitError, match=r"disk full.*too large"):
        job.save("stage", Snapshot(2, noise))
    np.testing.assert_array_equal(job.restore("stage", like).state["weights"], noise["weights"])

    job.save("stage", Snapshot(2, noise))
    assert {path.name for path in (tmp_path / "checkpoints/stage").iterdir()} == {"2", "host-2.npz"}


def test_a_reader_takes_a_chosen_step_and_no_other_stage(tmp_path):
    job = Job(tmp_path, Team(), keep_checkpoints=3)
    for step in (1, 2, 3):
        save(job, step)
    assert Reader(tmp_path, Team(), {"stage": 1}).restore("stage", LIKE).state["weights"][0] == 1
    assert Reader(tmp_path, Team(), {"other": None}).restore("stage", LIKE) is None


def test_metrics_reach_tensorboard(tmp_path):
    events = pytest.importorskip("tensorboardX.proto.event_pb2")
    with Job(tmp_path, Team()) as job:
        job.record("pretrain", 25, {"loss": 0.5})
    (path,) = (tmp_path / "tensorboard").iterdir()
    data, found = path.read_bytes(), []
    while data:  # A record is its length, a checksum, an event and another checksum.
        end = 12 + int.from_bytes(data[:8], "little")
        event, data = events.Event.FromString(data[12:end]), data[end + 4 :]
        found += [(event.step, value.tag, value.simple_value) for value in event.summary.value]
    assert found == [(25, "pretrain/loss", 0.5)]


def test_a_full_disk_under_tensorboard_is_an_error(tmp_path):
    pytest.importorskip("tensorboardX")
    with (
        Job(tmp_path, Team()) as job,
        room_for(1000),
        pytest.raises(OSError, match=r"large.*board"),
    ):
        job.record("stage" * 100, 1, {"loss": 0.5, "reward": 0.5})  # Only the event repeats it.


@pytest.mark.parametrize("write", [storage.write_json, storage.append_json_line])
def test_a_full_disk_names_the_file(tmp_path, write):
    with room_for(100), pytest.raises(OSError, match="too large") as caught:
        write(tmp_path / "metrics.json", {"text": "x" * 200})
    assert caught.value.filename == str(tmp_path / "metrics.json")
