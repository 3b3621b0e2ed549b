"""Weighted rules and priors, and their files."""

import json
import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

from reasoner.errors import InputError
from reasoner.kg.data.arcs import arc_of, given_variable, relation_of
from reasoner.kg.data.vocabulary import Vocabulary
from reasoner.kg.rules.clauses import from_clause, to_clause
from reasoner.kg.rules.counts import Counts
from reasoner.kg.rules.network import UNKNOWN, Network
from reasoner.kg.rules.rule import Rule, length_penalty
from reasoner.kg.rules.weighting import LOG, PRIORS, ROUTES, Weight, Weighting
from reasoner.logic.names import quote
from reasoner.logic.parser import parse_clause
from reasoner.runtime import storage
from reasoner.runtime.manifest import MANIFEST, find_fault, is_as_written, verify
from reasoner.runtime.parts import storable

_ENDS = ("tail", "head")
_DEFINING_F1 = 0.6

_log = logging.getLogger(__name__)


@storable
@dataclass(frozen=True)
class WeightedRule:
    """Each pair of weights is for a candidate tail, and for a candidate head."""

    rule: Rule
    counts: Counts
    origin: str
    weights: tuple[float, float]  # added if the rule fires
    grounding_weights: tuple[float, float] = (0.0, 0.0)  # times the log of its groundings


def is_definition(each: WeightedRule) -> bool:
    """Whether it gives most of a relation's facts and little else, from other relations."""
    rule = each.rule
    return each.counts.f1 >= _DEFINING_F1 and not (rule.is_unary or rule.is_recursive)


def best_first(each: WeightedRule) -> tuple[float, bool, float]:
    """The order in which to show a relation's rules. Types come last: they say least."""
    counts, fit = each.counts.held_out, 0.0
    if is_definition(each):
        fit = counts.penalised_f1(length_penalty(each.rule.length))
    return -fit, each.rule.shape == "type", -counts.support * counts.smoothed_confidence**2


