"""The model as a guide to the search: it reads a rule as a noisy body, and says what it lacks."""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np

from grid_jax.model import mesh
from grid_jax.model.encoding import to_cells
from grid_jax.model.network import Model, Params
from grid_jax.training.settings import TrainingSettings
from reasoner.kg.data.labels import inverse
from reasoner.kg.rules.matrices import encode
from reasoner.kg.rules.rule import Rule

_TIME = 0.5  # of the forward process, which a rule is taken to have been through


def missing_atoms(
    model: Model, params: Params, config: TrainingSettings, rules: Sequence[Rule]
) -> np.ndarray:
    """[N, S, S, 2 R] the log-probability of an edge of each label between two variables."""
    size, batch = config.max_variables, config.batch_size
    padding = -len(rules) % batch  # One shape is one compilation.
    cells = np.pad(to_cells(encode(rules, size)), [(0, padding), (0, 0)])
    heads = np.pad(np.array([rule.relation for rule in rules], np.int32), (0, padding))
    starts = range(0, len(heads), batch)
    parts = [_denoise(model, params, cells[i : i + batch], heads[i : i + batch]) for i in starts]
    found = np.concatenate(parts)[: len(rules)]
    table = np.full((len(rules), size, size, found.shape[-1]), -30, np.float32)
    table[:, ~np.eye(size, dtype=bool)] = found
    # An atom fits on either side of the diagonal.
    return np.maximum(table, table.swapaxes(1, 2)[..., inverse(np.arange(found.shape[-1]))])


@jax.jit
def _denoise(model: Model, params: Params, cells: jax.Array, heads: jax.Array) -> jax.Array:
    cells, heads = mesh.split((cells, heads))
    logits, _ = model.apply(params, cells, jnp.full(len(cells), _TIME), heads)
    return mesh.whole(jax.nn.log_softmax(logits)[..., 1:])
