"""Fingerprints of expressions, from a process that ends itself when one takes too long.

A fingerprint is the expression's value to 100 digits at a few fixed points, so equal expressions
share it with no simplification (identity testing by evaluation). Sympy can stay in one
multiplication for ever, so the work is done in a process of its own. That runs this file as a
script: `multiprocessing` would run the user's script again.
"""

import faulthandler
import json
import os
import random
import re
import subprocess
import sys
from contextlib import suppress
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal
from fractions import Fraction
from functools import lru_cache
from typing import Any

_DIGITS = Context(prec=100, Emin=MIN_EMIN, Emax=MAX_EMAX)
# The range of each variable at each point. Both signs and large values tell |x - 50| from 50 - x.
_POINTS = ((0, 1), (1, 9), (-9, -1), (-3, 3), (3000, 4000), (-4000, -3000))
# Beyond these, an exact power, an exact factorial and a rounded power are not worked out.
_MOST_DIGITS, _MOST_FACTORS, _LARGEST_EXPONENT = 100_000, 10_000, 10**12
# The most bytes that the process may ask for, where the system can hold it to that.
_MEMORY = 2**31
_READY = b"ready\n"
# A numeral or a bare name, neither of which can call anything.
_INERT = re.compile(r"[-+0-9.eE]+|[A-Za-z][A-Za-z0-9_]*")


def rational_fingerprint(value: Fraction) -> str:
    """The value to 100 digits, or the exact fraction where those digits would not determine it."""
    above, below = value.as_integer_ratio()
    if above.bit_length() + below.bit_length() > 300:
        return f"{above:x}/{below:x}"
    return str(_DIGITS.divide(above, below).normalize(_DIGITS))


