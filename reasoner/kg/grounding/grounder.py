"""Follows a path from some entities, exactly and within a budget of work and memory."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any

import numpy as np
from scipy import sparse

from reasoner.kg.data.adjacency import Adjacency
from reasoner.kg.data.arcs import arc_of
from reasoner.kg.data.graph import Graph, adjacency_bytes
from reasoner.kg.data.space import Column, Space
from reasoner.kg.grounding.blocks import Block, Dense, Sparse, meet
from reasoner.kg.grounding.hiding import Hidden
from reasoner.kg.grounding.plan import (
    Branch,
    Join,
    Jump,
    Loop,
    Meet,
    Only,
    Passes,
    Path,
    Step,
    first_arc,
    uses,
)
from reasoner.kg.grounding.types import Types
from reasoner.kg.rules.value_tests import ValueTest
from reasoner.runtime.cache import Cache

# Work is counted in multiply-adds of a sparse product, about 10 ns each.
_DENSE_WORK = 1 / 12  # of one cell of a dense operation
_CALL_WORK = 8000  # of a step, however small
_SPARSE_BYTES = 32  # an entry of a sparse block, with the temporaries made from it
_DENSE_BYTES = 12


@dataclass(frozen=True)
class Budget:
    """What one rule may spend. Both are counts, so results do not depend on the machine."""

    work: float = 3e7  # multiply-adds
    memory: float = 2**28  # bytes of one intermediate result


class OverBudget(Exception):
    """Raised before, not after, an operation that would cost `factor` times the budget."""

    def __init__(self, factor: float) -> None:
        self.factor = factor


Batch = tuple[slice, Block | None, float]


class Grounder:
    """Grounds rules on a graph, and keeps what it derives for the next rule.

    `memory` bounds one intermediate result in scoring, which has no budget of its own.
    """

    def __init__(
        self, graph: Graph, memory: float = Budget.memory, cache: Cache | None = None
    ) -> None:
        self.graph, self.memory, self.cache = graph, memory, cache or Cache(graph.cache_bytes)

    def __getstate__(self) -> dict[str, Any]:
        """Workers share what they would all derive."""
        _ = self.graph.edges, self.graph.log_degrees, self.types
        return vars(self)

    @cached_property
    def types(self) -> Types:
        return Types(self.graph)

    def without_fold(self, relation: int, fold: int, count: int) -> "Grounder":
        return Grounder(self.graph.without_fold(relation, fold, count), self.memory, self.cache)

    def starts(self, path: Path) -> Space:
        """The entities from which a path may lead anywhere."""
        arc = first_arc(path)
        return self.graph.everything if arc is None else self.graph.adjacency(arc).sources

    def sweep(self, path: Path, entities: np.ndarray, budget: Budget) -> Iterator[Batch]:
        """`Frontier.sweep`, for a single path."""
        return Frontier(self, entities, budget).sweep(path)


class Frontier:
    """Entities from which many paths are followed.

    A path takes over the blocks of the first steps that it shares with the one before it, so
    paths are best taken in the order of `str`.
    """

    def __init__(
        self, grounder: Grounder, entities: np.ndarray, budget: Budget, hidden: Hidden | None = None
    ) -> None:
        self._grounder = grounder
        self.entities = entities
        self.budget = budget
        self._hidden = hidden
        self._trail: list[tuple[Step, Block, float, float]] = []  # with the work and load so far

    def sweep(self, path: Path) -> Iterator[Batch]:
        """Grounds `path` from each entity, in runs of rows that each fit the budget.

        Yields the run's rows, its block and the work spent on it, shared steps included. The block
        is None for a single row that is over the budget by itself.
        """
        start, size = 0, len(self.entities)
        steps = _Steps(self._grounder, self.budget)
        wasted = 0.0
        while start < len(self.entities):
            rows = slice(start, min(start + size, len(self.entities)))
            steps.work = 0
            try:
                block = self._follow(steps, rows, path)
            except OverBudget as excess:
                wasted += steps.work
                if rows.stop - start > 1:
                    size = max(1, int((rows.stop - start) / max(4, 2 * excess.factor)))
                    continue
                yield rows, None, wasted
            else:
                yield rows, block, wasted + steps.work
                if steps.load < 0.25:
                    size *= 2
            start, wasted = rows.stop, 0.0
            steps.load = 0

    def _follow(self, steps: "_Steps", rows: slice, path: Path) -> Block:
        block: Block = steps.at(self.entities[rows])
        if block.num_rows < len(self.entities):
            return steps.follow(block, path, self._hidden and self._hidden[rows])
        trail = self._trail
        for depth, step in enumerate(path):
            if depth == len(trail) or trail[depth][0] != step:
                del trail[depth:]
                block = steps.follow(block, (step,), self._hidden)
                trail.append((step, block, steps.work, steps.load))
            _, block, steps.work, steps.load = trail[depth]
        return block


class _Steps:
    """Takes the steps of a path, and charges them to one budget."""

    def __init__(self, grounder: Grounder, budget: Budget) -> None:
        self.grounder, self.graph, self.budget = grounder, grounder.graph, budget
        self.work = 0.0
        self.load = 0.0  # the largest share of either budget that was used

    def at(self, entities: np.ndarray) -> Sparse:
        return Sparse.at(entities.astype(np.int32, copy=False), self.graph.num_entities)

    def follow(self, block: Block, path: Path, hidden: Hidden | None = None) -> Block:
        for step in path:
            if block.size:
                affected = hidden is not None and uses((step,), hidden.relation)
                block = self._take(block, step, hidden if affected else None)
        return block

    def _take(self, block: Block, step: Step, hidden: Hidden | None) -> Block:
        match step:
            case int():
                return self._along(block, [step], hidden)
            case Loop():
                block = block.scaled(self.graph.adjacency(arc_of(step.relation)).loops)
                return hidden.from_loops(block) if hidden else block
            case Only():
                only = Space(np.array([step.entity]), self.graph.num_entities)
                return block.scaled(Column(only, np.ones(1, np.float32)))
            case Passes():
                everything = self.graph.everything.ids
                return block.scaled(self._holds(step.test, everything, everything))
            case Jump():
                return self._jump(block.as_sparse(), step.path)
            case Branch():
                return self._branch(block, step.path, hidden)
            case Meet():
                return self._meet(block, step, hidden)
            case Join():
                return self._join(block.as_sparse(), step, hidden)

    def _holds(self, test: ValueTest, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return test.holds(self.graph.values, self.graph.num_entities, first, second)

    def _along(self, block: Block, arcs: list[int], hidden: Hidden | None) -> Block:
        """One step, between pairs that all of `arcs` join."""
        edges = self._parallel(arcs)
        product = self._product(block, edges)
        return hidden.from_product(block, product, edges, arcs) if hidden else product

    def _branch(self, block: Block, path: Path, hidden: Hidden | None) -> Block:
        if hidden is None:
            return block.scaled(self._arrivals(path))
        if len(path) == 1 and isinstance(path[0], int):
            return hidden.from_arrivals(block, block.scaled(self._arrivals(path)), path[0])
        starts = self.grounder.starts(path)
        shape = (starts.size, block.num_rows)
        self._charge(math.prod(shape) * _DENSE_WORK, math.prod(shape) * _DENSE_BYTES)
        everywhere = Dense(starts, np.ones(shape, np.float32))
        return meet(block, self.follow(everywhere, path, hidden))

    def _jump(self, block: Sparse, path: Path) -> Block:
        ends = self._arrivals(path).space
        totals = np.bincount(block.rows, block.counts, block.num_rows).astype(np.float32)
        cells = ends.size * block.num_rows
        self._charge(cells * _DENSE_WORK, cells * _DENSE_BYTES)
        return Dense(ends, np.tile(totals, (ends.size, 1)))

    def _charge(self, work: float, memory: float) -> None:
        load = max((self.work + work) / self.budget.work, memory / self.budget.memory)
        if load > 1:
            raise OverBudget(load)
        self.work += work
        self.load = max(self.load, load)

    def _product(self, block: Block, edges: Adjacency, shared: bool = True) -> Block:
        """`block @ edges`, sparse or dense, whichever is less work."""
        num_edges = len(edges.ends)
        width = edges.targets.size + edges.sources.size
        dense_work = block.num_rows * (num_edges / 2 + width) * _DENSE_WORK + num_edges
        sparse_work = _CALL_WORK + edges.targets.size / 8
        sparse_work += block.size * (_DENSE_WORK if isinstance(block, Dense) else 1)
        if dense_work > sparse_work:
            sparse_work += (fan_out := block.fan_out(edges))
            if dense_work > sparse_work:
                entries = min(fan_out, block.num_rows * edges.targets.size)
                self._charge(sparse_work, entries * _SPARSE_BYTES)
                return block.as_sparse().times(edges, fan_out)
        self._charge(dense_work, block.num_rows * width * _DENSE_BYTES)
        dense = block if isinstance(block, Dense) else block.as_dense(edges.sources)
        if shared:
            size = 8 * num_edges + 4 * width
            key = (edges, dense.space)
            matrix = self.grounder.cache.get(key, lambda: edges.from_space(dense.space), size)
        else:
            matrix = edges.from_space(dense.space)
        return Dense(edges.targets, matrix @ dense.counts)

    def _arrivals(self, path: Path) -> Column:
        """The number of groundings of `path` that end on each entity."""
        size = self.graph.num_entities

        def build() -> Column | None:
            starts = self.grounder.starts(path)
            ones, bounds = np.ones(starts.size, np.float32), np.array([0, starts.size], np.int32)
            try:
                # Its own account, so that a rule's cost does not depend on what is cached.
                own = _Steps(self.grounder, self.budget)
                block = own.follow(Sparse(bounds, starts.ids, ones, size), path).as_sparse()
            except OverBudget:
                return None
            order = block.entities.argsort()
            return Column(Space(block.entities[order], size), block.counts[order])

        key = path, self.budget, self.graph.version
        arrivals = self.grounder.cache.get(key, build, lambda c: 2 * c.space.nbytes if c else 0)
        if arrivals is None:
            raise OverBudget(np.inf)
        return arrivals

    def _meet(self, block: Block, step: Meet, hidden: Hidden | None) -> Block:
        arcs = [path[0] for path in step.paths if len(path) == 1 and isinstance(path[0], int)]
        if len(arcs) == len(step.paths):
            return self._along(block, arcs, hidden)
        if isinstance(block, Sparse) and block.row_sizes().max() == 1:
            # Each row stands on one entity, so its paths cannot start from different ones.
            unit = block.recounted(np.ones_like(block.counts))
            result = self.follow(block, step.paths[0], hidden)
            for path in step.paths[1:]:
                result = meet(result, self.follow(unit, path, hidden)) if result.size else result
            return result
        if hidden:  # What lies ahead of an entity then differs from row to row.
            links = tuple((0, path) for path in step.paths)
            return self._join(block.as_sparse(), Join((links,), 1), hidden)
        middle = block.reached()
        if not middle.size:
            return block
        return self._compose(block, middle, self._meet(self.at(middle.ids), step, None))

    def _parallel(self, arcs: list[int]) -> Adjacency:
        first, *others = (self.graph.adjacency(arc) for arc in arcs)
        if not others:
            return first

        def build() -> Adjacency:
            starts, ends = first.origins, first.ends
            kept = np.all([each.has(starts, ends) for each in others], axis=0)
            return Adjacency.of(np.stack([starts[kept], ends[kept]]), self.graph.num_entities)

        size = adjacency_bytes(len(first.ends), self.graph.num_entities)
        return self.grounder.cache.get((first, *others), build, size)

    def _compose(self, block: Block, middle: Space, onward: Block) -> Block:
        """`block @ onward`, where `onward` has a row for each entity of `middle`."""
        if isinstance(onward, Dense):
            cells = block.num_rows * (middle.size + onward.space.size)
            products = block.num_rows * onward.size / 16  # BLAS
            self._charge((cells + products) * _DENSE_WORK, cells * _DENSE_BYTES)
            return Dense(onward.space, onward.counts @ block.as_dense(middle).counts)
        size = self.graph.num_entities
        edges = Adjacency(middle, onward.starts, onward.entities, size, onward.counts)
        return self._product(block, edges, shared=False)

    def _join(self, block: Sparse, step: Join, hidden: Hidden | None) -> Block:
        rows, counts, bindings = block.rows, block.counts, [block.entities]
        for links in step.links:
            unseen = hidden and hidden[rows]
            options = (self.follow(self.at(bindings[at]), path, unseen) for at, path in links)
            agreed = reduce(meet, options)
            entries = int(agreed.row_sizes().sum()) * (len(bindings) + 1)
            self._charge(entries, entries * _SPARSE_BYTES / 2)
            found = agreed.as_sparse()
            rows, counts = rows[found.rows], counts[found.rows] * found.counts
            bindings = [*(bound[found.rows] for bound in bindings), found.entities]
        passed = np.ones(len(rows), bool)
        for test in step.comparisons:
            passed &= self._holds(test, *(bindings[end] for end in test.ends))
        ends, counts = (rows[passed].astype(np.int32), bindings[step.end][passed]), counts[passed]
        return Sparse.of(sparse.csr_array((counts, ends), (block.num_rows, block.num_entities)))
