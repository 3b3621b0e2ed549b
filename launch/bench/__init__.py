"""The benchmarks of `python -m launch.bench`."""
