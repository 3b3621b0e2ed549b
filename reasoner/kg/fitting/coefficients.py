"""What an arc's score is made of while it is being fitted."""

from collections.abc import Sequence
from typing import Any, TypeAlias

from reasoner.kg.mining.constants import ConstantRules, Family
from reasoner.kg.rules.rule import Rule
from reasoner.kg.rules.weighting import LOG, Weight, Weighting

Term: TypeAlias = Rule | Family | str  # a str is a prior
Coefficients: TypeAlias = dict[Term, tuple[float, float]]  # of a term's two features


def weighting(
    arc: int, coefficients: Coefficients, constants: Sequence[ConstantRules]
) -> Weighting:
    """Replaces each family by its rules."""

    def of(kind: type) -> dict[Any, tuple[float, float]]:
        return {term: pair for term, pair in coefficients.items() if isinstance(term, kind)}

    rules = {rule: Weight(*pair) for rule, pair in of(Rule).items()}
    for found in constants:
        for rule, weight in found.weighted(arc, of(Family)).items():
            own = rules.get(rule, Weight(0))  # An imported rule may be in a family too.
            rules[rule] = own._replace(fires=own.fires + weight.fires)
    priors = {name: fires for name, (fires, _) in of(str).items()}
    priors |= {name + LOG: log for name, (_, log) in of(str).items() if log}
    return Weighting(rules, priors)
