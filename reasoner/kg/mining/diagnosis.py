"""Why a graph gave no rules."""

from scipy.sparse import csgraph

from reasoner.kg.data.graph import Graph

_FEW_FACTS = 10


def why_no_rules(graph: Graph) -> str:
    facts, largest = int(graph.sizes.sum()), int(graph.sizes.max())
    links = graph.edges.adjacency.matrix
    # Each fact beyond those of a spanning forest closes a cycle.
    cycles = facts - graph.num_entities + csgraph.connected_components(links, directed=False)[0]
    if not cycles:
        return (
            "no fact joins two entities that other facts connect, so none follows from"
            " others. Is each entity spelled the same way in all of its facts?"
        )
    if largest < _FEW_FACTS:
        return f"the largest relation has only {largest} facts, too few to show a pattern."
    return (
        f"of {facts:,} facts, {cycles:,} close a cycle, but no pattern among them predicts"
        " hidden facts better than chance. More facts, or --effort=thorough, may show one."
    )
