"""Applies rules to a graph: answers, checks, missing facts and suspect ones, all by name."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache, partial
from itertools import islice
from typing import overload

import numpy as np
from scipy import sparse

from reasoner.errors import InputError
from reasoner.hooks import Hooks
from reasoner.kg.constraints.blame import Blame, accused, blame
from reasoner.kg.constraints.checking import Checker
from reasoner.kg.constraints.facts import Fact, Facts, as_fact
from reasoner.kg.constraints.mining.counted import Counted
from reasoner.kg.constraints.oddness import Oddness
from reasoner.kg.data.arcs import X, Y, arc_of, inverse, orient, relation_of
from reasoner.kg.data.fact_table import Rows, as_triples
from reasoner.kg.data.graph import Graph
from reasoner.kg.data.vocabulary import Triple
from reasoner.kg.grounding.grounder import Budget, Grounder
from reasoner.kg.prediction.answers import (
    Answerer,
    Answers,
    Prediction,
    best_answers,
    judge,
    shortlisted,
    warn_of_skipped,
)
from reasoner.kg.prediction.arrays import groundings_of, scores_of
from reasoner.kg.prediction.audit import Suspect, with_evidence
from reasoner.kg.prediction.curation import Curation, Missing, admitted, suspect_evidence
from reasoner.kg.prediction.examples import exceptions
from reasoner.kg.prediction.explanation import Reason
from reasoner.kg.prediction.features import LOG_SHARE
from reasoner.kg.prediction.missing import likeliest_missing, usual_arcs
from reasoner.kg.prediction.probability.calibration import Calibration
from reasoner.kg.prediction.probability.teaching import taught
from reasoner.kg.prediction.ranked.cases import best_bindings
from reasoner.kg.prediction.ranked.query import linked
from reasoner.kg.prediction.ranked.results import Answer, ranked_answers
from reasoner.kg.prediction.ranked.search import default_beam
from reasoner.kg.prediction.ranking import LAST
from reasoner.kg.prediction.suspects import BREACHES, most_suspect
from reasoner.kg.rules.rule import Rule
from reasoner.kg.rules.rule_set import RuleSet
from reasoner.logic.parser import parse_query
from reasoner.logic.terms import Atom
from reasoner.runtime import memory

_ANCHORS = 3000  # scored at least, in a search for missing facts
_HOPELESS = 0.01  # the probability below which no more are sought in place of forbidden ones
_USUAL_ARCS, _WORTH_A_LOOK = 12, 0.1  # for the missing facts of one entity, and their probability
_CHUNK = 50_000  # facts that are checked at once
_ARC_BYTES = 24  # for each entity, of an arc whose scorer is kept


@dataclass(frozen=True)
class Check:
    fact: Triple
    score: float | None  # None with an `error`, and for a self-loop that the relation never has
    probability: float | None
    known: bool
    error: str | None = None


class Predictor:
    """`facts` are triples of names, a DataFrame, or [N, 3] numbered by the rules' vocabulary."""

    def __init__(
        self,
        facts: Graph | np.ndarray | Rows,
        rules: RuleSet,
        calibration: Calibration | None = None,
        *,
        rule_memory: float = Budget.memory,
        curation: Curation | None = None,
        workers: int | None = 1,
        hooks: Hooks | None = None,
    ) -> None:
        """`workers` judge the facts for `suspects`; None is one for each core."""
        self._workers, self._hooks = workers, hooks
        self._curation = curation or Curation(tuple, is_typed=False)
        self._names, self.rules = rules.vocabulary, rules
        names = self._names
        if not isinstance(facts, Graph):
            if not (isinstance(facts, np.ndarray) and facts.dtype.kind in "iu"):
                facts = self._all_ids(set(as_triples(facts)))
            facts = Graph(facts, len(names.entities), len(names.relations), names.values)
        self._graph = facts
        self.calibration = calibration or Calibration({})
        self._belief = lru_cache(_CHUNK)(self._judged)  # One known fact is in the way of many.
        self._counted = Counted(names, self._graph)
        barred = self._numbered(self._curation.rejected)
        barred = barred[(barred >= 0).all(axis=1)]
        make = partial(
            Answerer,
            Grounder(self._graph, rule_memory),
            rules,
            self.calibration,
            rejected=Graph(barred, len(names.entities), len(names.relations))
            if len(barred)
            else None,
            types=self._counted if self._curation.is_typed else None,
        )
        room = 2 * min(self._graph.cache_bytes, memory.for_a_cache())
        self._answerer = lru_cache(max(16, room // (_ARC_BYTES * self._graph.num_entities)))(make)

    def answer(
        self,
        head: str | None,
        relation: str,
        tail: str | None,
        *,
        top_k: int = 10,
        include_known: bool = False,
        reasons: int = 5,
    ) -> list[Prediction]:
        """The likeliest entities for the end that is None, but none for which nothing speaks.

        Raises:
            InputError: With the nearest names, for one that the graph lacks.
        """
        arc, anchor = self._asked(head, relation, tail)
        return best_answers(self._answerer, arc, anchor, top_k, include_known, reasons)

    def count_known(self, head: str | None, relation: str, tail: str | None) -> int:
        """The facts that `answer` leaves out, unless it is to `include_known`."""
        arc, anchor = self._asked(head, relation, tail)
        return len(self._graph.adjacency(arc).neighbours(anchor))

    def query(
        self,
        query: str | Sequence[Atom],
        *,
        top_k: int = 10,
        reasons: int = 5,
        beam: int | None = None,
    ) -> list[Answer]:
        """The best answers to several atoms, such as `born_in(X, _C), city_in(_C, italy)`.

        Args:
            reasons: For each predicted atom. With 0, none are looked for.
            beam: The entities from which an atom is predicted. By default a million over the
                number of entities, and at least 32.
        """
        if min(top_k, 1 if beam is None else beam) < 1:
            raise InputError("top_k and beam must be at least 1")
        goals = parse_query(query, numerals_as_names=True) if isinstance(query, str) else query
        links, beam = linked(goals, self._names), beam or default_beam(self._graph.num_entities)

        @cache
        def answers(arc: int, anchor: int) -> Answers:
            return Answers(self._answerer(arc), anchor)

        @cache
        def because(fact: Triple, given: int) -> tuple[Reason, ...]:
            if not reasons:
                return ()
            head, relation, tail = self._ids(fact)
            anchor, entity = orient(arc := arc_of(relation, given), head, tail)
            (found,) = answers(arc, anchor).explained(np.array([entity]), reasons, backed=False)
            return found.because

        found = best_bindings(self._graph, self._answerer, links, top_k, beam)
        return ranked_answers(found, links, self._names, because, bool(self.calibration.laws))

    def check(self, fact: Triple, *, reasons: int = 5) -> Prediction:
        """What speaks for one fact. A known fact is no evidence for itself."""
        head, relation, tail = self._ids(fact)
        found, arc = self._explained(fact, reasons), arc_of(relation)
        chance = judge(self._answerer, relation, np.array([[head, tail]])).probability(0)
        known = tail in self._graph.adjacency(arc).neighbours(head)
        return replace(found, probability=chance, known=known)

    def check_all(self, facts: Rows) -> Iterator[Check]:
        """As `check` without its reasons, for any number of facts, in their order.

        One with a name that the graph lacks has an `error`.
        """
        triples = as_triples(facts, with_gaps=True)
        while chunk := list(islice(triples, _CHUNK)):
            yield from self._check_chunk(chunk)

    def scores(self, facts: Iterable[Triple]) -> np.ndarray:
        """[N, 2] as a tail and as a head."""
        return scores_of(self._answerer, self._all_ids(facts))

    def groundings(self, facts: Iterable[Triple]) -> sparse.csr_array:
        """[N, rules] in the order of `rules`."""
        return groundings_of(self._answerer(0).grounder, self.rules, self._all_ids(facts))

    def missing(
        self, number: int, relations: Iterable[str] | None = None, *, spread: bool = False
    ) -> list[Missing]:
        """The likeliest facts that the graph lacks, without their reasons.

        With `spread`, a relation's k-th fact competes with 1/k of its probability.

        A fact is listed only if the rules, without the priors, are in its favour. Only the heads
        with the highest `noisy_or` are scored: at least 3,000, and three for each fact.
        """
        arcs, admit = self._arcs(relations), cache(self._admitted)
        asked = shortlisted(number) if self._curation.constraints() else number
        while True:
            found = likeliest_missing(
                self._answerer, arcs, asked, max(_ANCHORS, 3 * number), spread
            )
            kept = list(islice(filter(None, map(admit, found)), number))
            if len(kept) == number or len(found) < asked:
                return kept
            if (last := found[-1].probability) is not None and last < _HOPELESS:
                return kept
            asked *= 4

    def missing_of(self, entity: str, number: int) -> list[Missing]:
        """As `missing`, with an entity at one end; in the relations that its like have most."""
        anchor, ruled = self._names.entity(entity), set(self._arcs(None))
        arcs = (a for a in usual_arcs(self._graph, anchor) if arc_of(relation_of(a)) in ruled)
        found = {
            each.fact: each
            for arc in islice(arcs, _USUAL_ARCS)
            if not self._answerer(inverse(arc)).misfits[anchor]
            for each in best_answers(self._answerer, arc, anchor, 3, False, 1)
            if (each.probability or 0) >= _WORTH_A_LOOK
        }
        best = sorted(found.values(), key=lambda each: -(each.probability or 0))
        return list(islice(filter(None, map(self._admitted, best)), number))

    def exceptions(self, rule: Rule, number: int) -> list[list[Triple]]:
        """Some facts that a rule predicts and the graph lacks, each before those that give it."""
        found = islice(exceptions(self._answerer(arc_of(rule.relation)).grounder, rule), number)
        return [self._names.decode(np.array(facts)) for facts in found]

    def suspects(
        self, number: int, relations: Iterable[str] | None = None, *, bounded: bool = False
    ) -> list[Suspect]:
        """The known facts and values that are likeliest to be wrong, without the rules' reasons.

        With `bounded`, the rules judge only about 100,000: those with the least usual tails.
        """
        names = None if relations is None else self._names.labels.relations.ids(relations)
        return most_suspect(
            self._answerer,
            self.checker,
            self._counted,
            number,
            names,
            self._confirmed,
            is_bounded=bounded,
            workers=self._workers,
            hooks=self._hooks,
        )

    def taught(self, truth: Mapping[Triple, bool]) -> Calibration:
        """Its calibration, moved by a person's verdicts on facts that it proposed."""
        return taught(self.calibration, self._answerer, self._names, truth)

    @overload
    def explain(self, prediction: Missing, *, reasons: int = 5) -> Missing: ...
    @overload
    def explain(self, prediction: Prediction, *, reasons: int = 5) -> Prediction: ...
    @overload
    def explain(self, prediction: Suspect, *, reasons: int = 5) -> Suspect: ...
    def explain(
        self, prediction: Prediction | Suspect, *, reasons: int = 5
    ) -> Prediction | Suspect:
        """Adds the reasons to one of the `missing` facts, or of the `suspects`."""
        if isinstance(prediction, Suspect):
            return self._explained_suspect(prediction, reasons)
        found = self._explained(prediction.fact, reasons)
        prediction = replace(prediction, score=found.score, because=found.because)
        if not isinstance(prediction, Missing) or not self._curation.constraints():
            return prediction
        rival = self._explained(prediction.replaces, reasons).because if prediction.replaces else ()
        doubted = suspect_evidence(prediction, self.checker, self._blamed)
        return replace(prediction, replaced_because=rival, rests_on=doubted)

    @cached_property
    def checker(self) -> Checker:
        return Checker(Facts(self._names, self._graph), self._curation.constraints())

    @cached_property
    def _confirmed(self) -> set[Fact]:
        return {as_fact(fact, self._names) for fact in self._curation.confirmed}

    @cached_property
    def _blamed(self) -> dict[Fact, Blame]:
        """By the constraints alone, since the rules take long to judge every fact."""
        odd, checker, spared = Oddness(self._counted), self.checker, self._confirmed
        parties = accused(checker, self._counted, BREACHES)
        return blame(checker, parties, lambda f: 0 if type(f[2]) is str else odd(f), spared)

    def _admitted(self, found: Prediction) -> Missing | None:
        if not self._curation.constraints():
            return Missing(found.fact, found.score, found.probability, False)
        return admitted(found, self.checker, self._confirmed, self._belief)

    def _judged(self, fact: Triple) -> float:
        head, relation, tail = self._ids(fact)
        verdicts = judge(self._answerer, relation, np.array([[head, tail]]))
        return verdicts.probability(0) or float(np.exp(verdicts.features[0, LOG_SHARE]))

    def _explained(self, fact: Triple, reasons: int) -> Prediction:
        head, relation, tail = self._ids(fact)
        answers = Answers(self._answerer(arc_of(relation)), head, tail)
        return next(answers.explained(np.array([tail]), reasons, backed=False))

    def _explained_suspect(self, suspect: Suspect, reasons: int) -> Suspect:
        """The constraints' repair comes before the rules' alternatives."""
        if suspect.fact[1] in self._names.values.ids:
            return suspect
        instead = [self.check(each.fact, reasons=reasons) for each in suspect.instead]
        if not self.rules.of(self._names.relation(suspect.fact[1])):
            return replace(suspect, instead=tuple(instead))
        found = with_evidence(self._answerer, self._ids(suspect.fact), reasons)
        for other in found.instead:
            is_open = other.known or not self.checker.forbids(other.fact, [suspect.fact])
            if is_open and all(other.fact != each.fact for each in instead):
                instead.append(other)
        return replace(suspect, because=suspect.because + found.because, instead=tuple(instead[:2]))

    def _asked(self, head: str | None, relation: str, tail: str | None) -> tuple[int, int]:
        """A query's arc and anchor."""
        given = tail if head is None else head
        if given is None or None not in (head, tail):
            raise InputError("a query needs exactly one missing end")
        arc = arc_of(self._names.relation(relation), Y if head is None else X)
        return arc, self._names.entity(given)

    def _ids(self, fact: Triple) -> tuple[int, int, int]:
        names, (head, relation, tail) = self._names, fact
        return names.entity(head), names.relation(relation), names.entity(tail)

    def _all_ids(self, facts: Iterable[Triple]) -> np.ndarray:
        return np.array(list(map(self._ids, facts)), np.int32).reshape(-1, 3)

    def _numbered(self, facts: Iterable[Triple]) -> np.ndarray:
        """[N, 3] with -1 for a name that the graph lacks."""
        tables = self._names.entity_ids, self._names.relation_ids, self._names.entity_ids
        ids = [[t.get(n, -1) for t, n in zip(tables, fact, strict=True)] for fact in facts]
        return np.array(ids, np.int32).reshape(-1, 3)

    def _arcs(self, relations: Iterable[str] | None) -> list[int]:
        """Of the tail queries of those that have a rule."""
        names = self._names.relations if relations is None else relations
        ids = dict.fromkeys(map(self._names.relation, [names] if isinstance(names, str) else names))
        return [arc_of(relation) for relation in ids if self.rules.of(relation)]

    def _check_chunk(self, facts: list[Triple]) -> list[Check]:
        ids = self._numbered(facts)
        checks, is_named, skipped = dict[int, Check](), (ids >= 0).all(axis=1), 0
        for row in np.flatnonzero(~is_named).tolist():
            kind = "relation" if (place := int(ids[row].argmin())) == 1 else "entity"
            error = f"the graph has no {kind} {facts[row][place]!r}"
            if facts[row][1] in self._names.values.ids:
                error = f"{facts[row][1]} holds values, and has no rules"
            checks[row] = Check(facts[row], None, None, False, error)
        for relation in np.unique(ids[is_named, 1]).tolist():
            rows = np.flatnonzero(is_named & (ids[:, 1] == relation))
            verdicts = judge(self._answerer, relation, pairs := ids[rows, ::2])
            known = self._graph.adjacency(arc_of(relation)).has(*pairs.T)
            skipped += verdicts.skipped
            for at, (row, score) in enumerate(
                zip(rows.tolist(), verdicts.scores.tolist(), strict=True)
            ):
                figures = score if score > LAST else None, verdicts.probability(at)
                checks[row] = Check(facts[row], *figures, bool(known[at]))
        warn_of_skipped(skipped, "some facts")
        return [checks[row] for row in range(len(facts))]