class Worker:
    """The process. It starts at the first expression, and again after one that ended it."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._process: Any = None

    def fingerprint(self, sign: str, *sides: str) -> str | None:
        """That of one expression in LaTeX, or of a relation between two; None if it has no value.

        An expression that equals one of its variables gives that letter. Raises TimeoutError if
        time or memory ran out.
        """
        if self._process is None:
            self._start()
        with suppress(OSError):
            self._process.stdin.write(json.dumps([sign, *sides]).encode() + b"\n")
            self._process.stdin.flush()
        if reply := self._process.stdout.readline():
            return json.loads(reply)
        self.close()
        raise TimeoutError

    def close(self) -> None:
        """End the process, whatever it is doing."""
        process, self._process = self._process, None
        if process is not None:
            process.kill()
            with suppress(OSError):
                process.communicate()

    def _start(self) -> None:
        settings = {
            "PYTHONPATH": os.pathsep.join(os.path.abspath(folder) for folder in sys.path),
            # Sympy goes through sets, and the results must be the same in every run.
            "PYTHONHASHSEED": "0",
            # Each thread's buffers would count against the memory.
            "OPENBLAS_NUM_THREADS": "1",
        }
        self._process = subprocess.Popen(
            [sys.executable, "-P", __file__, str(self._seconds)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=os.environ | settings,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        said = b"it gave no reason"
        for line in self._process.stdout:
            if line.endswith(_READY):
                return
            said = line.strip() or said
        self.close()
        raise ImportError(said.decode(errors="replace"))


def _serve(seconds: float) -> None:
    # The first expression loads much of sympy, which must not count against its time.
    _fingerprint("", r"\frac{x}{\sqrt{2}}")
    _forbid_code()
    _multiply_neighbours()
    _limit_memory()
    with os.fdopen(os.dup(1), "wb", buffering=0) as replies, open(os.devnull, "w") as nowhere:
        for stream in (1, 2):
            os.dup2(nowhere.fileno(), stream)
        replies.write(_READY)
        for line in sys.stdin.buffer:
            # This watchdog needs neither a signal nor the interpreter's lock, nor a living parent.
            faulthandler.dump_traceback_later(seconds, exit=True, file=nowhere)
            try:
                reply = _fingerprint(*json.loads(line))
            except MemoryError:
                os._exit(1)
            except Exception:
                # The parser raises a bare Exception for what is not LaTeX.
                reply = None
            faulthandler.cancel_dump_traceback_later()
            replies.write(json.dumps(reply).encode() + b"\n")


def _limit_memory() -> None:
    if sys.platform != "win32":
        import resource

        # It fails where a lower limit is already set.
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_AS, (_MEMORY, _MEMORY))


def _forbid_code() -> None:
    """Sympy hands any text that it meets to `eval`, so let none through that could do anything."""
    from sympy.parsing import sympy_parser

    translate = sympy_parser.stringify_expr

    def inert_only(text: str, *rest: Any) -> str:
        if not _INERT.fullmatch(text):
            raise SyntaxError(f"only numerals and names are evaluated, got {text!r}")
        return translate(text, *rest)

    sympy_parser.stringify_expr = inert_only


def _multiply_neighbours() -> None:
    """The parser takes 2(3) for the mixed number 5, and ignores its own option not to."""
    from latex2sympy2_extended.latex2sympy2 import _Latex2Sympy
    from sympy import Mul

    def product(parser: Any, factors: list[Any]) -> Any:
        return Mul(*map(parser.convert_postfix, factors), evaluate=False)

    _Latex2Sympy.convert_postfix_list = product


def _fingerprint(sign: str, *sides: str) -> str | None:
    left, *right = map(_parsed, sides)
    points = _POINTS if sign or left.free_symbols else _POINTS[:1]
    values = [_at(left, point) - sum(_at(side, point) for side in right) for point in points]
    if sign:
        if len({*map(_written, values)}) == 1:
            return None
        values = [value / (values[0] if sign in "=≠" else abs(values[0])) for value in values]
    written = [*map(_written, values)]
    for variable in () if sign else left.free_symbols:
        is_letter = len(variable.name) == 1 and variable.name != "i"
        if is_letter and written == [_written(_at(variable, point)) for point in points]:
            return variable.name
    return written[0] if len(set(written)) == 1 else " ".join(written)


@lru_cache(1000)
def _parsed(text: str) -> Any:
    from latex2sympy2_extended.latex2sympy2 import ConversionConfig, latex2sympy

    config = ConversionConfig(lowercase_symbols=False)
    return latex2sympy(text, normalization_config=None, conversion_config=config)


def _at(expression: Any, point: tuple[int, int]) -> Any:
    """The exact value where each variable is a fraction that its name draws from a range."""
    import sympy

    if expression.is_Symbol:
        if expression.name == "i":
            return sympy.I
        low, high = point
        draw = random.Random(f"{expression.name} {point}").randrange(low * 10007, high * 10007)
        return sympy.Rational(draw, 10007)
    if expression.is_Float:
        return sympy.Rational(str(expression))
    if not expression.args:
        return expression
    parts = [_at(part, point) for part in expression.args]
    if expression.is_Pow:
        return _power(*parts)
    is_steep = expression.func in (sympy.factorial, sympy.binomial, sympy.exp)
    if is_steep and abs(parts[0]) > (_MOST_FACTORS if parts[0].is_Integer else _LARGEST_EXPONENT):
        raise OverflowError
    return expression.func(*parts)


def _power(base: Any, exponent: Any) -> Any:
    # An exact root of a higher order would take seconds.
    exact = exponent.is_Rational and exponent.q <= 100
    if abs(exponent) > (_MOST_DIGITS // len(str(base)) if exact else _LARGEST_EXPONENT):
        raise OverflowError
    if not exact:
        return base ** exponent.evalf(2 * _DIGITS.prec)
    if exponent.q % 2 and base.is_negative:
        # The cube root of -8 is -2, and not sympy's complex root.
        return (-1) ** (exponent.p % 2) * (-base) ** exponent
    return base**exponent


def _written(value: Any) -> str:
    import sympy

    if value.is_Rational:
        return rational_fingerprint(Fraction(value.p, value.q))
    if value in (sympy.oo, -sympy.oo):
        return f"{float(value):+}"
    parts = value.evalf(_DIGITS.prec + 20, maxn=4 * _DIGITS.prec).as_real_imag()
    if not all(part.is_Number and part.is_finite for part in parts):
        raise ArithmeticError
    # A part that has cancelled comes back with no significant digit.
    real, imaginary = (Decimal(str(part) if part.is_comparable else 0) for part in parts)
    return f"{real.normalize(_DIGITS)}" + f"{imaginary.normalize(_DIGITS):+}i" * bool(imaginary)


if __name__ == "__main__":
    _serve(float(sys.argv[1]))
