"""A world in which rules cannot tell the answer, and the facts around it can."""

import random

from reasoner.kg import Dataset

FLAGS = {"source": "walks", "network": True, "network_steps": 300, "network_candidates": 6}
FLAGS |= {"network_width": 16, "network_layers": 3, "graph_like": False}
FLAGS |= {"candidates": 1, "proximity": False, "constant_rules": 0, "network_rules": 0}


def world(prefix="", people=500):
    """Of their two clubs, a cyclist leads the one with a shed, and a rower the one with a dock.

    No path says that, since everyone has a bike, a boat, a shed or a dock of their own.
    """
    rng, clubs = random.Random(0), people // 4
    facts = [(f"{prefix}c{n}", ("shed", "dock")[n % 2], f"{prefix}h{n}") for n in range(clubs)]
    for n in range(people):
        own = [f"{prefix}c{rng.randrange(end, clubs, 2)}" for end in (0, 1)]
        facts += [(f"{prefix}p{n}", "joins", club) for club in own]
        facts += [(f"{prefix}p{n}", ("bike", "boat")[n % 2], f"{prefix}v{n}")]
        facts += [(f"{prefix}p{n}", "leads", own[n % 2])]
    return facts


def dataset_of(facts):
    leads = [fact for fact in facts if fact[1] == "leads"]
    valid, test = leads[::7], leads[1::7]
    return Dataset.from_triples(set(facts) - {*valid, *test}, valid, test)
