"""Scripts that run in a peer's own environment. Each takes a job as JSON, and prints its CPU seconds and rows kept."""
