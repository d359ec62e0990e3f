"""The support for `sympy.lambdify`: the source of a node's call, and the functions it calls.

A node's arguments cannot be worked out first, or their complements would be lost. So the code
hands the values of the node's symbols to our own compiler.
"""

from functools import cache
from typing import Any
from uuid import uuid4

import numpy as np
from mpmath import mp
from sympy import Dummy, Expr, Indexed, Piecewise, Symbol, default_sort_key
from sympy.core.function import AppliedUndef
from sympy.matrices.expressions.matexpr import MatrixElement

from fusionerr.exceptions import BadValue, spelled
from fusionerr.special.core.lock import lock
from fusionerr.special.core.sensitivity import unless_sensitive
from fusionerr.symbolic.core.bindings import block_size, over
from fusionerr.symbolic.core.compiler import guarded, values

#: The keys are random, so that code which is sent to another process cannot reach another node.
_nodes: dict[int, tuple[Expr, list[Symbol], int]] = {}


def code(node: Any, printer: Any, function: str) -> str:
    """The source of a call that evaluates the node, or gives nan outside its domain."""
    with lock:
        key, inputs = _entered(node)
    listed = ", ".join([str(key), *map(printer._print, inputs)])
    return f"{printer._module_format(f'{__name__}.{function}')}({listed})"


@cache
def _entered(node: Any) -> tuple[int, list[Expr]]:
    """The node's key in `_nodes`, and the inputs that the code must hand over."""
    # What only the caller's code can evaluate is an input, as a symbol is.
    inputs = {Dummy(): each for each in node.atoms(Indexed, MatrixElement, AppliedUndef)}
    bare, key = node.xreplace({each: dummy for dummy, each in inputs.items()}), uuid4().int
    symbols = sorted(bare.free_symbols, key=default_sort_key)
    checked = Piecewise((bare, bare.domain({*symbols})), evaluate=False)
    _nodes[key] = checked, symbols, block_size(bare)
    return key, [inputs.get(symbol, symbol) for symbol in symbols]


def node_in_floats(number: int, *arguments: Any) -> Any:
    node, symbols, block = _find(number)
    point = dict(zip(symbols, map(_real, arguments), strict=True))
    with lock:
        return np.asarray(unless_sensitive(lambda: over(values(node), point, block)))[()]


def node_in_mpmath(number: int, *arguments: Any) -> Any:
    node, symbols, _ = _find(number)
    if any(map(mp.isnan, arguments)):
        # A root finder that has left the domain comes back with nan, and would take it for a root.
        raise BadValue(
            f"{', '.join(map(str, symbols))} must not be nan, as after a step of sympy.nsolve "
            f"out of range; give it two points near the root, or use {spelled('fe.solve_for')}"
        )
    with lock:
        return guarded(node, dict(zip(symbols, arguments, strict=True)), mp.prec)


def _find(key: int) -> tuple[Expr, list[Symbol], int]:
    if key not in _nodes:
        raise BadValue("this function was made in another process; lambdify the expression here")
    return _nodes[key]


def _real(value: Any) -> Any:
    """`sympy.plot` hands over its points as complex numbers."""
    if np.iscomplexobj(value):
        value = np.where(np.imag(value) == 0, np.real(value), np.nan)
    return np.asarray(value, dtype=float)[()]
