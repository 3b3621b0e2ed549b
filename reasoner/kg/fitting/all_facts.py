"""One file's rules are measured on held-out facts, and then fitted to all of its facts."""

from collections.abc import Collection, Mapping, Sequence

from reasoner.kg.data.arcs import X, Y, arc_of
from reasoner.kg.fitting.assembly import Assembled, assemble
from reasoner.kg.fitting.final_fit import Fitted, coefficients, fit_again
from reasoner.kg.fitting.rounds import LATER, start_round
from reasoner.kg.fitting.settings import FitSettings
from reasoner.kg.mining.training_data import TrainingData
from reasoner.kg.rules.rule import Rule
from reasoner.runtime.workers import Workers

_FEW_FACTS = 100  # With so few, the held-out ones can decide whether a rule is kept.


def fit_to_all_facts(
    workers: Workers[TrainingData],
    fitted: Mapping[int, Fitted],
    origins: Sequence[dict[Rule, str]],
    config: FitSettings,
    finalists: Collection[Rule],
    added: Collection[Rule],
) -> list[Assembled]:
    """From the fit of each arc to the training facts, and the rules offered to each relation.

    The `added` rules are a user's. One may have a name that no training fact has.
    """
    sizes = workers.context.graph.sizes
    origins = [dict(origins[r]) if r < len(origins) else {} for r in range(len(sizes))]
    offered = [list(own) * int(size < _FEW_FACTS) for own, size in zip(origins, sizes, strict=True)]
    fitted = dict(fitted)
    for rule in added:
        if rule not in origins[rule.relation]:
            origins[rule.relation][rule] = "imported"
            offered[rule.relation].append(rule)
            for end in (X, Y):
                fitted.setdefault(arc_of(rule.relation, end), Fitted({}, 1))
    weighed = start_round(workers, LATER, coefficients(fitted), offered, config, True)()
    starts = {
        arc: each._replace(coefficients=result.kept)
        for (arc, each), result in zip(fitted.items(), weighed, strict=True)
    }
    return assemble(workers, fit_again(workers, starts, config), origins, config, finalists)
