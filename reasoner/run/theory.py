"""Facts with weighted rules, and all that can be asked of them."""

import logging
from collections.abc import Callable, Iterable, Iterator
from copy import deepcopy
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

import numpy as np
from scipy import sparse

from reasoner.errors import InputError
from reasoner.hooks import Hooks
from reasoner.kg import (
    Answer,
    Check,
    Duplicate,
    Missing,
    Prediction,
    Predictor,
    Suspect,
    calibrate,
)
from reasoner.kg.constraints.constraint import Constraint
from reasoner.kg.constraints.own import applicable
from reasoner.kg.data.dataset import Dataset
from reasoner.kg.data.fact_table import Rows
from reasoner.kg.data.vocabulary import Triple
from reasoner.kg.files.anyburl import export_anyburl
from reasoner.kg.files.prolog import export_prolog
from reasoner.kg.files.relational.cells_of_facts import cell_of
from reasoner.kg.files.sources import Source
from reasoner.kg.grounding.grounder import Budget
from reasoner.kg.prediction.curation import Curation
from reasoner.kg.prediction.duplicates import likeliest_duplicates
from reasoner.kg.prediction.evaluation import ranks_and_metrics
from reasoner.kg.prediction.measures import Ranked, compared
from reasoner.kg.prediction.probability.calibration import Calibration
from reasoner.kg.rules.chance import has_pattern
from reasoner.kg.rules.clauses import from_clause
from reasoner.kg.rules.rule_set import RuleSet
from reasoner.logic.goals import called
from reasoner.logic.labels import Labels
from reasoner.run import listing, other_graph, questions
from reasoner.run.constraints import LearnedConstraint, constraints_of, listed
from reasoner.run.decisions import ACCEPTED, REJECTED, Decisions
from reasoner.run.questions import Goals, Query
from reasoner.run.results import Results
from reasoner.runtime.workers import for_small_work

if TYPE_CHECKING:
    from reasoner.prover import Program, Prover

Calibrator = Callable[..., Calibration]  # with the arguments of `calibrate`
Relations = str | Iterable[str] | None

EXPORTS = ("prolog", "anyburl", "sql", "sparql")

_FEW_FACTS = 10_000  # are calibrated and evaluated sooner than new workers start

