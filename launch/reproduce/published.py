"""The papers' own figures. GRiD's MRR is of tail queries, with best-rank ties, on 9:1 splits."""

GRAPHS = ("family", "kinship", "umls", "wn18rr", "fb15k-237", "yago3-10")


def _by_graph(*figures: float | None) -> dict[str, float | None]:
    return dict(zip(GRAPHS, figures, strict=True))


def _percentages(means: list[float], intervals: list[float]) -> dict[str, tuple[float, float]]:
    rows = zip(GRAPHS, means, intervals, strict=True)
    return {graph: (round(mean / 100, 4), round(half / 100, 4)) for graph, mean, half in rows}


ACCURACY = {  # GRiD's means from Table 1, and intervals from Table 6
    "MRR": _percentages(
        [95.25, 67.18, 83.48, 45.10, 42.29, 54.91], [0.22, 0.92, 0.48, 1.34, 0.58, 1.95]
    ),
    "Hits@1": _percentages(
        [91.54, 54.36, 74.89, 40.22, 32.05, 49.78], [0.37, 1.88, 0.80, 1.09, 0.48, 1.96]
    ),
    "Hits@10": _percentages(
        [98.32, 92.46, 96.48, 54.39, 62.13, 62.97], [3.69, 0.30, 0.93, 1.90, 0.89, 2.10]
    ),
}

RULE_TYPES = {  # Table 2, MRR
    "chains": _by_graph(0.9479, None, None, 0.3873, 0.4184, 0.4956),
    "graph-like": _by_graph(0.9059, None, None, 0.3157, 0.3799, 0.4839),
    "both": _by_graph(0.9532, None, None, 0.4510, 0.4229, 0.5577),
}

SIZE = {  # Table 3, MRR
    5: _by_graph(None, None, None, 0.420, 0.381, 0.518),
    6: _by_graph(None, None, None, 0.462, 0.411, 0.548),
    7: _by_graph(None, None, None, 0.452, 0.397, 0.519),
}

COST = {  # Table 4, on a GPU
    "Corpus, s": _by_graph(4.23, 4.87, 10.11, 5.84, 3079.35, 4479.54),
    "100 bodies, s": _by_graph(1.10, 0.42, 3.15, 4.44, 0.99, 1.03),
    "Total, s": _by_graph(58.91, 223.67, 125.59, 93.99, 3699.88, 7279.68),
    "Peak, GB": _by_graph(1.81, 3.57, 6.06, 1.54, 11.41, 5.52),
}

STRUCTURE = {  # Table 7
    "Branching": _by_graph(7.02, 30.22, 11.48, 2.34, 10.33, 2.88),
    "Gini": _by_graph(0.20, 0.39, 0.64, 0.67, 0.68, 0.83),
    "NPMI": _by_graph(0.55, 0.36, 0.36, -0.07, 0.47, 0.26),
    "N-to-N": _by_graph(0.667, 0.880, 0.674, 0.182, 0.456, 0.459),
    "Chains better": _by_graph(1.0, 0.72, 0.3043, 0.6364, 0.6878, 0.7027),
    "Graph-like better": _by_graph(0.0, 0.0, 0.1739, 0.2727, 0.2068, 0.2703),
}

# The Horn paper's Table 1: mean nodes, median and fails of 100, by reasoner and size.
NODES = {
    ("standard", 250): (17_204.0, 1998.7, 0.6),
    ("standard", 375): (33_459.5, 2429.2, 2.8),
    ("standard", 500): (3_419_493.6, 552_639.1, 7.4),
    ("min_goal, earlier embedding", 250): (981.8, 3.4, 0.0),
    ("min_goal, earlier embedding", 375): (129_393.9, 11.0, 2.0),
    ("min_goal, earlier embedding", 500): (8_481_922.1, 2.8, 7.0),
    ("min_goal", 250): (76.2, 3.2, 0.0),
    ("min_goal", 375): (45_367.7, 2.7, 0.2),
    ("min_goal", 500): (609_466.6, 2.5, 6.6),
}

ABLATION = {  # Its Table 2: mean nodes at size 250
    "none": 981.8,
    "hard_samples": 325.2,
    "balanced_triplets": 169.0,
    "repeated_terms": 99.0,
    "all": 76.2,
}

CONSISTENCY = {  # Its Table 3: the least and the most of its five encoders
    250: "mean nodes from 155 to 2,387, total variation from .13 to .17, and semantic match from"
    " .51 to .62",
    500: "mean nodes from 33,344 to 175,125, total variation from .13 to .17, and semantic match"
    " from .26 to .36",
}
