"""A trained guide, run in NumPy: an encoder of atoms, a scorer, and the rules' usage."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from reasoner.errors import InputError
from reasoner.logic.parser import parse_clauses
from reasoner.logic.terms import Atom, Clause, Constant
from reasoner.prover.backward.strategies import Scorer, Scores
from reasoner.prover.database.rows import Row
from reasoner.prover.program import Program
from reasoner.runtime import storage
from reasoner.runtime.manifest import verify

Layer = tuple[np.ndarray, np.ndarray]  # kernel and bias

ABSENT = 0  # the feature of a missing argument, or of a symbol that training never saw

_UNUSED = 0.05  # the uses that every rule is credited with
_DECAY = 0.99  # so that no recursion is followed for ever


@dataclass(frozen=True)
class Lexicon:
    """The symbols that a guide knows, and the feature number of each in each position.

    A feature stands for one input of the paper's one-hot encoding.
    """

    predicates: tuple[tuple[str, int], ...]
    constants: tuple[Constant, ...]
    num_variables: int

    @classmethod
    def of(cls, program: Program, num_variables: int) -> Self:
        rows = [row for clause in program.rows for row in clause]
        names = program.symbols.names
        # In order of appearance, which unlike a symbol's number does not depend on directives.
        predicates = dict.fromkeys(names[row[0]] for row in rows)
        constants = dict.fromkeys(names[term] for row in rows for term in row[1:] if term >= 0)
        return cls(tuple(predicates), tuple(constants), num_variables)

    @cached_property
    def max_arity(self) -> int:
        return max((arity for _, arity in self.predicates), default=0)

    @property
    def num_features(self) -> int:
        return self.feature(self.max_arity + 1, -self.num_variables)

    def feature(self, position: int, term: int) -> int:
        """Of a predicate's number at position 0, or of a constant's or variable's at the others."""
        if position == 0:
            return 1 + term
        terms = self.num_variables + len(self.constants)
        return 1 + len(self.predicates) + (position - 1) * terms + self.num_variables + term

    def features(self, rows: Sequence[Sequence[int | None]]) -> np.ndarray:
        """[N, 1 + max arity] for rows over this lexicon's numbers; None is an unknown symbol."""
        features = np.full((len(rows), 1 + self.max_arity), ABSENT, np.int32)
        for out, row in zip(features, rows, strict=True):
            for position, term in enumerate(row[: len(out)]):
                if term is not None:
                    wrapped = term if term >= 0 else ~(~term % self.num_variables)
                    out[position] = self.feature(position, wrapped)
        return features

    def translate(self, program: Program, rows: Sequence[Row]) -> np.ndarray:
        """`features` for rows over a program's numbers."""
        names, numbers = program.symbols.names, self._numbers
        return self.features([[t if t < 0 else numbers.get(names[t]) for t in row] for row in rows])

    @cached_property
    def _numbers(self) -> dict[Any, int]:
        kinds = (self.predicates, self.constants)
        return {name: number for kind in kinds for number, name in enumerate(kind)}


@dataclass(frozen=True, eq=False)
class Encoder:
    """From atoms to embeddings, in which atoms that unify lie close together."""

    lexicon: Lexicon
    table: np.ndarray  # [features, width] the first layer
    layers: tuple[Layer, ...]

    def embed(self, features: np.ndarray) -> np.ndarray:
        """[N, 1 + max arity] to [N, D]."""
        hidden = (self.table[features] * (features != ABSENT)[..., None]).sum(axis=1)
        return _forward(np.maximum(hidden, 0), self.layers)

    def embed_clauses(self, program: Program, clauses: Sequence[int]) -> np.ndarray:
        """[N, 2 D] each head's embedding beside the sum of its body's."""
        rows = [row for clause in clauses for row in program.rows[clause]]
        atoms = self.embed(self.lexicon.translate(program, rows))
        starts = np.cumsum([0, *(len(program.rows[clause]) for clause in clauses[:-1])])
        heads = atoms[starts]
        return np.concatenate([heads, np.add.reduceat(atoms, starts) - heads], axis=1)


