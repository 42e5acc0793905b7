"""Run each with `python -m benchmarks.NAME`. docs/performance.md lists them."""
