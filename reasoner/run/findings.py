"""A run's suspect and missing facts. They take long to find, so its folder keeps them."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, Self

from scipy import special

from reasoner.errors import InputError
from reasoner.kg import Missing, Prediction, Reason, Suspect
from reasoner.kg.prediction.audit import Violation
from reasoner.kg.prediction.beliefs import TYPICAL
from reasoner.kg.prediction.suspects import bounds_in_words
from reasoner.run.folder import FINDINGS, Folder, digest
from reasoner.run.theory import Theory
from reasoner.runtime import storage

EXPLAINED_SUSPECTS, EXPLAINED_MISSING = 20, 50  # the first of each list
_SUSPECTS, _MISSING = 500, 400

Finding = Suspect | Missing

_PARTS = {
    "because": Reason,
    "replaced_because": Reason,
    "instead": Prediction,
    "violates": Violation,
}


@dataclass(frozen=True)
class Findings:
    suspects: Sequence[Suspect]
    missing: Sequence[Missing]  # spread over the relations
    meaning: str  # of their probabilities
    limits: str = ""  # in words, if not every fact was judged

    @classmethod
    def of(cls, theory: Theory) -> Self:
        own = theory.predictor
        suspects, missing = (
            own.suspects(_SUSPECTS, bounded=True),
            own.missing(_MISSING, spread=True),
        )
        suspects[:EXPLAINED_SUSPECTS] = [own.explain(e) for e in suspects[:EXPLAINED_SUSPECTS]]
        missing[:EXPLAINED_MISSING] = [own.explain(e) for e in missing[:EXPLAINED_MISSING]]
        limits = bounds_in_words(len(theory.dataset.usable), own.checker)
        return cls(suspects, missing, theory.calibration.meaning, limits)

    @cached_property
    def doubted(self) -> list[Suspect]:
        """The `suspects` against which something speaks. A clean graph has a list of them too."""
        return [
            each
            for each in self.suspects
            if each.violates
            or any(own.name == "typo" for own in each.because)
            or (each.probability or 0) < special.expit(TYPICAL)
        ]

    @property
    def explained(self) -> list[Finding]:
        """Those that have their reasons."""
        return [*self.suspects[:EXPLAINED_SUSPECTS], *self.missing[:EXPLAINED_MISSING]]

    def save(self, folder: Folder) -> None:
        storage.write_json(folder.path / FINDINGS, asdict(self) | {"of": _origin(folder)})

    @classmethod
    def load(cls, folder: Folder) -> Self | None:
        """None unless the folder has those of its present rules and facts."""
        try:
            found = storage.read_json(folder.path / FINDINGS)
        except InputError:
            return None
        if found.get("of") != _origin(folder):
            return None
        suspects = [_record(Suspect, each) for each in found["suspects"]]
        missing = [_record(Missing, each) for each in found["missing"]]
        return cls(suspects, missing, found["meaning"], found.get("limits", ""))


def _origin(folder: Folder) -> str | None:
    return digest([folder.checksum_of_rules(), folder.config["data"]["checksum"]])


def _record(kind: type, fields: dict[str, Any]) -> Any:
    """Undoes `asdict`."""
    parts = {n: tuple(_record(_PARTS[n], e) for e in fields[n]) for n in fields if n in _PARTS}
    return kind(**{name: _tuples(value) for name, value in fields.items()} | parts)


def _tuples(value: Any) -> Any:
    return tuple(map(_tuples, value)) if isinstance(value, list) else value
