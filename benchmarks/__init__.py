"""Each speed target beside its baseline, in one run: `python -m benchmarks`."""
