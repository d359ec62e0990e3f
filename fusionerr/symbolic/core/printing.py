"""LaTeX and terminal printers that write (L + 1)/2 and 2z - x for L/2 + 1/2 and -x + 2z."""

import re
from typing import Any

from sympy import Add, Dummy, Expr, Integral, Lambda, Mul, Pow, S, Sum, ilcm
from sympy.printing.latex import LatexPrinter, tex_greek_dictionary
from sympy.printing.pretty.pretty import PrettyPrinter
from sympy.printing.pretty.pretty_symbology import pretty_use_unicode

# `fe.symbols.scale` is sympy's own Symbol("scale"), which it would set as five variables.
tex_greek_dictionary.setdefault("scale", r"\mathrm{scale}")

_LETTERS = {r"\Phi": "Φ", r"\varphi": "φ", r"\theta": "θ", r"\delta": "δ", "--": "–"}


class _AsInBooks:
    _print: Any

    def _as_ordered_terms(self, expr: Expr, order: Any = None) -> list[Expr]:
        # To put numbers in order sympy evaluates them, which takes it seconds for an integral.
        slow = expr.is_number and expr.has(Integral)
        terms = expr.args if slow else super()._as_ordered_terms(expr, order)  # type: ignore[misc]
        first = next((term for term in terms if not term.could_extract_minus_sign()), terms[0])
        return [first, *(term for term in terms if term is not first)]

    def _print_Add(self, expr: Expr, order: Any = None) -> Any:
        denominators = {term.as_coeff_Mul(rational=True)[0].q for term in expr.args}
        if len(denominators) > 1 or 1 in denominators or not expr.is_polynomial():
            return super()._print_Add(expr, order)  # type: ignore[misc]
        below = S(ilcm(1, *denominators))
        above = Add(*(term * below for term in expr.args))
        return self._print(Mul(above, Pow(below, -1, evaluate=False), evaluate=False))


class Latex(_AsInBooks, LatexPrinter):
    def _print_Mul(self, expr: Expr) -> str:
        """A sum, an integral or a high power stands after a fraction, and not on top of it."""
        tall = [factor for factor in expr.args if _is_tall(factor)]
        front = Mul(*(factor for factor in expr.args if factor not in tall))
        if not tall or front.as_numer_denom()[1] == 1:
            return super()._print_Mul(expr)
        if front.could_extract_minus_sign():
            return f"- {self._print(-expr)}"
        return " ".join(self._print(factor) for factor in (front, *tall))

    def _print_beta(self, expr: Expr, exp: str | None = None) -> str:
        return rf"\mathrm{{B}}\left({', '.join(map(self._print, expr.args))}\right)"


def _is_tall(factor: Expr) -> bool:
    if factor.is_Pow:
        return not factor.exp.is_number and not factor.base.is_Atom
    return isinstance(factor, Sum | Integral) or any(isinstance(a, Lambda) for a in factor.args)


class Pretty(_AsInBooks, PrettyPrinter):
    def _print_Dummy(self, symbol: Dummy) -> Any:
        return self._print_Symbol(symbol)

    def called(self, sign: str, node: Expr, args: Any) -> Any:
        """A function by the name that it has in LaTeX, as far as the terminal has the letters."""
        name = re.sub(r"\\(text|operatorname)|[{}]", "", sign)
        for command, letter in _LETTERS.items():
            name = name.replace(command, letter if self._use_unicode else command.lstrip("\\"))
        name = type(node).__name__ if "\\" in name else name.replace("^-1", "_inverse")
        return self._helper_print_function(node.func, args, func_name=name.replace(" ", "_"))


def drawing(expr: Expr, unicode: bool) -> str:
    """The expression in two dimensions, on lines that are not folded."""
    before = pretty_use_unicode(unicode)
    try:
        picture = Pretty({"use_unicode": unicode, "wrap_line": False}).doprint(expr)
    finally:
        pretty_use_unicode(before)
    return "\n".join(line.rstrip() for line in picture.splitlines())


def like(kind: Any, printer: Any) -> Any:
    """A printer of ours with the settings of the one that sympy has handed over."""
    if isinstance(printer, kind):
        return printer
    return kind({k: v for k, v in printer._settings.items() if k in kind._default_settings})


def grouped(printer: Any, expr: Expr) -> str:
    """The LaTeX of an expression, in brackets if it is a sum or a fraction."""
    text = printer._print(expr)
    loose = expr.is_Add or expr.is_Mul or (expr.is_Rational and not expr.is_Integer)
    return rf"\left({text}\right)" if loose else text
