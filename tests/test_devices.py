import os
import subprocess
import sys
from dataclasses import replace

import jax
import numpy as np

import horn_jax
from grid_jax import Config
from grid_jax.model.network import create_model
from horn_jax import embedding
from tests.launch.commands import ROOT


def test_four_devices_share_an_uneven_batch_and_get_the_losses_and_gradients_of_one(tmp_path):
    jobs = [
        subprocess.Popen(
            [sys.executable, "-m", "tests.on_devices", "202", tmp_path / f"{devices}.npz"],
            cwd=ROOT,
            env=os.environ | {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": str(devices)},
        )
        for devices in (1, 4)
    ]
    assert [job.wait() for job in jobs] == [0, 0]
    one, four = (dict(np.load(tmp_path / f"{devices}.npz")) for devices in (1, 4))
    for name in ("pretraining", "generation", "reinforce", "network", "triplets"):
        np.testing.assert_allclose(four[name], one[name], rtol=1e-3, atol=1e-6, err_msg=name)
        assert four[f"{name} flops"] < 0.4 * one[f"{name} flops"], name


TINY = Config(max_variables=3, width=8, layers=1, kind_width=4, diffusion_steps=2, noise="marginal")


def test_the_denoiser_computes_in_bfloat16_and_gives_float32_logits():
    config = TINY
    inputs = np.array([[0, 1, 2, 0, 0, 1]]), np.ones(1, np.float32), np.zeros(1, int)
    exact, params = create_model(config, np.ones(1))
    rough, _ = create_model(replace(config, precision="bfloat16"), np.ones(1))
    expected, logits = (jax.jit(model.apply)(params, *inputs)[0] for model in (exact, rough))
    assert logits.dtype == np.float32
    assert 0 < abs(logits - expected).max() < 0.1
    equations = jax.make_jaxpr(rough.apply)(params, *inputs).eqns
    products = [e.outvars[0].aval.dtype for e in equations if e.primitive.name == "dot_general"]
    assert products.count(np.float32) <= config.layers < len(products)  # Attention's weights.


def test_the_encoder_computes_in_bfloat16_and_gives_float32_losses():
    state = embedding.init(20, horn_jax.Config())
    triplets = np.random.default_rng(0).integers(20, size=(8, 3, 3))
    exact, rough = (
        embedding.triplet_losses(state.params, state.table[triplets], triplets, config)
        for config in (horn_jax.Config(), horn_jax.Config(precision="bfloat16"))
    )
    assert rough.dtype == np.float32
    np.testing.assert_allclose(rough, exact, atol=0.02)
    assert (rough != exact).any()


def test_float32_is_asked_for_in_full_since_accelerators_would_round_it():
    model, params = create_model(TINY, np.ones(1))
    inputs = np.array([[0, 1, 2, 0, 0, 1]]), np.ones(1, np.float32), np.zeros(1, int)
    state, triplets = embedding.init(20, settings := horn_jax.Config()), np.ones((2, 3, 3), int)
    losses = [
        (lambda p: model.apply(p, *inputs)[0].sum(), params),
        (
            lambda p: embedding.triplet_losses(p, state.table[triplets], triplets, settings).sum(),
            state.params,
        ),
    ]
    for loss, at in losses:
        lines = jax.jit(jax.grad(loss)).lower(at).as_text().splitlines()
        products = [line for line in lines if "dot_general" in line]
        assert products
        assert all("HIGHEST" in line for line in products)
