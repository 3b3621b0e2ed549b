"""What the learner needs in order to open the runs of earlier releases."""

from collections.abc import Mapping
from typing import Any

from reasoner.kg.rules.rule import Rule
from reasoner.kg.rules.unary import row_of


def current_settings(stored: Mapping[str, Any]) -> dict[str, Any]:
    """A run that began with tuning on gains goes on with REINFORCE, and the paper's reward."""
    return {**stored, "reward": "geometric"} if stored.get("reward") == "gain" else dict(stored)


def tuning_stages(rounds: int) -> list[str]:
    """Where tuning on gains left checkpoints. They have the form of pre-training's."""
    return [f"tune-{number}" for number in range(2, rounds + 1)]


def digested_text(item: object) -> str:
    """The text behind the digests in `config.json`, where a unary rule keeps its first spelling."""
    if not (isinstance(item, Rule) and item.is_unary):
        return str(item)
    text = "TraitRule(relation={}, variable={}, label={}, value={}, constant={})"
    return text.format(item.relation, *row_of(item))
