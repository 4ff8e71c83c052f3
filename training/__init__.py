"""Batches and noise, the objectives, one training loop, and checkpoints."""