@dataclass(frozen=True, eq=False)
class Guide:
    """Scores a goal and a clause. `horn_jax.learn` trains one."""

    encoder: Encoder
    layers: tuple[Layer, ...]  # from a goal beside a clause, to the logits of `Scores`
    usage: Mapping[str, int] = field(default_factory=dict)  # in training proofs, by a rule's text
    heuristic: str = "scorer"  # of `guided`: `scorer`, `usage`, or `none` if neither helps
    trials: Mapping[str, Any] = field(default_factory=dict)  # on validation queries, by heuristic

    def priorities(self, program: Program) -> dict[int, float]:
        """By clause number: how often a rule was used, as a share of its predicate's commonest."""
        found: dict[int, float] = {}
        for numbers in map(program.rules_of, program.rules):
            uses = [self.usage.get(str(program.clause(n)), 0) + _UNUSED for n in numbers]
            most = max(uses)
            found |= {n: _DECAY * own / most for n, own in zip(numbers, uses, strict=True)}
        return found

    def scorer(self, program: Program) -> Scorer:
        """Works for any program: a symbol that training never saw adds nothing to its atom."""
        embedded: dict[int, np.ndarray] = {}

        def score(pattern: Row, clauses: Sequence[int]) -> Scores:
            if new := [clause for clause in clauses if clause not in embedded]:
                embedded.update(zip(new, self.encoder.embed_clauses(program, new), strict=True))
            goal = self.encoder.embed(self.encoder.lexicon.translate(program, [pattern]))
            inputs = np.hstack([goal.repeat(len(clauses), 0), [embedded[c] for c in clauses]])
            logits = _forward(inputs, self.layers).astype(float)
            # `scipy.special.expit` would double the start-up of a guided query.
            return Scores(*np.exp(-np.logaddexp(0, -logits)).T.tolist())

        return score

    def save(self, path: str | Path) -> None:
        lexicon = self.encoder.lexicon
        # Prolog text keeps 1, 1.0 and '1' apart.
        constants = str(Clause(Atom("constants", lexicon.constants)))
        arrays = {
            "lexicon": storage.pack_json([lexicon.predicates, constants, lexicon.num_variables]),
            "steering": storage.pack_json([self.usage, self.heuristic, self.trials]),
            "table": self.encoder.table,
        }
        for part, layers in (("encoder", self.encoder.layers), ("scorer", self.layers)):
            for index, (kernel, bias) in enumerate(layers):
                arrays |= {f"{part}_kernel_{index}": kernel, f"{part}_bias_{index}": bias}
        storage.write_arrays(Path(path), arrays)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Reads a file that `save` wrote, or the guide in a run folder of `launch.horn`."""
        path = Path(path) / "guide.npz" if Path(path).is_dir() else Path(path)
        verify(path)
        arrays = storage.read_arrays(path)
        if "lexicon" not in arrays:
            raise InputError(f"{path}: is not a guide")
        predicates, text, num_variables = storage.unpack_json(arrays["lexicon"])
        constants: Any = parse_clauses(text)[0].head.args
        lexicon = Lexicon(tuple(map(tuple, predicates)), constants, num_variables)

        def layers(part: str) -> tuple[Layer, ...]:
            indices = range(sum(name.startswith(f"{part}_kernel") for name in arrays))
            return tuple(
                (arrays[f"{part}_kernel_{i}"], arrays[f"{part}_bias_{i}"]) for i in indices
            )

        choice = storage.unpack_json(arrays["steering"]) if "steering" in arrays else ()
        return cls(Encoder(lexicon, arrays["table"], layers("encoder")), layers("scorer"), *choice)


def _forward(inputs: np.ndarray, layers: Sequence[Layer]) -> np.ndarray:
    for kernel, bias in layers[:-1]:
        inputs = np.maximum(inputs @ kernel + bias, 0)
    return inputs @ layers[-1][0] + layers[-1][1]
