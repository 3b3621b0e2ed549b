import numpy as np
import pytest

from grid_jax import Config
from grid_jax.training.tuning import rewarded_corpus
from reasoner.kg.mining.corpus import Corpus
from reasoner.kg.rules.matrices import encode
from reasoner.kg.rules.rule import make_rule

RULES = [make_rule(0, [(0, relation, 1)]) for relation in range(1, 9)]
WALKS = Corpus(np.zeros(4, int), encode(RULES[:4], 2), np.arange(4.0, 0, -1), np.zeros(4))


def test_the_model_trains_on_what_added_something():
    rewards = {RULES[5]: 4.0, RULES[6]: 0.0, RULES[7]: 1.0}
    corpus = rewarded_corpus(WALKS, rewards, np.ones(1), Config(max_variables=2))
    assert corpus.bodies[:2].tolist() == encode([RULES[5], RULES[7]], 2).tolist()
    assert corpus.weights == pytest.approx([0.5, 0.25, 0.1, 0.075, 0.05, 0.025])
