"""The settings of the denoiser and its diffusion process."""

from dataclasses import dataclass

from reasoner.kg.mining.settings import MiningSettings
from reasoner.runtime.settings import setting


@dataclass(frozen=True, kw_only=True)
class ModelSettings(MiningSettings):
    width: int = setting(64, "Width of the denoiser's nodes; a multiple of 4.", low=4)
    layers: int = setting(2, "Layers of the denoiser.", low=1)
    precision: str = setting(
        "float32", "Of the denoiser's arithmetic.", choices=("float32", "bfloat16")
    )
    kind_width: int = setting(0, "Width of what a label says of its variables.", scaled=True)
    diffusion_steps: int = setting(10, "Denoising steps (T).", low=1, high=1000, scaled=True)
    noise: str = setting(
        "uniform", "The forward process.", choices=("uniform", "marginal"), scaled=True
    )
