"""The full method: rounds in which rules are proposed and weighed, and then a final fit."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache, partial

import numpy as np

from grid_jax.config import Config
from reasoner.hooks import Hooks
from reasoner.kg.data.arcs import X, Y, arc_of, relation_of
from reasoner.kg.data.dataset import Dataset
from reasoner.kg.fitting.all_facts import fit_to_all_facts
from reasoner.kg.fitting.assembly import as_rule_set, assemble
from reasoner.kg.fitting.coefficients import Coefficients
from reasoner.kg.fitting.final_fit import coefficients, final_fit
from reasoner.kg.fitting.rounds import Weighed, start_round
from reasoner.kg.mining.corpus import Corpus, build_corpus
from reasoner.kg.mining.search import search_definitions
from reasoner.kg.mining.supply import Source, Supply
from reasoner.kg.mining.training_data import TrainingData
from reasoner.kg.mining.value_tests import tested_rules
from reasoner.kg.rules.rule import Rule
from reasoner.kg.rules.rule_set import RuleSet
from reasoner.runtime.workers import Workers

_Sources = dict[str, list[Iterator[Rule]]]  # by origin and relation

_MAX_QUOTA = 4  # times the mean quota, for one relation
_BASES = 8
_SHARE_BY_SIZE = 0.25  # of the candidates go by a relation's size, whatever it gained


def learn(
    dataset: Dataset,
    config: Config,
    imported: Sequence[Rule],
    heads: Collection[int] | None,
    hooks: Hooks,
    cores: int | None,
    frozen: bool = False,
    own: Mapping[str, Source] | None = None,
    vetoes: Sequence[Rule] = (),
) -> RuleSet:
    """A `frozen` model is taken from the latest checkpoint. `own` are the caller's sources."""
    config, own = config.resolved(dataset), own or {}
    data = config.training_data(dataset, vetoes, heads)
    imported = [r for r in imported if r.relation in data.heads and not data.vetoes.ban(r)]
    supply = Supply(data.graph, imported, data.vetoes.ban)
    with Workers(data, cores, hooks) as workers:
        kept, finalists, too_costly = _run_rounds(workers, supply, own, config, hooks, frozen)
        fitted = final_fit(workers, kept, config, hooks)
        kept = coefficients(fitted)
        parts = assemble(workers, kept, supply.offered, config, finalists)
    too_costly.difference_update(*kept.values())
    passed_over = len(too_costly) + sum(part.passed_over for part in parts)
    dropped = sum(part.dropped for part in parts)
    hooks.record("too_costly", 1, {"candidates": passed_over, "dropped": dropped})
    measured = as_rule_set(dataset.vocabulary, parts)
    if not dataset.one_source:
        return measured
    with Workers(data := data.with_all_facts(dataset), cores, hooks) as workers:
        added = sorted(set(imported), key=str)
        parts = fit_to_all_facts(workers, fitted, supply.offered, config, finalists, added)
    return as_rule_set(dataset.vocabulary, parts).measured_as(measured)


regenerate = partial(learn, frozen=True)


def _run_rounds(
    workers: Workers[TrainingData],
    supply: Supply,
    own: Mapping[str, Source],
    config: Config,
    hooks: Hooks,
    frozen: bool,
) -> tuple[dict[int, Coefficients], dict[Rule, str], set[Rule]]:
    """The terms that each arc keeps, the search's finalists, and the rules that cost too much."""
    data, corpus = workers.context, cache(partial(build_corpus, workers, config))
    if config.uses_model or frozen:
        from grid_jax.generator import Generator  # A run without a model must not wait for JAX.

        generator = Generator(workers, corpus, config, hooks, frozen)
    walks = _walks(corpus(), data, config) if config.source != "generated" else {}
    kept: dict[int, Coefficients] = {arc_of(r, end): {} for r in data.heads for end in (X, Y)}
    shares, finalists, too_costly = data.shares, dict[Rule, str](), set[Rule]()
    # Beside walks, the device trains while the host weighs the first of them.
    first_generated = 2 if config.source == "both" and config.rounds > 1 else 1
    for number in range(1, config.rounds + 1):
        draws = config.uses_model and number >= first_generated
        generated = generator.draw(number, shares) if draws else {}
        quotas = np.minimum(shares, _MAX_QUOTA / np.count_nonzero(data.shares))
        sources = {**own, **_sources(generated), **walks}
        offered = supply.take(np.ceil(quotas * config.candidates), sources)
        if number == first_generated and config.source != "walks" and config.graph_like:
            seeds = _walks(corpus(), data, config) if walks else _sources(generated)
            finalists = search_definitions(workers, seeds, config, hooks).origins
            supply.add(finalists, offered)
        if number == config.rounds and data.graph.values:
            finalists |= (tested := _with_tests(workers, supply, finalists))
            supply.add(tested, offered)
        finish = start_round(workers, number, kept, offered, config, number == config.rounds)
        if number < first_generated:
            generator.train()
        results = dict(zip(kept, finish(), strict=True))

        kept = {arc: result.kept for arc, result in results.items()}
        too_costly.update(*(result.too_costly for result in results.values()))
        shares = _next_shares(data, shares, results)
        hooks.record("weigh", number, _summary(offered, list(results.values())))
    return kept, finalists, too_costly


def _walks(corpus: Corpus, data: TrainingData, config: Config) -> _Sources:
    relations = range(data.graph.num_relations)
    return {"walk": [corpus.commonest_first(relation, config.max_atoms) for relation in relations]}


def _with_tests(
    workers: Workers[TrainingData], supply: Supply, finalists: Collection[Rule]
) -> dict[Rule, str]:
    """Tests of values are tried on each relation's definitions, and on its commonest walks."""
    bases: list[list[Rule]] = []
    for offered in supply.offered:
        plain = [r for r in offered if not (r.constants or r.tests or r.is_unary)]
        best = [rule for rule in plain if rule in finalists]
        bases.append([*best[:_BASES], *[rule for rule in plain if rule not in best][:_BASES]])
    return dict.fromkeys(tested_rules(workers, bases), "value")


def _sources(generated: dict[str, list[list[Rule]]]) -> _Sources:
    return {origin: list(map(iter, rules)) for origin, rules in generated.items()}


def _next_shares(data: TrainingData, shares: np.ndarray, results: dict[int, Weighed]) -> np.ndarray:
    """[R] each relation's part of the next round, mostly by the root of what it gained."""
    progress = [each.progress for each in results.values()]
    gained = data.sizes * np.bincount(relation_of(np.array(list(results))), progress, len(shares))
    roots = np.sqrt(gained.clip(0))
    return (
        _SHARE_BY_SIZE * data.shares + (1 - _SHARE_BY_SIZE) * roots / roots.sum()
        if roots.any()
        else shares
    )


def _summary(offered: list[list[Rule]], results: list[Weighed]) -> dict[str, float]:
    new = {rule for rules in offered for rule in rules}
    rules = {
        term
        for result in results
        for term in result.kept
        if isinstance(term, Rule) and not term.is_unary
    }
    return {
        "candidates": len(new),
        "added": len(rules & new),
        "rules": len(rules),
    }
