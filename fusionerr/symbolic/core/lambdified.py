"""The support for `sympy.lambdify`: the source of a node's call, and the functions it calls.

A node's arguments cannot be worked out first, or their complements would be lost. So the code
hands the values of the node's symbols to our own compiler.
"""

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

#: For each node, its key in `_nodes` and the inputs that the code must hand over.
_calls: dict[Expr, tuple[int, list[Expr]]] = {}
#: The keys are random, so that code which is sent to another process cannot reach another node.
_nodes: dict[int, tuple[Expr, list[Symbol], int]] = {}


def code(node: Any, printer: Any, function: str) -> str:
    """The source of a call that evaluates the node, or gives nan outside its domain."""
    with lock:
        if node not in _calls:
            # What only the caller's code can evaluate is an input, as a symbol is.
            stand_ins = {each: Dummy() for each in node.atoms(Indexed, MatrixElement, AppliedUndef)}
            inputs = {dummy: each for each, dummy in stand_ins.items()}
            bare = node.xreplace(stand_ins)
            symbols = sorted(bare.free_symbols, key=default_sort_key)
            checked = Piecewise((bare, bare.domain({*symbols})), evaluate=False)
            key = uuid4().int
            _calls[node] = key, [inputs.get(symbol, symbol) for symbol in symbols]
            _nodes[key] = checked, symbols, block_size(bare)
    number, arguments = _calls[node]
    listed = ", ".join([str(number), *map(printer._print, arguments)])
    return f"{printer._module_format(f'{__name__}.{function}')}({listed})"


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
