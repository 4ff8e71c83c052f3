"""Benchmarks. Run them on a quiet machine: `python -m benchmarks NAME [--json]`."""
