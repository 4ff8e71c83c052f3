"""Batches as a pure function of the data, the settings, a seed and a position.

This package imports only NumPy and Numba and stays valid Python 3.10, so that other training engines can load it.
"""
