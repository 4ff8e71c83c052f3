"""Cleaned word lists to one multilingual lexicon over the vocabulary."""