class RuleSet:
    """What a run has learned: rules over a graph's names, with their counts and weights."""

    def __init__(
        self,
        vocabulary: Vocabulary,
        rules: Iterable[WeightedRule],
        priors: Mapping[int, dict[str, float]] | None = None,
        measured: Callable[[], "RuleSet"] | None = None,
    ) -> None:
        """`priors` has weights by name for each arc: `2 * relation`, plus 1 for a head query."""
        self.vocabulary, self._measured = vocabulary, measured
        self.priors = dict(priors or {})
        self.network: Network | None = None
        self._by_relation: dict[int, list[WeightedRule]] = defaultdict(list)
        for rule in rules:
            self._by_relation[rule.rule.relation].append(rule)
        self._path, self._unparsed = Path(), dict[int, list[tuple[int, bytes]]]()  # numbered lines

    def __iter__(self) -> Iterator[WeightedRule]:
        relations = sorted({*self._by_relation, *self._unparsed})
        return (rule for relation in relations for rule in self.of(relation))

    def __len__(self) -> int:
        return sum(map(len, self._by_relation.values())) + sum(map(len, self._unparsed.values()))

    @cached_property
    def measured(self) -> "RuleSet":
        """The rules as the training facts alone gave them, so that held-out facts can judge them.

        Those of one file were then counted and fitted again, on all of its facts.
        """
        return self._measured().with_network(self.network) if self._measured else self

    @property
    def rests_on_all_facts(self) -> bool:
        return self._measured is not None

    @property
    def is_corrected(self) -> bool:
        """Whether it has a network that validation facts spoke for."""
        return bool(self.network and self.network.scale)

    def measured_as(self, rules: "RuleSet") -> "RuleSet":
        return RuleSet(self.vocabulary, self, self.priors, partial(copy, rules))

    def with_network(self, network: Network | None) -> "RuleSet":
        """The same rules, which that corrects."""
        found = copy(self)
        vars(found).pop("measured", None)
        found.network = network and network.for_relations(self.vocabulary.relations)
        return found

    def scores(self, relation: int) -> bool:
        """Whether any term does, for the candidates of a relation."""
        return bool(self.of(relation)) or arc_of(relation) in self.priors

    def of(self, relation: int) -> list[WeightedRule]:
        if lines := self._unparsed.get(relation):
            self._by_relation[relation] = [
                _parse_line(self._path, *e, self.vocabulary) for e in lines
            ]
            self._unparsed = {r: own for r, own in self._unparsed.items() if r != relation}
        return self._by_relation.get(relation, [])

    def weighting(self, arc: int) -> Weighting:
        own, end = self.network, given_variable(arc)
        is_known = own is not None and own.own_arcs[arc] != UNKNOWN
        is_used = self.is_corrected and is_known and self.scores(relation_of(arc))
        found = Weighting({}, self.priors.get(arc, {}), own if is_used else None)
        for each in self.of(relation_of(arc)):
            weight = Weight(each.weights[end], each.grounding_weights[end])
            if any(weight):
                earlier = found.rules.get(each.rule, Weight(0))
                found.rules[each.rule] = Weight(earlier[0] + weight[0], earlier[1] + weight[1])
        return found

    def text(self, rule: WeightedRule) -> str:
        return str(to_clause(rule.rule, self.vocabulary))

    def for_vocabulary(self, vocabulary: Vocabulary) -> "RuleSet":
        """The same rules for another graph, without those that use a name which it lacks."""
        rules = []
        for each in self:
            with suppress(InputError):
                rule = from_clause(to_clause(each.rule, self.vocabulary), vocabulary)
                rules.append(replace(each, rule=rule))
        priors = {
            arc_of(vocabulary.relation_ids[name], given_variable(arc)): weights
            for arc, weights in self.priors.items()
            if (name := self.vocabulary.relations[relation_of(arc)]) in vocabulary.relation_ids
        }
        found = RuleSet(vocabulary, rules, priors)
        if self._measured:
            found._measured = partial(_measured_for, self, vocabulary)
        return found.with_network(self.network)

    def suited_to(self, vocabulary: Vocabulary) -> "RuleSet":
        """`for_vocabulary`, with a warning for the rules that are lost, or an error if all are."""
        if vocabulary == self.vocabulary:
            return self
        usable = self.for_vocabulary(vocabulary)
        if len(self) and not len(usable):
            example = self.text(next(iter(self)))
            raise InputError(f"every rule has a name that the graph lacks, such as {example}")
        if lost := len(self) - len(usable):
            _log.warning(
                "warning: %d of %d rules have a name that the graph lacks", lost, len(self)
            )
        return usable

    def save(self, path: str | Path) -> None:
        """Writes `NAME.jsonl`, and beside it those of `rule_files` that it needs."""
        path = Path(path)
        if self._measured:
            self.measured.with_network(None).save(_measured_file(path))
        elif not path.with_name(MANIFEST).exists():  # A run's stay, to measure its edited rules.
            for name in rule_files(path.name)[2:]:
                path.with_name(name).unlink(missing_ok=True)
        if self.network:
            self.network.save(network_file(path))
        elif not path.with_name(MANIFEST).exists():
            network_file(path).unlink(missing_ok=True)
        if self.priors:
            relations = sorted({relation_of(arc) for arc in self.priors})
            storage.write_json_lines(_priors_file(path), map(self._priors_record, relations))
        else:
            _priors_file(path).unlink(missing_ok=True)
        storage.write_json_lines(path, map(self.record, self))

    @classmethod
    def load(cls, path: str | Path, vocabulary: Vocabulary) -> Self:
        """In a run folder, a lost file is an InputError, and one that has changed gets a warning.

        Of a file that is as its run wrote it, a relation's rules are parsed when they are needed.
        """
        verify(path := Path(path))
        lost = not _priors_file(path).exists() and find_fault(_priors_file(path))
        if lost and (fault := find_fault(path)) and not fault.lost:
            _log.warning("warning: %s", lost.message)  # Edited rules may be saved without priors.
        else:
            verify(_priors_file(path))
        priors: dict[int, dict[str, float]] = {}
        if _priors_file(path).exists():
            for place, record in storage.read_json_lines(_priors_file(path)):
                priors |= _parse_priors(record, vocabulary, place)
        has_measured = _measured_file(path).exists() or find_fault(_measured_file(path))
        measured = partial(_load_measured, path, vocabulary) if has_measured else None
        if is_as_written(path):
            found = cls(vocabulary, (), priors, measured)
            found._path, found._unparsed = path, _by_head(path, vocabulary)
        else:
            lines = storage.read_json_lines(path)
            found = cls(
                vocabulary, (_parse(r, vocabulary, at) for at, r in lines), priors, measured
            )
        if (own := network_file(path)).exists() or find_fault(own):
            verify(own)
            found.network = Network.load(own, vocabulary.relations)
        return found

    def _priors_record(self, relation: int) -> dict[str, Any]:
        ends = {end: self.priors.get(arc_of(relation, side), {}) for side, end in enumerate(_ENDS)}
        return {"relation": self.vocabulary.relations[relation], **ends}

    def records(self) -> list[dict[str, Any]]:
        """For a DataFrame: each rule's relation, text, counts and weights, from the best down."""
        records = []
        for each in sorted(self, key=lambda each: (each.rule.relation, best_first(each))):
            record = {
                "relation": self.vocabulary.relations[each.rule.relation],
                **self.record(each),
            }
            for key in ("weights", "grounding_weights"):
                record |= {f"{end}_{key[:-1]}": weight for end, weight in record.pop(key).items()}
            records.append(record)
        return records

    def record(self, rule: WeightedRule) -> dict[str, Any]:
        """Its line of a rule file."""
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
            "weights": dict(zip(_ENDS, rule.weights, strict=True)),
            "grounding_weights": dict(zip(_ENDS, rule.grounding_weights, strict=True)),
        }


