"""The printers of nodes, for `str`, for LaTeX and for a terminal.

The last two write (L + 1)/2 and 2z - x for sympy's L/2 + 1/2 and -x + 2z, as books do.
"""

import re
from typing import Any

from sympy import Add, Dummy, Expr, Integral, Lambda, Mul, Pow, S, StrPrinter, Sum, Symbol, ilcm
from sympy.printing.latex import LatexPrinter, tex_greek_dictionary
from sympy.printing.pretty.pretty import PrettyPrinter
from sympy.printing.pretty.pretty_symbology import pretty_use_unicode

# `fe.symbols.scale` is sympy's own Symbol("scale"), which it would set as five variables.
tex_greek_dictionary.setdefault("scale", r"\mathrm{scale}")

_LETTERS = {r"\Phi": "Φ", r"\varphi": "φ", r"\theta": "θ", "--": "–"}


class _OfNodes:
    _print: Any
    #: The names of the user's symbols. A bound variable of such a name is shown with a prime.
    taken: Any = ()

    @classmethod
    def like(cls: Any, printer: Any, node: Expr) -> Any:
        """A printer for a node, with the settings of the one that sympy has handed over."""
        if isinstance(printer, cls):
            return printer
        ours = cls({k: v for k, v in printer._settings.items() if k in cls._default_settings})
        ours.taken = {symbol.name for symbol in node.free_symbols if not symbol.is_Dummy}
        return ours

    def _print_Dummy(self, dummy: Dummy) -> Any:
        return self._print(Symbol(dummy.name + "'" * (dummy.name in self.taken)))

    def _as_ordered_terms(self, expr: Expr, order: Any = None) -> list[Expr]:
        # To put numbers in order sympy evaluates them, which takes it seconds for an integral.
        slow = expr.is_number and expr.has(Integral)
        terms = expr.args if slow else super()._as_ordered_terms(expr, order)  # type: ignore[misc]
        first = next((term for term in terms if not term.could_extract_minus_sign()), terms[0])
        return [first, *(term for term in terms if term is not first)]


class Text(_OfNodes, StrPrinter):
    def _print_Lambda(self, function: Lambda) -> str:
        return f"{self.stringify(function.variables, ', ')} -> {self._print(function.expr)}"

    def _print_Subs(self, subs: Any) -> str:
        return f"({self._print(subs.expr)} where {_equations(self, subs)})"


class _AsInBooks(_OfNodes):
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
        name = r"\mathrm{B}" if exp is None else rf"\mathrm{{B}}^{{{exp}}}"
        return rf"{name}\left({', '.join(map(self._print, expr.args))}\right)"

    def _print_Integral(self, expr: Integral) -> str:
        return super()._print_Integral(expr).replace(r"\limits", "")

    def _print_Subs(self, subs: Any) -> str:
        body = self._print(subs.expr)
        # Without a bracket, a leading digit would run into that of a factor in front.
        left, right = "[]" if body[0].isdigit() else ".|"
        return rf"\left{left} {body} \right{right}_{{{_equations(self, subs)}}}"

    def grouped(self, expr: Expr) -> str:
        """The expression, in brackets if it is a sum or a fraction."""
        loose = expr.is_Add or expr.is_Mul or (expr.is_Rational and not expr.is_Integer)
        return rf"\left({self._print(expr)}\right)" if loose else self._print(expr)


def _equations(printer: Any, subs: Any) -> str:
    pairs = zip(subs.variables, subs.point, strict=True)
    return ", ".join(" = ".join(map(printer._print, pair)) for pair in pairs)


def _is_tall(factor: Expr) -> bool:
    if factor.is_Pow:
        return not factor.exp.is_number and not factor.base.is_Atom
    return isinstance(factor, Sum | Integral) or any(isinstance(a, Lambda) for a in factor.args)


class Pretty(_AsInBooks, PrettyPrinter):
    def called(self, node: Any) -> Any:
        """A node by the name that it has in LaTeX, as far as the terminal has the letters."""
        name = re.sub(r"\\(text|operatorname)|[{}]", "", node.latex_name)
        for command, letter in _LETTERS.items():
            name = name.replace(command, letter if self._use_unicode else command)
        name = name.replace("\\", "").replace("^-1", "_inverse").replace(" ", "_")
        return self._helper_print_function(node.func, node.listed(), func_name=name)


def drawing(expr: Expr, unicode: bool) -> str:
    """The expression in two dimensions, on lines that are not folded."""
    before = pretty_use_unicode(unicode)
    try:
        picture = Pretty({"use_unicode": unicode, "wrap_line": False}).doprint(expr)
    finally:
        pretty_use_unicode(before)
    return "\n".join(line.rstrip() for line in picture.splitlines())
