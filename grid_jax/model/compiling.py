"""`jax.jit` for a model so small that, on a CPU, compiling it takes longer than training it."""

from collections.abc import Callable
from functools import cache
from typing import Any

import jax


class QuickJit:
    """On a CPU it compiles in half the time, to code that is as fast for this model."""

    def __init__(self, function: Callable[..., Any], **options: Any) -> None:
        # The devices must not be opened on import, before a job's processes have met.
        self._jitted = cache(lambda: jax.jit(function, compiler_options=_for_cpu(), **options))
        self.__doc__ = function.__doc__

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        return self._jitted()(*arguments, **named)

    def lower(self, *arguments: Any) -> Any:
        return self._jitted().lower(*arguments)


def _for_cpu() -> dict[str, Any] | None:
    if jax.default_backend() != "cpu":
        return None
    options = {"xla_backend_optimization_level": 1, "xla_cpu_parallel_codegen_split_count": 1}
    if jax.__version__.startswith("0.10."):  # XLA refuses an option that it lacks.
        options["xla_cpu_use_fusion_emitters"] = False
    return options
