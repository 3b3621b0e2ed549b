"""Numbers and cells as a person reads them."""

import sys
from typing import Any

from reasoner.tables import TableWriter
from reasoner.tables import as_text as as_text
from reasoner.tables.table import counted as counted


def confidence(value: float) -> str:
    """A rule that is seldom right may still pick far better than chance."""
    return f"{value:.2f}" if value >= 0.01 or not value else f"{value:.1g}"


def table_writer() -> TableWriter:
    return TableWriter(sys.stdout)


def steering(metrics: dict[str, Any]) -> str | None:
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
