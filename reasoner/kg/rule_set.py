"""Weighted rules, and `rules.jsonl`."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from reasoner import storage
from reasoner.errors import InputError
from reasoner.kg.clauses import from_clause, to_clause
from reasoner.kg.counts import Counts
from reasoner.kg.dataset import Vocabulary
from reasoner.kg.rule import Rule
from reasoner.logic.parser import parse_clauses


@dataclass(frozen=True)
class WeightedRule:
    rule: Rule
    counts: Counts
    origin: str
    weights: tuple[float, float]  # what it adds to a candidate tail, and to a candidate head


class RuleSet:
    """What a run has learned: rules over a graph's names, with their counts and weights."""

    def __init__(self, vocabulary: Vocabulary, rules: Iterable[WeightedRule]) -> None:
        self.vocabulary = vocabulary
        self._by_relation: dict[int, list[WeightedRule]] = defaultdict(list)
        for rule in rules:
            self._by_relation[rule.rule.relation].append(rule)

    def __iter__(self) -> Iterator[WeightedRule]:
        return (rule for relation in sorted(self._by_relation) for rule in self.of(relation))

    def __len__(self) -> int:
        return sum(map(len, self._by_relation.values()))

    def of(self, relation: int) -> list[WeightedRule]:
        return self._by_relation.get(relation, [])

    def text(self, rule: WeightedRule) -> str:
        return str(to_clause(rule.rule, self.vocabulary))

    def save(self, path: Path) -> None:
        storage.write_json_lines(path, map(self._record, self))

    @classmethod
    def load(cls, path: Path, vocabulary: Vocabulary) -> Self:
        records = storage.read_json_lines(path)
        return cls(vocabulary, (_parse(record, vocabulary, place) for place, record in records))

    def _record(self, rule: WeightedRule) -> dict[str, Any]:
        counts = rule.counts
        return {
            "rule": self.text(rule),
            "shape": rule.rule.shape,
            "origin": rule.origin,
            "support": counts.support,
            "body_size": counts.body_size,
            "coverage": counts.coverage,
            "confidence": counts.confidence,
            "pca_confidence": counts.pca_confidence,
            "held_out_confidence": counts.held_out.confidence,
            "exact": counts.exact,
            "pca_body_size": counts.pca_body_size,
            "head_size": counts.head_size,
            "held_out_support": counts.held_out_support,
            "weights": {"tail": rule.weights[0], "head": rule.weights[1]},
        }


def _parse(record: dict[str, Any], vocabulary: Vocabulary, place: str) -> WeightedRule:
    try:
        (clause,) = parse_clauses(record["rule"], f"{place}: rule")
        counts = Counts(*(record[name] for name in Counts._fields if name != "fingerprint"))
        weights = (float(record["weights"]["tail"]), float(record["weights"]["head"]))
        return WeightedRule(
            from_clause(clause, vocabulary, place), counts, record["origin"], weights
        )
    except InputError:
        raise
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"{place}: not a rule with its counts and weights ({error!r})") from None
