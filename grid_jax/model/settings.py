"""The settings of the denoiser and its diffusion process."""

from dataclasses import dataclass

from reasoner.kg.mining.settings import MiningSettings
from reasoner.runtime.settings import scaled, setting


@dataclass(frozen=True, kw_only=True)
class ModelSettings(MiningSettings):
    width: int = setting(64, "Width of the denoiser's nodes; a multiple of 4.", low=4)
    layers: int = scaled("Layers of the denoiser.", low=1)
    precision: str = setting(
        "float32", "Of the denoiser's arithmetic.", choices=("float32", "bfloat16")
    )
    kind_width: int = scaled("Width of what an arc says of its variables.")
    diffusion_steps: int = scaled("Denoising steps (T).", low=1, high=1000)
    noise: str = scaled("The forward process.", choices=("uniform", "marginal"))
