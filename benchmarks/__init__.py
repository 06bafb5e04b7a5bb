"""Benchmarks against other libraries: `python -m benchmarks`. docs/performance.md has the method and the results."""
