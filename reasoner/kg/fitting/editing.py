"""Refits a model after a curator's edits, or with more candidates. None are searched for."""

from collections.abc import Mapping, Sequence

from reasoner.hooks import Hooks
from reasoner.kg.data.arcs import X, Y, arc_of, relation_of
from reasoner.kg.data.dataset import Dataset
from reasoner.kg.fitting.all_facts import fit_to_all_facts
from reasoner.kg.fitting.assembly import Assembled, as_rule_set, assemble
from reasoner.kg.fitting.coefficients import Coefficients
from reasoner.kg.fitting.final_fit import Fitted, coefficients, final_fit
from reasoner.kg.fitting.rounds import LATER, start_round
from reasoner.kg.fitting.rulebook import select_for
from reasoner.kg.fitting.settings import FitSettings
from reasoner.kg.mining.constants import Family
from reasoner.kg.mining.recounting import recounted
from reasoner.kg.mining.supply import is_about
from reasoner.kg.mining.training_data import TrainingData
from reasoner.kg.rules.edits import Edits
from reasoner.kg.rules.rule import Rule
from reasoner.kg.rules.rule_set import RuleSet, WeightedRule, is_definition
from reasoner.kg.rules.weighting import LOG
from reasoner.runtime.workers import Workers


def refit(
    dataset: Dataset,
    rules: RuleSet,
    rulebook: RuleSet | None,
    edits: Edits,
    config: FitSettings | None,
    hooks: Hooks,
    workers: int | None,
) -> tuple[RuleSet, RuleSet]:
    """The new rules and rulebook. A relation that the edits do not concern keeps its weights."""
    config = (config or FitSettings()).resolved(dataset)
    data = config.training_data(dataset, edits.vetoes)
    changed, own = edits.refitted(rules, rulebook), rules.measured
    trained = [relation for relation in changed if relation < data.graph.num_relations]
    definitions = [each.rule for r in changed for each in own.of(r) if is_definition(each)]
    book = None if rulebook is None else rulebook.measured
    with Workers(data, workers, hooks) as pool:
        origins = _origins(data, own, trained, edits.added)
        fitted = _fitted(pool, own, origins, trained, config, hooks) if trained else {}
        parts = assemble(pool, coefficients(fitted), origins, config, definitions)
        measured = _edited(pool, own, book, changed, parts, edits, config)
    if not dataset.one_source:
        return measured
    added = [each.rule for r in changed for each in rules.of(r) if each.origin == "imported"]
    added = [rule for rule in (*added, *edits.added) if not data.vetoes.ban(rule)]
    with Workers(data.with_all_facts(dataset), workers, hooks) as pool:
        parts = fit_to_all_facts(pool, fitted, origins, config, definitions, added)
        shown = _edited(pool, rules, rulebook, changed, parts, edits, config)
    return shown[0].measured_as(measured[0]), shown[1].measured_as(measured[1])


def with_candidates(
    workers: Workers[TrainingData],
    dataset: Dataset,
    rules: RuleSet,
    candidates: Mapping[Rule, str],
    config: FitSettings,
    hooks: Hooks,
) -> RuleSet:
    """Weighs more rules, each with its origin. Only a relation that keeps one of them changes."""
    data, own = workers.context, rules.measured
    relations = sorted({rule.relation for rule in candidates})
    origins = _origins(data, own, relations, ())
    for rule, origin in candidates.items():
        origins[rule.relation].setdefault(rule, origin)
    definitions = [each.rule for r in relations for each in own.of(r) if is_definition(each)]
    fitted = _fitted(workers, own, origins, relations, config, hooks) if relations else {}
    gained = {r.relation for e in fitted.values() for r in candidates.keys() & e.coefficients}
    if not (fitted := {arc: each for arc, each in fitted.items() if relation_of(arc) in gained}):
        return rules

    def replaced(old: RuleSet, parts: list[Assembled]) -> RuleSet:
        priors = {arc: own for arc, own in old.priors.items() if arc not in fitted}
        kept = Assembled([each for each in old if each.rule.relation not in gained], priors)
        return as_rule_set(rules.vocabulary, [kept, *parts])

    measured = replaced(own, assemble(workers, coefficients(fitted), origins, config, definitions))
    if not dataset.one_source:
        return measured
    added = [each.rule for r in sorted(gained) for each in rules.of(r) if each.origin == "imported"]
    with workers.on(data.with_all_facts(dataset)) as pool:
        parts = fit_to_all_facts(pool, fitted, origins, config, definitions, added)
    return replaced(rules, parts).measured_as(measured)


