"""math-verify in a process of its own, which ends itself when an answer takes too long.

Sympy can stay in one multiplication for ever, and math-verify's own time limit needs the main
thread. The process runs this file as a script: `multiprocessing` would run the user's again.
"""

import faulthandler
import json
import os
import re
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

from fusionerr.exceptions import BadValue

# The most bytes that the process may ask for, where the system can hold it to that.
_MEMORY = 2**31
_READY = b"ready\n"
# A numeral or a bare name, neither of which can call anything.
_INERT = re.compile(r"[-+0-9.eE]+|[A-Za-z][A-Za-z0-9_]*")
# Constants whose relative gap is more than this are not one number rounded.
_APART = 1e-3


class Worker:
    """Answers questions on LaTeX. It starts at the first, and again after one that ended it."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._process: Any = None

    def ask(self, question: str, *texts: str) -> bool | None:
        """The reply to "evaluate", "simplify" or "equal", or None if time or memory ran out."""
        if self._process is None:
            self._start()
        with suppress(OSError):
            self._process.stdin.write(json.dumps([question, *texts]).encode() + b"\n")
            self._process.stdin.flush()
        if reply := self._process.stdout.readline():
            return bool(json.loads(reply))
        self.close()
        return None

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
            # Sympy goes through sets, and the verdicts must be the same in every run.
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
        raise RuntimeError(f"math-verify could not start: {said.decode(errors='replace')}")


def _serve(seconds: float) -> None:
    # The first comparison loads much of sympy, which is no fault of the first answer's.
    _equal(r"\frac{x}{2}", r"\sqrt{2}")
    _forbid_code()
    _limit_memory()
    with os.fdopen(os.dup(1), "wb", buffering=0) as replies, open(os.devnull, "w") as nowhere:
        for stream in (1, 2):
            os.dup2(nowhere.fileno(), stream)
        replies.write(_READY)
        for line in sys.stdin.buffer:
            question, *texts = json.loads(line)
            # This watchdog needs neither a signal nor the interpreter's lock, nor a living parent.
            faulthandler.dump_traceback_later(seconds, exit=True, file=nowhere)
            try:
                reply = _QUESTIONS[question](*texts)
            except MemoryError:
                os._exit(1)
            except Exception:
                reply = False
            faulthandler.cancel_dump_traceback_later()
            replies.write(b"true\n" if reply else b"false\n")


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
            raise BadValue(f"only numerals and names are evaluated, got {text!r}")
        return translate(text, *rest)

    sympy_parser.stringify_expr = inert_only


@cache
def _parsed(text: str) -> list[Any]:
    from math_verify import LatexExtractionConfig, parse

    # By default it would go on to parts of the text, and read plain arithmetic with `eval`.
    latex = [LatexExtractionConfig()]
    return parse(f"${text}$", latex, extraction_mode="first_match", parsing_timeout=None)


def _expressions(text: str) -> list[Any]:
    return [form for form in _parsed(text) if not isinstance(form, str)]


@cache
def _constant(text: str) -> Any:
    """The value of a text that is a finite number or sets a letter to one, and no percentage."""
    import mpmath
    from sympy import Eq, Expr, PrecisionExhausted, UnevaluatedExpr

    for form in _expressions(text):
        if isinstance(form, Eq) and form.lhs.is_Symbol:
            form = form.rhs
        if isinstance(form, Expr) and form.is_number and not form.has(UnevaluatedExpr):
            with suppress(PrecisionExhausted, TypeError, ValueError):
                parts = form.doit().evalf(strict=True).as_real_imag()
                if all(part.is_Number and part.is_finite for part in parts):
                    return mpmath.mpc(*parts)
    return None


def _evaluate(text: str) -> bool:
    return _constant(text) is not None or bool([form.doit() for form in _expressions(text)])


def _simplify(text: str) -> bool:
    from sympy import simplify

    return bool([simplify(form) for form in _expressions(text)])


def _equal(first: str, second: str) -> bool:
    from math_verify import verify

    # math-verify would simplify their difference at length, or round two small numbers to 0.
    a, b = _constant(first), _constant(second)
    if a is not None and b is not None and abs(a - b) > _APART * abs(a):
        return False
    return verify(_parsed(first), _parsed(second), timeout_seconds=None)


_QUESTIONS: dict[str, Callable[..., bool]] = {
    "evaluate": _evaluate,
    "simplify": _simplify,
    "equal": _equal,
}

if __name__ == "__main__":
    _serve(float(sys.argv[1]))
