"""Families of distributions, on arrays and in mpmath. Their shared methods are in `core`."""