_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Theory:
    """Its parts are read or made when they are first needed. A label may stand for its id."""

    dataset: Dataset
    make_rules: Callable[[], RuleSet]
    calibrator: Calibrator = calibrate
    decisions: Decisions = field(default_factory=Decisions)
    is_constrained: bool = True  # The paper's method has no constraints.
    is_typed: bool = True  # whether an entity of the wrong type is no answer
    heads: list[str] | None = None  # the only relations that rules were learned for
    rule_memory: float = Budget.memory
    hooks: Hooks = field(default_factory=Hooks)
    workers: int | None = None  # processes for host work; by default one a core
    learned_on: "Theory | None" = None  # if these are other facts than its rules were learned on

    def __repr__(self) -> str:
        sizes = ", ".join(f"{number:,} {name}" for name, number in self.dataset.sizes.items())
        return f"<{type(self).__name__}: {sizes}, {len(self.rule_set):,} rules>"

    @property
    def labels(self) -> Labels:
        return self.dataset.vocabulary.labels

    @cached_property
    def rule_set(self) -> RuleSet:
        return self.make_rules()

    @cached_property
    def calibration(self) -> Calibration:
        if self.learned_on:
            return self.learned_on.calibration
        return self.calibrator(self.dataset, self.rule_set, **self.options)

    @cached_property
    def predictor(self) -> Predictor:
        facts = self.dataset.shown.graph
        accepted, denied = self.decisions.having(ACCEPTED), set(self.dataset.denied)
        rejected = denied.difference(self.decisions.added).union(self.decisions.having(REJECTED))
        curation = Curation(lambda: self._constraints, accepted, rejected, self.is_typed)
        return Predictor(facts, self.rule_set, self._taught, curation=curation, **self.options)

    @cached_property
    def _taught(self) -> Calibration:
        if self.learned_on:
            return self.learned_on._taught
        if not (lessons := self.decisions.lessons):
            return self.calibration
        facts, memory = self.dataset.shown.graph, self.rule_memory
        return Predictor(facts, self.rule_set, self.calibration, rule_memory=memory).taught(lessons)

    @cached_property
    def _constraints(self) -> list[Constraint]:
        if self.learned_on:
            return list(applicable(self.learned_on._constraints, self.dataset))
        return constraints_of(self.dataset, self.decisions) if self.is_constrained else []

    @property
    def asked(self) -> Dataset:
        """With only the held-out facts that can judge the rules."""
        if self.learned_on:
            return other_graph.without_learned_tests(self.dataset, self.learned_on.dataset)
        return self.dataset.asking_for(self.heads)

    @property
    def options(self) -> dict[str, Any]:
        """For `calibrate`, `evaluate` and the `Predictor`."""
        is_small = len(self.dataset.train) < _FEW_FACTS
        workers = for_small_work(self.workers) if is_small else self.workers
        return {"hooks": self.hooks, "workers": workers, "rule_memory": self.rule_memory}

    @overload
    def query(self, query: Goals, **options: Any) -> Results[Answer]: ...
    @overload
    def query(self, query: Query, **options: Any) -> Results[Prediction]: ...
    @overload
    def query(self, query: str, **options: Any) -> Results[Any]: ...
    def query(  # type: ignore[misc]
        self,
        query: str | Query | Goals,
        *,
        top_k: int = 10,
        include_known: bool = False,
        reasons: int = 5,
        beam: int | None = None,
    ) -> Results[Prediction] | Results[Answer]:
        """The likeliest answers, each with its reasons.

        Args:
            query: One atom, as in `born_in(ada, X)`, gives a `Prediction` for each answer, and
                without a variable one for itself. Several atoms give an `Answer` for each.
            include_known: Whether known facts are among the answers to one atom.
            beam: The entities from which each of several atoms is predicted.
        """
        if isinstance(query, str):
            query = questions.read_query(query, self.dataset.vocabulary)
        if isinstance(query, list):
            answers = self.predictor.query(query, top_k=top_k, reasons=reasons, beam=beam)
            return Results(answers, self.labels)
        head, relation, tail = query
        if head is not None and tail is not None:
            found = [self.predictor.check((head, relation, tail), reasons=reasons)]
        else:
            found = self.predictor.answer(
                head, relation, tail, top_k=top_k, include_known=include_known, reasons=reasons
            )
        return Results(found, self.labels)

    def check(self, facts: str | Path | Rows, **reading: Any) -> Results[Check]:
        """The probability of each fact of a file, a frame or a list. `reading` has its flags."""
        return Results(self.check_each(facts, **reading), self.labels)

    def check_each(self, facts: str | Path | Rows, **reading: Any) -> Iterator[Check]:
        """As `check`, while they are scored."""
        return self.predictor.check_all(questions.read_facts(facts, self.labels, **reading))

    def missing(
        self,
        number: int = 10,
        relations: Relations = None,
        *,
        spread: bool = False,
        reasons: int = 5,
    ) -> Results[Missing]:
        """The likeliest facts that the graph lacks. `spread` spreads them over the relations."""
        found = self.predictor.missing(number, self._ids(relations), spread=spread)
        if reasons:
            found = [self.predictor.explain(each, reasons=reasons) for each in found]
        return Results(found, self.labels)

    def suspects(
        self,
        number: int = 10,
        relations: Relations = None,
        *,
        reasons: int = 5,
    ) -> Results[Suspect]:
        """The known facts and values that are likeliest to be wrong."""
        found = self.predictor.suspects(number, self._ids(relations))
        return Results((self.predictor.explain(e, reasons=reasons) for e in found), self.labels)

    def facts_of(self, entity: str) -> list[Triple]:
        """Its values, then the facts that have it as their head, and then the others."""
        names, facts = self.dataset.vocabulary, self.dataset.usable
        number = names.entity(entity)
        values = map(names.value_fact, np.flatnonzero(names.values.owners == number).tolist())
        own, others = (facts[facts[:, end] == number] for end in (0, 2))
        return [*values, *names.decode(own), *names.decode(others[others[:, 0] != number])]

    def missing_of(self, entity: str, number: int = 10, *, reasons: int = 5) -> Results[Missing]:
        """The likeliest facts that one entity lacks."""
        found = self.predictor.missing_of(entity, number)
        return Results((self.predictor.explain(e, reasons=reasons) for e in found), self.labels)

    def exceptions(
        self, each: listing.LearnedRule | LearnedConstraint, number: int = 10
    ) -> list[list[Triple]]:
        """The facts of each. For a rule, the first is one that it predicts and the graph lacks."""
        if isinstance(each, listing.LearnedRule):
            rule = from_clause(each.clause, self.dataset.vocabulary)
            return self.predictor.exceptions(rule, number)
        checker = self.predictor.checker
        index = [own.clause for own in checker.constraints].index(each.clause)
        found = islice(checker.exceptions(index), number)
        return [list(map(checker.facts.shown, facts)) for _, facts in found]

    def duplicates(self, number: int = 10) -> Results[Duplicate]:
        """The pairs of entities that are likeliest to be one thing."""
        names, facts = self.dataset.vocabulary, self.dataset.usable
        return Results(likeliest_duplicates(names, facts, number), self.labels)

    def cell(self, fact: Triple) -> dict[str, Any] | None:
        """Of a source of tables: a fact's `table`, its row's `key`, its `column` and `value`."""
        return cell_of(self.dataset, fact)

    def constraints(self, relations: Relations = None) -> Results[LearnedConstraint]:
        """What the facts obey, the most telling first; of all relations or of some."""
        found, wanted = listed(self.predictor.checker, bool(self.learned_on)), self._ids(relations)
        about = (
            c for c in found if any(n in (wanted or [n]) for n, _ in called(c.clause.body, ()))
        )
        return Results(about, self.labels)

    def rules(
        self, relations: Relations = None, top_k: int | None = None
    ) -> Results[listing.LearnedRule]:
        """The largest relation and the best rule first, and at most `top_k` for each relation."""
        sections = self.sections(relations, top_k)
        return Results((rule for section in sections for rule in section.rules), self.labels)

    def sections(
        self, relations: Relations = None, top_k: int | None = None
    ) -> Iterator[listing.Section]:
        """As `rules`, a relation at a time."""
        return listing.sections(self.dataset, self.rule_set, self._ids(relations), top_k)

    def has_pattern(self, relations: Relations = None) -> bool:
        """Whether any rule is better than chance."""
        own = self.learned_on or self
        ids = own.dataset.vocabulary.relation_ids
        names = ids if relations is None else self._ids(relations) or ()
        rules = (each for name in names if name in ids for each in own.rule_set.of(ids[name]))
        return has_pattern(rules, own.dataset.shown.graph)

    def evaluate(self) -> dict[str, Any]:
        """Ranks the test facts that the rules have not learned from."""
        return deepcopy(self._evaluated[1])

    def ranks(self) -> list[Ranked]:
        """Of each test fact, as a tail and as a head."""
        return list(self._evaluated[0])

    def compare(self, other: "Theory | Iterable[Ranked]") -> dict[str, Any]:
        """By how much its MRR is above another's, with a paired 95% interval."""
        if isinstance(other, str | Path):
            raise InputError(f"compare takes a run: Run.open({str(other)!r})")
        if isinstance(other, Theory) and other.dataset.checksum != self.dataset.checksum:
            _log.warning("warning: the two have other facts, or other splits of them")
        ranks = self.ranks(), other.ranks() if isinstance(other, Theory) else other
        return compared(*({each.fact: each for each in own} for own in ranks))

    @cached_property
    def _evaluated(self) -> tuple[list[Ranked], dict[str, Any]]:
        return ranks_and_metrics(self.asked, self.rule_set, **self.options)

    def scores(self, facts: str | Path | Rows, **reading: Any) -> np.ndarray:
        """[N, 2] each fact's score as a tail and as a head; -100 for one that is ruled out."""
        return self.predictor.scores(questions.read_facts(facts, self.labels, **reading))

    def features(self, facts: str | Path | Rows, **reading: Any) -> sparse.csr_array:
        """[N, rules] the ways in which each rule holds for each fact, without that fact itself."""
        return self.predictor.groundings(questions.read_facts(facts, self.labels, **reading))

    @property
    def feature_names(self) -> list[str]:
        """The rule of each column of `features`."""
        return list(map(self.rule_set.text, self.rule_set))

    def export(self, file_format: str) -> str:
        """The rules as `prolog`, with the facts, or `anyburl`; or as `sql` or `sparql` queries."""
        if file_format not in EXPORTS:
            raise InputError(f"an export is one of {', '.join(EXPORTS)}, not {file_format!r}")
        if file_format == "prolog":
            lines = export_prolog(self.dataset.usable, self.rule_set)
        elif file_format == "anyburl":
            lines = export_anyburl(self.rule_set)
        else:
            from reasoner.kg.files.queries.export import export_queries  # Its libraries are slow.

            lines = export_queries(self.dataset, self.rule_set, file_format, self._constraints)
        return "".join(f"{line}\n" for line in lines)

    def program(self, *own: str | Path, min_confidence: float = 0.9) -> "Program":
        """The facts and the confident rules, with your `own` clauses: as text, or in a `Path`."""
        from reasoner.run.proving import program_of  # Predicting must not wait for the prover.

        return program_of(self, own, min_confidence)[0]

    def prover(self, *own: str | Path, min_confidence: float = 0.9, **limits: Any) -> "Prover":
        """Of that program. It knows the rules' confidences, and takes the limits of a `Prover`."""
        from reasoner.prover import Prover
        from reasoner.run.proving import program_of

        program, confidences = program_of(self, own, min_confidence)
        return Prover(program, confidences=confidences, **limits)

    def calibrated_on(self, negatives: str | Path | Rows, **reading: Any) -> "Theory":
        """With probabilities that tell true facts from those like the given false ones."""
        false = list(questions.read_negatives(negatives, self.labels, **reading))
        if self.learned_on:
            return self.learned_on.calibrated_on(false).on(self.dataset)
        return self._with(
            dataset=self.dataset,
            make_rules=lambda: self.rule_set,
            calibrator=partial(calibrate, negatives=false),
        )

    def on(
        self,
        graph: Source | Dataset,
        *,
        labels: Iterable[str | Path] = (),
        **reading: Any,
    ) -> "Theory":
        """The same rules and probabilities over other facts, whose entities may all be new."""
        own = self.learned_on or self
        dataset = other_graph.load(graph, own.dataset, labels, reading)

        def usable_rules() -> RuleSet:
            usable = own.rule_set.for_vocabulary(dataset.vocabulary)
            if lost := len(own.rule_set) - len(usable):
                _log.info("%d of %d rules name an entity that it lacks", lost, len(own.rule_set))
            return usable

        return self._with(dataset=dataset, make_rules=usable_rules, learned_on=own)

    def _with(self, **parts: Any) -> "Theory":
        kept = "decisions", "is_constrained", "is_typed", "heads", "rule_memory", "workers"
        return Theory(**{name: getattr(self, name) for name in kept}, **parts)

    def _ids(self, relations: Relations) -> list[str] | None:
        if relations is None:
            return None
        return self.labels.relations.ids(relations)
