"""Fine-tuning jobs, decoding and scoring."""
