"""The stages of a run in their order, each with its usual part of the time."""

from grid_jax.config import Config


def plan_of(config: Config, is_one_source: bool) -> dict[str, float]:
    """In hundredths of a default run on a folder of splits. A name stands for its rounds too."""
    model = {"pretrain": 5, "reinforce": 5} if config.uses_model else {}
    if config.method == "paper":
        rest = {"generate": 25, "screen": 25, "calibrate": 4, "evaluate": 2, "report": 8}
        return {"corpus": 5, "pretrain": 40, "reinforce": 10, **rest}
    plan = {"corpus": 3.0, **model}
    for number in range(1, config.rounds + 1):
        plan[f"weigh-{number}"] = 18
    plan |= {"validate": 18, "count": 4}
    if is_one_source:
        plan |= {"fit-all": 12, "count-all": 4}
    if config.network and config.network_rules:
        plan |= {"scout": 70, "suggest": 50, "validate-scout": 20}
    plan["rulebook"] = 10
    if is_one_source:
        plan["rulebook-all"] = 10
    if config.network:
        plan["network"] = 250
    slower = 3 if config.network else 1
    plan |= {"calibrate": (12 if is_one_source else 4) * slower, "evaluate": 2 * slower}
    report = (20 if is_one_source else 10) * slower
    return plan | {"rulebook-calibrate": 3, "rulebook-evaluate": 1, "report": report}
