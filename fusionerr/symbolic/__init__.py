"""Sympy nodes for the unstable parts of formulas, by family. Their machinery is in `core`."""

# Importing this module registers the rules of `core.complement`.
from fusionerr.symbolic import complement_rules  # noqa: F401
