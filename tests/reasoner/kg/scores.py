import numpy as np


def all_scores(scorer, anchors, hidden=None):
    """[weightings, anchors, entities]."""
    shape = len(scorer.weightings), len(anchors), scorer.graph.num_entities
    found = np.empty(shape, np.float32)
    for batch in scorer.batches(anchors, hidden):
        for own, sums in zip(found[:, batch.span], batch.sums, strict=True):
            for at, row in enumerate(sums):
                own[at] = row.scores + sums.shifts[at]
    return found
