"""Filters. Each gives, for every row, the reason to drop it or null."""
