"""What the code that `sympy.lambdify` writes for a node calls.

A node's arguments cannot be worked out first, or their complements would be lost. So the code
hands the values of the node's symbols to our own compiler.
"""

from typing import Any

import numpy as np
from mpmath import mp
from sympy import Expr, Symbol, default_sort_key

from fusionerr.symbolic.core.compiled import block_size, over
from fusionerr.symbolic.core.compiler import values
from fusionerr.symbolic.core.precise import guarded

_numbers: dict[Expr, int] = {}
_nodes: list[tuple[Expr, list[Symbol], int]] = []


def code(node: Expr, printer: Any, function: str) -> str:
    """The source of a call that evaluates the node."""
    if node not in _numbers:
        _numbers[node] = len(_nodes)
        _nodes.append((node, sorted(node.free_symbols, key=default_sort_key), block_size(node)))
    arguments = [str(_numbers[node]), *map(printer._print, _nodes[_numbers[node]][1])]
    return f"{printer._module_format(f'{__name__}.{function}')}({', '.join(arguments)})"


def node_in_floats(number: int, *arguments: Any) -> Any:
    node, symbols, block = _nodes[number]
    floats = (np.asarray(value, dtype=float)[()] for value in arguments)
    return np.asarray(over(values(node), dict(zip(symbols, floats, strict=True)), block))[()]


def node_in_mpmath(number: int, *arguments: Any) -> Any:
    node, symbols, _ = _nodes[number]
    return guarded(node, dict(zip(symbols, arguments, strict=True)), mp.prec)
