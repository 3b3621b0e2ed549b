"""Prolog's own predicates that a program might call. Taken as undefined, they would be false.

`builtins.txt` lists the system predicates of SWI-Prolog 9.0.4, and the exports of its libraries
`lists`, `apply`, `aggregate` and `solution_sequences`.
"""

from functools import cache

# These take goals as arguments, which would otherwise be refused as function symbols.
META_CALLS = frozenset("call findall bagof setof aggregate once ignore catch assertz".split())


def refusal(signature: tuple[str, int]) -> str | None:
    """Why a predicate that the program does not define cannot be called, if it is Prolog's."""
    name = f"{signature[0]}/{signature[1]}"
    if name in _built_in():
        return f"Prolog's built-in {name} is not supported; if it is yours, declare it dynamic"
    return None


@cache
def _built_in() -> frozenset[str]:
    from importlib import resources  # Most programs never need it.

    return frozenset(
        resources.files(__package__).joinpath("builtins.txt").read_text("utf-8").split()
    )
