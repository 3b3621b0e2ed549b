"""One step of each kind of training, on the devices that JAX sees. Saves what they computed."""

import sys

import jax
import numpy as np

import horn_jax
from grid_jax import Config
from grid_jax.model.network import create_model, roll_out
from grid_jax.ranker import steps as ranking
from grid_jax.ranker.model import Inputs, Ranker
from grid_jax.training import pretraining, reinforce
from horn_jax import embedding
from reasoner.kg.prediction.network.evidence import FEATURES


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

    ranker, groups = Ranker(4, 8, 2), jax.device_count()
    shapes = [(), (6, FEATURES), (6, 4), (3,), (5, 2), (5,), (), ()]
    arrays = [rng.integers(3, size=(size, *shape)) for shape in shapes]
    arrays[1:4], arrays[-1] = (each / 2 for each in arrays[1:4]), arrays[-1] + 1.0
    gaps = -size % groups  # They have no weight.
    filled = (np.concatenate([each, 0 * each[:gaps]]) for each in arrays)
    *inputs, answers, weights = (each.reshape(groups, -1, *each.shape[1:]) for each in filled)
    batch = ranking.Batch(Inputs(*inputs), answers, weights)
    state = ranking.init(ranker, key, batch.inputs)
    state = state.replace(params=state.params | {"output": np.ones(8, np.float32)})
    lowered = ranking.step.lower(ranker, state, batch, 0.1)
    state, info = lowered.compile()(state, batch, 0.1)
    yield "network", (info, state.optimiser[1].mu), lowered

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
