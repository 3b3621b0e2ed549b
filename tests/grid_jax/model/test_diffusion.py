import jax
import jax.numpy as jnp
import numpy as np
import pytest

from grid_jax.model import diffusion

STEPS = 4


@pytest.fixture(params=["uniform", "marginal"])
def make(request):
    if request.param == "uniform":
        return lambda size: diffusion.uniform_process(STEPS, size)
    return lambda size: diffusion.marginal_process(
        STEPS, np.r_[0.7, [0.3 / (size - 1)] * (size - 1)]
    )


def explicit(process):
    """Q_t and their running products, as K x K matrices (Eq. 9 and 10)."""
    keep, size = np.asarray(process.keep, float), len(process.noise)
    betas = 1 - keep[1:] / keep[:-1]
    steps = [np.eye(size)] + [(1 - b) * np.eye(size) + b * np.asarray(process.noise) for b in betas]
    products = [np.linalg.multi_dot([np.eye(size), *steps[: t + 1]]) for t in range(len(steps))]
    return steps, products


def frequencies(values, size):
    return np.bincount(np.ravel(values), minlength=size) / np.size(values)


@pytest.mark.parametrize("t", range(1, STEPS + 1))
def test_the_posterior_matches_explicit_matrices(make, t):
    process = make(5)
    steps, products = explicit(process)
    clean = np.random.default_rng(t).dirichlet(np.ones(5), 5)
    expected = [
        sum(
            clean[now, a] * steps[t][:, now] * products[t - 1][a] / products[t][a, now]
            for a in range(5)
        )
        for now in range(5)
    ]
    found = diffusion.posterior(process, clean[None], jnp.arange(5)[None], jnp.array([t]))
    np.testing.assert_allclose(found[0], expected, atol=1e-6)


@pytest.mark.parametrize("t", [1, 2, STEPS])
def test_corruption_and_evidence_match_explicit_matrices(make, t):
    process = make(5)
    transition = explicit(process)[1][t]
    cells, time = jnp.full((1, 50_000), 2), jnp.array([t])
    noisy = diffusion.corrupt(process, jax.random.key(0), cells, time)
    np.testing.assert_allclose(frequencies(noisy, 5), transition[2], atol=0.01)
    logits = diffusion.with_evidence(process, jnp.zeros((1, 1, 5)), cells[:, :1], time)
    likelihood = transition[:, 2]
    np.testing.assert_allclose(
        jax.nn.softmax(logits)[0, 0], likelihood / likelihood.sum(), atol=1e-6
    )


@pytest.mark.parametrize("size", [3, 70])
def test_sampling_follows_the_policy_and_ends_in_the_data(make, size):
    process = make(size)
    data = np.random.default_rng(0).dirichlet(np.full(size, 0.3))

    def network(cells, t):
        return jnp.broadcast_to(jnp.log(data), (*cells.shape, size))

    path = np.asarray(diffusion.sample(process, network, jax.random.key(0), (10, 10_000)))
    np.testing.assert_allclose(frequencies(path[-1], size), data, atol=0.01)
    common = int(data.argmax())
    policy = diffusion.reverse_step(process, network, jnp.array([[common]]), jnp.array([2]))
    taken = path[STEPS - 1][path[STEPS - 2] == common]
    np.testing.assert_allclose(frequencies(taken, size), policy[0, 0], atol=0.015)
