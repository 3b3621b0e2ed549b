"""One step of each kind of training, on the devices that JAX sees. Saves what they computed."""

import sys

import jax
import numpy as np

import horn_jax
from grid_jax import Config
from grid_jax.model.network import create_model, roll_out
from grid_jax.training import pretraining, reinforce
from horn_jax import embedding


def steps(size):
    config = Config(
        max_variables=3, width=8, layers=1, kind_width=4, diffusion_steps=2, noise="marginal"
    )
    model, params = create_model(config, np.array([0.5, 0.5]))
    rng, key = np.random.default_rng(0), jax.random.key(0)
    heads, rewards = rng.integers(2, size=size), rng.random(size, np.float32)
    batch = pretraining.Batch(heads, rng.integers(5, size=(size, 6)), rewards)
    supervised = pretraining.step.lower(model, pretraining.init(params), key, batch, 0.1, config)
    state, info = supervised.compile()(model, pretraining.init(params), key, batch, 0.1)
    # After one step, Adam's first moment is a tenth of the gradient.
    yield "pretraining", (info, state.optimiser[1].mu), supervised

    yield (
        "generation",
        (paths := roll_out(model, params, key, heads)),
        roll_out.lower(model, params, key, heads),
    )

    arguments = model, reinforce.init(params, 2, config), reinforce.Episodes(heads, paths, rewards)
    lowered = reinforce.step.lower(*arguments, config)
    state, info = lowered.compile()(*arguments)
    yield "reinforce", (info, state.optimiser[1][0].mu), lowered

    settings = horn_jax.Config(embedding_size=4)
    arguments = embedding.init(20, settings), rng.integers(20, size=(1, size, 3, 3))
    lowered = embedding.train_epoch.lower(*arguments, settings)
    state, loss = lowered.compile()(*arguments)
    yield "triplets", (loss, state.optimiser[0].mu, state.table_squares), lowered


if __name__ == "__main__":
    results = {}
    for name, values, lowered in steps(int(sys.argv[1])):
        results[name] = np.concatenate([np.ravel(leaf) for leaf in jax.tree.leaves(values)])
        results[f"{name} flops"] = lowered.compile().cost_analysis()["flops"]
    np.savez(sys.argv[2], **results)
