"""How far a value is from those that entities of its type have."""

from functools import cache

import numpy as np

from reasoner.kg.constraints.facts import Fact
from reasoner.kg.constraints.mining.counted import Counted

_DECILE = 1.28  # standard deviations from the median, in a normal distribution
_MOST = 12.0  # nats


class Oddness:
    def __init__(self, data: Counted) -> None:
        self._data = data
        self._deciles = cache(self._find_deciles)

    def __call__(self, fact: Fact) -> float:
        """In nats: half of what a normal distribution would say, since real tails are longer."""
        attribute, kind = self._data.values.ids[fact[1]], self._data.kind_of(fact[0])
        is_size, (low, middle, high) = self._deciles(attribute, kind)
        number = np.log(max(float(fact[2]), 1e-9)) if is_size else float(fact[2])
        spread = (high - middle if number > middle else middle - low) / _DECILE
        return (
            min(((number - middle) / spread) ** 2 / 4, _MOST)
            if spread
            else _MOST * (number != middle) / 4
        )

    def _find_deciles(self, attribute: int, kind: int | None) -> tuple[bool, np.ndarray]:
        """The first, the fifth and the ninth: of the logarithms, if the values are sizes."""
        values = self._data.values
        rows = values.rows(attribute)
        numbers = values.numbers[rows]
        if (
            kind is not None
            and (own := self._data.types[kind].members.has(values.owners[rows])).any()
        ):
            numbers = numbers[own]
        deciles = np.quantile(numbers, [0.1, 0.5, 0.9])
        is_size = not values.attributes[attribute].is_date and deciles[0] > 0
        return is_size, np.log(deciles) if is_size else deciles
