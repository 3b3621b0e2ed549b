"""A person's verdicts on proposed facts move the probabilities of their relations."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from scipy import special

from reasoner.kg.data.arcs import X, Y, arc_of
from reasoner.kg.data.vocabulary import Triple, Vocabulary
from reasoner.kg.prediction.answers import Answerers
from reasoner.kg.prediction.features import BIAS, Direction, score_facts
from reasoner.kg.prediction.probability.calibration import Calibration

_SHIFTS = np.linspace(-12, 12, 481)  # of the log-odds
_SLIPS = 0.02  # the share of verdicts that are taken to be mistaken, or about an exception


def taught(
    calibration: Calibration, answerers: Answerers, names: Vocabulary, truth: Mapping[Triple, bool]
) -> Calibration:
    """Each relation's log-odds get the likeliest shift, under a standard Laplace prior."""
    by_relation, laws = defaultdict[str, list[Triple]](list), dict(calibration.laws)
    for fact in truth:
        if fact[1] in laws and all(end in names.entity_ids for end in fact[::2]):
            by_relation[fact[1]].append(fact)
    for name, facts in by_relation.items():
        ends = (answerers(arc_of(names.relation(name), given)) for given in (X, Y))
        pairs = np.array([[names.entity_ids[end] for end in fact[::2]] for fact in facts])
        _, features = score_facts([Direction(e.scorer, e.confident) for e in ends], pairs)
        log_odds = (features * laws[name].coefficients).sum(axis=(1, 2))
        signs = np.where([truth[fact] for fact in facts], 1, -1)
        agreement = special.expit(signs * (log_odds + _SHIFTS[:, None]))
        fits = np.log(_SLIPS + (1 - 2 * _SLIPS) * agreement).sum(axis=1)
        shift = _SHIFTS[np.argmax(fits - np.abs(_SHIFTS))]
        coefficients, guesses = laws[name].coefficients.copy(), laws[name].guesses.copy()
        coefficients[X, BIAS] += shift
        guesses[:, BIAS] += shift
        laws[name] = laws[name]._replace(coefficients=coefficients, guesses=guesses)
    return replace(calibration, laws=laws)
