"""Numbers as a person reads them."""


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + "s" * (number != 1)


def confidence(value: float) -> str:
    """A rule that is seldom right may still pick far better than chance."""
    return f"{value:.2f}" if value >= 0.01 or not value else f"{value:.1g}"
