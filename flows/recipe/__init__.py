"""The recipe: its keys, and how a file, its parents and `--set` become one checked value."""
