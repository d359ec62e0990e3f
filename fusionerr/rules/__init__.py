"""Fusion rules. Each is one class, which holds its array function and its traits."""
