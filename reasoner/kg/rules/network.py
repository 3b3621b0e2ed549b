"""The weights of the evidence network. They name relations, and no entity."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from reasoner.errors import InputError
from reasoner.runtime import storage
from reasoner.runtime.parts import storable

UNKNOWN = -1


@storable
class Window(NamedTuple):
    """How much of the graph one query shows to the network."""

    candidates: int  # K: the best by the rules
    nodes: int  # N: the anchor, those, and entities that connect them
    edges: int  # M: facts among these


@storable
@dataclass(frozen=True, eq=False)
class Network:
    parameters: dict[str, np.ndarray]  # as `grid_jax.ranker.model` names them
    window: Window
    relations: list[str]  # that it was trained on
    counted: np.ndarray  # [D] its arcs whose numbers of edges describe a node
    own_arcs: np.ndarray  # [2 R] its arc for each of the graph's, or UNKNOWN
    scale: float  # of its term, which validation facts chose. With 0 it is not used.
    figures: dict[str, Any]  # of its training, for `metrics.json`

    def for_relations(self, names: Sequence[str]) -> Self:
        ids = {name: number for number, name in enumerate(self.relations)}
        arcs = [2 * ids[n] + end if n in ids else UNKNOWN for n in names for end in (0, 1)]
        return replace(self, own_arcs=np.array(arcs))

    def of_first(self, arcs: int) -> Self:
        """For a graph that lacks the last few relations."""
        return replace(self, own_arcs=self.own_arcs[:arcs])

    def save(self, path: Path) -> None:
        about = storage.pack_json([self.window, self.relations, self.scale, self.figures])
        storage.write_arrays(path, {"about": about, "counted": self.counted, **self.parameters})

    @classmethod
    def load(cls, path: Path, names: Sequence[str]) -> Self:
        """For a graph with those relations."""
        arrays = storage.read_arrays(path)
        if not arrays.keys() >= {"about", "counted"}:
            raise InputError(f"{path}: is not a network")
        window, relations, scale, figures = storage.unpack_json(arrays.pop("about"))
        counted = arrays.pop("counted")
        found = cls(arrays, Window(*window), relations, counted, np.zeros(0), scale, figures)
        return found.for_relations(names)
