"""Sympy nodes for the unstable parts of formulas, by family. Their machinery is in `core`."""

# The complement of any power is a binomial tail, and this module tells `complement` so.
from fusionerr.symbolic import binomial  # noqa: F401
