"""The processes that run one job together, usually one on each host.

All of them run the same program on the same data. They divide its tasks, and share the results.
"""

import io
import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from reasoner.errors import InputError
from reasoner.runtime.storage import Arrays


class Team:
    """A team of one. A larger one overrides `exchange`, which every member must call in step."""

    index = 0
    size = 1

    @property
    def leads(self) -> bool:
        """Whether this is the one process that reads and writes the run's folder."""
        return self.index == 0

    def exchange(self, message: bytes) -> list[bytes]:
        """Every member's message, by index."""
        return [message]

    def leave(self) -> None:
        """Ends every process but the leader, which goes on as a team of one."""

    def gather(self, value: Any) -> list[Any]:
        """Every member's value, by way of JSON."""
        return list(map(json.loads, self.exchange(json.dumps(value).encode())))

    def check_agreement(self, values: Mapping[str, Any]) -> None:
        """Refuses to go on unless all members have the leader's `values`."""
        own = self.gather(values)
        for index, other in enumerate(own):
            if differences := [name for name, value in own[0].items() if other.get(name) != value]:
                raise InputError(
                    f"process {index} differs from process 0 in {', '.join(differences)}"
                )

    def merge(self, parts: Mapping[int, Arrays]) -> dict[int, Arrays]:
        """The parts of all members."""
        if self.size == 1:
            return dict(parts)
        flat: dict[str, Any] = {f"{i}/{name}": a for i in parts for name, a in parts[i].items()}
        np.savez(message := io.BytesIO(), **flat)
        merged: dict[int, Arrays] = {}
        for received in self.exchange(message.getvalue()):
            for key, array in np.load(io.BytesIO(received), allow_pickle=False).items():
                index, _, name = key.partition("/")
                merged.setdefault(int(index), {})[name] = array
        return merged


def divide(loads: Mapping[int, float], cores: Sequence[int]) -> list[list[int]]:
    """Each member's tasks, heaviest first. A task goes to the member who would end it soonest."""
    shares: list[list[int]] = [[] for _ in cores]
    totals = np.zeros(len(cores))
    for task in sorted(loads, key=lambda task: (-loads[task], task)):
        load = loads[task] + 1e-9  # Tasks without a load are spread too.
        member = int(np.argmin((totals + load) / cores))
        shares[member].append(task)
        totals[member] += load
    return shares
