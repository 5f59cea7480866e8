"""Measures the project's speed targets: `./dev python -m benchmarks [speed|scaling|analyses|native]...`."""
