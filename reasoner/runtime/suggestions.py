"""What a mistyped name might have meant."""

import difflib
from collections.abc import Iterable


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """The end of a message, such as `; did you mean parent/2?`, or nothing if no name is near."""
    names = list(known)
    iris = [each for each in names if each.endswith((f"/{name}", f"#{name}"))]
    nearest = iris[:3] or difflib.get_close_matches(name, names, n=3)
    return f"; did you mean {' or '.join(nearest)}?" if nearest else ""
