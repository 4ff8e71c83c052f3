"""A tiny workspace of each released format version. `python -m tests.released.write` adds the current one."""
