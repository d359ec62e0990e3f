"""Comparing rules: each is fitted on some items and scored on others, and the best is advised."""
