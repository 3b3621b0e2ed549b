"""Rules from the evidence network.

Where it is right and the rules are wrong, the facts that matter to it are a grounding of a rule
that the model lacks.
"""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from scipy.sparse import csgraph

from reasoner.kg.data.arcs import asked_variable, given_variable, relation_of
from reasoner.kg.fitting.network_examples import Task, lessons
from reasoner.kg.fitting.settings import FitSettings
from reasoner.kg.mining.training_data import TrainingData
from reasoner.kg.prediction.network.evidence import Evidence
from reasoner.kg.prediction.network.forward import Pass, halved
from reasoner.kg.prediction.network.surroundings import Surroundings
from reasoner.kg.rules.network import Network
from reasoner.kg.rules.rule import Rule, make_rule

_ROWS = 32  # whose states stay in the CPU's cache
_VARIABLES = 6  # of a body, at most
_IDLE = 0.02  # nats, added to each fact's effect, so that a way may lead over one without any
_BESIDE = 3  # the facts of highest effect, of which one may join the way


def bodies(
    config: FitSettings, network: Network, data: TrainingData, task: Task
) -> dict[Rule, int]:
    """The rules that some training queries suggest, each with the number of those."""
    found, around = Counter[Rule](), Surroundings(data.graph)
    if (wrong := lessons(config, network.window, data, task, only_wrong=True)) is None:
        return {}
    for start in range(0, len(wrong.answers), _ROWS):
        evidence = wrong.evidence.at(rows := slice(start, start + _ROWS))
        best = (evidence.log_shares + Pass(network, evidence, around).terms).argmax(axis=1)
        for row in np.flatnonzero(best == wrong.answers[rows]).tolist():
            own = evidence.at(slice(row, row + 1))
            (raised,) = halved(network, own, around).slopes(best[row : row + 1])
            found.update(suggested(own, raised, 1 + int(best[row])))
    return dict(found)


def suggested(evidence: Evidence, raised: np.ndarray, answer: int) -> Iterator[Rule]:
    """Of one query: the way to the answer's node that matters most, and that with a fact more.

    `raised`, [M], says by how much each fact raises the answer.
    """
    (arc,), (ends,), (edges,) = evidence.arcs.tolist(), evidence.ends.tolist(), evidence.edges
    facts = [at for at in np.argsort(-raised).tolist() if edges[at] >= 0 and len({*ends[at]}) > 1]
    size = evidence.nodes.shape[1]
    strongest = np.full((size, size), -1)
    for at in reversed(facts):
        strongest[*ends[at]] = strongest[*ends[at][::-1]] = at
    lengths = (strongest >= 0) / (raised[strongest].clip(0) + _IDLE)
    _, before = csgraph.dijkstra(lengths, indices=0, return_predecessors=True)
    nodes = [answer]
    while nodes[-1] > 0:
        nodes.append(before[nodes[-1]])
    if nodes[-1] < 0:
        return
    way = [int(strongest[pair]) for pair in pairwise(nodes)]
    others = (at for at in facts[:_BESIDE] if raised[at] > 0 and at not in way)
    beside = [[*way, at] for at in others if not {*ends[at]}.isdisjoint(nodes)]
    for chosen in (way, *beside[:1]):
        variables = {0: given_variable(arc), answer: asked_variable(arc)}
        for node in (node for at in chosen for node in ends[at]):
            variables.setdefault(node, len(variables))
        atoms = [
            (variables[ends[at][0]], relation_of(int(edges[at])), variables[ends[at][1]])
            for at in chosen
        ]
        if len(variables) <= _VARIABLES and (rule := make_rule(relation_of(arc), atoms)):
            yield rule
