"""What a mistyped name might have meant."""

from collections.abc import Iterable


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """The end of a message, such as `; did you mean parent/2?`, or nothing if no name is near."""
    from rapidfuzz import fuzz, process  # Only a mistake waits for it.

    names, endings = list(known), (f"/{name}", f"#{name}")
    nearest = [each for each in names if name in each and each.endswith(endings)][:3]
    if not nearest:
        found = process.extract(name, names, scorer=fuzz.ratio, limit=3, score_cutoff=60)
        nearest = [each for each, *_ in found]
    return f"; did you mean {' or '.join(nearest)}?" if nearest else ""
