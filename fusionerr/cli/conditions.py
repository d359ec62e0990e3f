"""Conditions and expressions on the command line, as in `p > 1/2 and odd(L)` or `sqrt(L)/10`.

The text is read, and never run.
"""

import ast
import operator
import re
from contextlib import suppress
from string import ascii_letters
from typing import Any

import sympy

from fusionerr.exceptions import BadValue

_LONGEST, _HIGHEST_POWER, _FINEST_ROOT = 500, 4, 100
_UNREADABLE = SyntaxError, TypeError, ValueError, RecursionError, MemoryError
_OPERATIONS: dict[type, Any] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_RELATIONS = {ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!="}
_PREDICATES = {name: getattr(sympy.Q, name) for name in ("odd", "even", "positive", "negative")}
_CALLS = _PREDICATES | {"Eq": sympy.Eq, "Ne": sympy.Ne}
_FUNCTIONS = {"sqrt": sympy.sqrt, "log": sympy.log}
#: Other spellings: sympy's own, and a lone equals sign.
_SPELLINGS = {
    r"&+": " and ",
    r"\|+": " or ",
    "~": " not ",
    r"\bS\.Half\b": "(1/2)",
    r"\bQ\.": "",
    r"(?<![<>=!])=(?!=)": "==",
}


def condition(texts: list[str] | None, names: Any) -> Any:
    """What `--assume` says, each time that it was given, of the parameters with these names."""
    parts = [_one(text, names) for text in texts or () if text.strip().lower() != "book"]
    if parts and len(parts) < len(texts or ()):
        raise BadValue("--assume book cannot be joined with another condition")
    return sympy.And(*parts) if parts else "book" if texts else None


def expression(text: str, names: Any) -> sympy.Expr | None:
    """The text as an expression in single letters and these names, or None if it is not one."""
    with suppress(KeyError, *_UNREADABLE):
        if len(text) <= _LONGEST:
            found = _number(ast.parse(text.strip(), mode="eval").body, [*names, *ascii_letters])
            return found if found.free_symbols else None
    return None


def _one(text: str, names: Any) -> Any:
    source = text
    for spelling, usual in _SPELLINGS.items():
        source = re.sub(spelling, usual, source)
    try:
        with suppress(*_UNREADABLE):
            if len(text) <= _LONGEST:
                return _truth(ast.parse(source.strip(), mode="eval").body, names)
    except KeyError as unknown:
        known = ", ".join(names) or "none"
        raise BadValue(f"--assume has {unknown}, but the parameters are {known}") from None
    example = "'p > 1/2 and odd(L)'"
    raise BadValue(f"--assume must be book, or a condition such as {example}, got {text[:60]!r}")


def _truth(node: ast.expr, names: Any) -> Any:
    match node:
        case ast.BoolOp(op=ast.Or(), values=parts):
            return sympy.Or(*(_truth(part, names) for part in parts))
        case ast.BoolOp(values=parts) | ast.Tuple(elts=parts):
            return sympy.And(*(_truth(part, names) for part in parts))
        case ast.UnaryOp(op=ast.Not(), operand=part):
            return sympy.Not(_truth(part, names))
        case ast.Compare(left=left, ops=ops) if {*map(type, ops)} <= _RELATIONS.keys():
            sides = [_number(side, names) for side in (left, *node.comparators)]
            signs = (_RELATIONS[type(op)] for op in ops)
            return sympy.And(*map(sympy.Rel, sides, sides[1:], signs))
        case ast.Call(func=ast.Name(id=name), args=parts, keywords=[]) if name in _CALLS:
            if len(parts) == (1 if name in _PREDICATES else 2):
                return _CALLS[name](*(_number(part, names) for part in parts))
    raise SyntaxError


def _number(node: ast.expr, names: Any) -> sympy.Expr:
    match node:
        case ast.Constant(value=int() | float() as value):
            return sympy.Rational(repr(value))
        case ast.Name(id=name):
            return {each: sympy.Symbol(each) for each in names}[name]
        case ast.UnaryOp(op=op, operand=part) if type(op) in _OPERATIONS:
            return _OPERATIONS[type(op)](_number(part, names))
        case ast.BinOp(left=ast.Name() as left, op=ast.Pow(), right=right):
            power = _number(right, names)
            if power.is_Rational and abs(power) <= _HIGHEST_POWER and power.q <= _FINEST_ROOT:
                return _number(left, names) ** power
        case ast.Call(func=ast.Name(id=name), args=[part], keywords=[]) if name in _FUNCTIONS:
            return _FUNCTIONS[name](_number(part, names))
        case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATIONS:
            return _OPERATIONS[type(op)](_number(left, names), _number(right, names))
    raise SyntaxError
