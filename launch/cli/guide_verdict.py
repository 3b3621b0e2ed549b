"""What `launch.horn` and its report say of a guide."""

from typing import Any


def verdict(metrics: dict[str, Any]) -> str | None:
    """What the validation queries said of a guide, if there were such trials."""
    if not (trials := metrics.get("validation")):
        return None
    chosen, plain = metrics["steering"], trials["none"]
    if chosen == "none":
        return (
            f"On {plain['queries']} validation queries the guide does not save a fifth of the work,"
            " so it steps aside: guided searches as unguided does."
        )
    source = "its scorer" if chosen == "scorer" else "how often training proofs used each rule"
    return (
        f"The guide steers by {source}. On {plain['queries']} validation queries that takes"
        f" {trials[chosen]['nodes'] / plain['nodes']:.0%} of the nodes of unguided."
    )