def rule_files(name: str) -> tuple[str, ...]:
    """A file of rules and its priors, and the same two for the `measured` rules."""
    paths = Path(name), _measured_file(Path(name))
    return tuple(file.name for path in paths for file in (path, _priors_file(path)))


def network_file(path: Path) -> Path:
    return path.with_suffix(".network.npz")


def _measured_file(path: Path) -> Path:
    return path.with_suffix(".measured.jsonl")


def _load_measured(path: Path, vocabulary: Vocabulary) -> RuleSet:
    """They stand for the rules of `path`, so they must not miss an edit that was made by hand."""
    measured = _measured_file(path)
    for own, twin in ((path, measured), (_priors_file(path), _priors_file(measured))):
        if find_fault(own) and not find_fault(twin):
            raise InputError(
                f"{own}: was changed by hand, and the test facts, which it has seen, cannot"
                f" judge it; make the same change in {twin.name}, or use launch.rules --veto"
            )
    return RuleSet.load(measured, vocabulary)


def _by_head(path: Path, vocabulary: Vocabulary) -> dict[int, list[tuple[int, bytes]]]:
    """Only a line that begins otherwise than the one before it is parsed."""
    found, start = defaultdict[int, list[tuple[int, bytes]]](list), None
    with path.open("rb") as lines:
        for number, line in enumerate(lines, 1):
            if start is None or not line.startswith(start):
                relation = _parse_line(path, number, line, vocabulary).rule.relation
                head = {"rule": quote(vocabulary.relations[relation]) + "("}
                start = json.dumps(head, ensure_ascii=False).removesuffix('"}').encode()
            found[relation].append((number, line))
    return dict(found)


def _parse_line(path: Path, number: int, line: bytes, vocabulary: Vocabulary) -> WeightedRule:
    place = f"{path}:{number}"
    return _parse(storage.decode(line.decode(), place), vocabulary, place)


def _measured_for(rules: RuleSet, vocabulary: Vocabulary) -> RuleSet:
    return rules.measured.for_vocabulary(vocabulary)


def _priors_file(path: Path) -> Path:
    return path.with_suffix(".priors.jsonl")


def _parse_priors(
    record: dict[str, Any], vocabulary: Vocabulary, place: str
) -> dict[int, dict[str, float]]:
    try:
        arc = arc_of(vocabulary.relation_ids[record["relation"]])
        priors = [{name: float(weight) for name, weight in record[e].items()} for e in _ENDS]
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"{place}: not a relation with its priors ({error!r})") from None
    if unknown := set().union(*priors) - {*PRIORS, *ROUTES, *(name + LOG for name in ROUTES)}:
        raise InputError(f"{place}: there is no prior {min(unknown)!r}")
    return dict(enumerate(priors, arc))


def _parse(record: dict[str, Any], vocabulary: Vocabulary, place: str) -> WeightedRule:
    try:
        clause = parse_clause(record["rule"], f"{place}: rule")
        counts = Counts(*(record[name] for name in Counts._fields if name != "fingerprint"))
        pairs = record["weights"], record.get("grounding_weights", dict.fromkeys(_ENDS, 0))
        weights = [(float(pair["tail"]), float(pair["head"])) for pair in pairs]
        return WeightedRule(
            from_clause(clause, vocabulary, place), counts, record["origin"], *weights
        )
    except InputError:
        raise
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"{place}: not a rule with its counts and weights ({error!r})") from None
