"""A discrete diffusion model over rule bodies."""
