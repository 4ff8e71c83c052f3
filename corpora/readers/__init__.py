"""Streaming readers. Each turns one format into frames of rows, and marks the rows that it cannot read."""
