import jax.numpy as jnp
import numpy as np
import pytest

from launch.job import Job
from reasoner import InputError
from reasoner.hooks import Snapshot

LIKE = {"weights": jnp.zeros(3)}


def save(job, step):
    job.save("stage", Snapshot(step, {"weights": jnp.full(3, float(step))}, {"n": np.array(step)}))


def damage(folder):
    for path in folder.rglob("*"):
        if path.is_file():
            path.write_bytes(path.read_bytes()[:10])


def test_a_damaged_checkpoint_gives_way_to_the_one_before(tmp_path, caplog):
    job, folder = Job(tmp_path, 60), tmp_path / "checkpoints/stage"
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
    Job(tmp_path, 60).save_part("count", 0, {"n": np.array(1)})
    assert Job(tmp_path, 60).load_part("count", 0) == {"n": 1}
    damage(tmp_path)
    assert Job(tmp_path, 60).load_part("count", 0) is None


def test_divergence_stops_the_job(tmp_path):
    with pytest.raises(InputError, match="diverged by step 7"):
        Job(tmp_path, 60).record("pretrain", 7, {"loss": float("nan")})
