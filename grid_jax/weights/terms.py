"""What a label's score is made of while it is being fitted, and how that is stored."""

from collections.abc import Sequence
from typing import Any, TypeAlias

from grid_jax.weights.constants import ConstantRules, Family
from reasoner.kg.rule import Rule
from reasoner.kg.scoring import Weight, Weighting
from reasoner.kg.traits import TraitRule

Term: TypeAlias = Rule | TraitRule | Family | str  # a str is a prior
Coefficients: TypeAlias = dict[Term, tuple[float, float]]  # of a term's two features


def weighting(
    label: int, coefficients: Coefficients, constants: Sequence[ConstantRules]
) -> Weighting:
    """Replaces each family by its rules."""

    def of(kind: type) -> dict[Any, tuple[float, float]]:
        return {term: pair for term, pair in coefficients.items() if isinstance(term, kind)}

    trait_rules = {rule: Weight(*pair) for rule, pair in of(TraitRule).items()}
    for found in constants:
        for rule, weight in found.weighted(label, of(Family)).items():
            own = trait_rules.get(rule, Weight(0))  # An imported rule may be in a family too.
            trait_rules[rule] = own._replace(fires=own.fires + weight.fires)
    rules = {rule: Weight(*pair) for rule, pair in of(Rule).items()}
    return Weighting(rules, trait_rules, {name: pair[0] for name, pair in of(str).items()})


def to_json(coefficients: Coefficients) -> list[Any]:
    return [(type(term).__name__, term, pair) for term, pair in coefficients.items()]


def from_json(records: list[Any]) -> Coefficients:
    readers: dict[str, Any] = {
        "Rule": Rule.from_json,
        "TraitRule": TraitRule._make,
        "Family": Family._make,
        "str": str,
    }
    return {readers[kind](term): (first, second) for kind, term, (first, second) in records}