def _edited(
    workers: Workers[TrainingData],
    rules: RuleSet,
    rulebook: RuleSet | None,
    changed: list[int],
    parts: list[Assembled],
    edits: Edits,
    config: FitSettings,
) -> tuple[RuleSet, RuleSet]:
    """With the new `parts` for the `changed` relations, and new counts for the others."""
    names, relations = rules.vocabulary, range(workers.context.graph.num_relations)
    others = [relation for relation in relations if relation not in changed]

    def kept(stage: str, old: RuleSet) -> list[Assembled]:
        counted = recounted(workers, stage, old, others, edits.grown, config)
        arcs = ([arc_of(relation, end) for end in (X, Y)] for relation in others)
        priors = ({arc: old.priors.get(arc, {}) for arc in own} for own in arcs)
        return list(map(Assembled, counted, priors))

    rules = as_rule_set(names, parts + kept("recount", rules))
    if rulebook is None:
        return rules, as_rule_set(names, select_for(workers, rules, relations, config))
    selected = select_for(workers, rules, [r for r in changed if r in relations], config)
    return rules, as_rule_set(names, selected + kept("recount-rulebook", rulebook))


def _origins(
    data: TrainingData, rules: RuleSet, relations: list[int], added: Sequence[Rule]
) -> list[dict[Rule, str]]:
    """The rules that are offered to each relation."""
    origins: list[dict[Rule, str]] = [{} for _ in range(data.graph.num_relations)]
    for relation in relations:
        origins[relation] = {
            each.rule: each.origin
            for each in rules.of(relation)
            if (each.rule.shape, each.origin) != ("constant", "constant")  # A family stands for it.
            and not data.vetoes.ban(each.rule)
        }
    for rule in added:
        if is_about(data.graph, rule):
            origins[rule.relation][rule] = "imported"
    return origins


def _fitted(
    workers: Workers[TrainingData],
    rules: RuleSet,
    origins: list[dict[Rule, str]],
    relations: list[int],
    config: FitSettings,
    hooks: Hooks,
) -> dict[int, Fitted]:
    """One round, in which the two directions offer each other their rules, and the final fit."""
    kept: dict[int, Coefficients] = {}
    for relation in relations:
        own = [each for each in rules.of(relation) if each.rule in origins[relation]]
        for end in (X, Y):
            arc = arc_of(relation, end)
            kept[arc] = _coefficients(own, end, rules.priors.get(arc, {}))
    weighed = start_round(workers, LATER, kept, list(map(list, origins)), config, True)()
    kept = {arc: result.kept for arc, result in zip(kept, weighed, strict=True)}
    return final_fit(workers, kept, config, hooks)


def _coefficients(rules: list[WeightedRule], end: int, priors: dict[str, float]) -> Coefficients:
    """A rule file has no weights of families, so those start from 0."""
    found: Coefficients = {Family(v, ridge): (0, 0) for v in (X, Y) for ridge in (False, True)}
    for name in (name.removesuffix(LOG) for name in priors):
        found[name] = priors.get(name, 0), priors.get(name + LOG, 0)
    pairs = ((each.rule, (each.weights[end], each.grounding_weights[end])) for each in rules)
    return found | {rule: pair for rule, pair in pairs if any(pair)}
