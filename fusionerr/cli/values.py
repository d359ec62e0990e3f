"""What users type after an option: numbers, lists, ranges, calls and the names of JSON files."""

import itertools
import json
import math
import os
import re
from collections import Counter
from collections.abc import Callable, Iterable
from difflib import get_close_matches
from fractions import Fraction
from typing import Any

from fusionerr.exceptions import BadValue

Number = int | float | Fraction

# The most values that a range, or all the lists of one command together, may stand for.
_MOST_VALUES = 100_000
_MOST_LISTS = 4
# Python prints no whole number past 4,300 digits, and a range of numbers that long takes minutes.
_DIGITS, _DIGITS_IN_RANGE = 4300, 400
_LARGEST_FILE = 64 * 2**20
_INFINITY = re.compile(r"[-+]?inf(inity)?", re.I | re.A)
_NUMBER = re.compile(r"[-+]?(\d+/0*[1-9]\d*|(\d+\.?\d*|\.\d+)(e[-+]?\d{1,4})?)", re.I | re.A)


def number(name: str, text: str) -> Number:
    """A whole number, a decimal or a fraction. A decimal that no float holds stays exact."""
    text = text.strip().replace("_", "")
    if _INFINITY.fullmatch(text):
        return float(text)
    if len(text) > 1000 or not _NUMBER.fullmatch(text):
        raise BadValue(f"{name} must be a number such as 3, 0.6 or 2/3, got {text!r}")
    return simplest(_within(_DIGITS, name, Fraction(text), text))


def _within(digits: int, name: str, exact: Fraction, text: str) -> Fraction:
    if math.log10(max(abs(exact.numerator), exact.denominator)) >= digits:
        raise BadValue(f"{name} may have {digits:,} digits when written out, got {text!r}")
    return exact


def simplest(exact: Fraction) -> Number:
    """A whole number, or the float that prints as this decimal, or else the fraction."""
    if exact.denominator == 1:
        return int(exact)
    fits = abs(exact) < 1e300 and Fraction(repr(float(exact))) == exact
    return float(exact) if fits else exact


def entry(name: str, text: str) -> Any:
    """A number, or in a model an expression in symbols, such as `1-w` or `sqrt(L)/10`."""
    from fusionerr.cli.conditions import expression

    is_number = _NUMBER.fullmatch(text.strip()) or _INFINITY.fullmatch(text.strip())
    found = None if is_number else expression(text, ("sigma", "scale", "rho"))
    return number(name, text) if found is None else found


def numbers(name: str, text: str, read: Callable[[str, str], Any] = number) -> list[Any]:
    """Numbers between commas. LOW:HIGH:STEP among them runs from LOW up to HIGH."""
    if re.search(r"\d,0\d\d\b", text):
        raise BadValue(f"a comma parts the values of {name}, so write 10001 and not 10,001")
    found: list[Number] = []
    for part in text.split(","):
        found += _steps(name, part) if ":" in part else [read(name, part)]
        if len(found) > _MOST_VALUES:
            raise BadValue(f"a list of {name} may hold {_MOST_VALUES:,} values")
    return found


def _steps(name: str, text: str) -> list[Number]:
    given = [number(name, part) for part in text.split(":")]
    if len(given) == 2 and name in ("L", "k"):
        given.append(1)
    if len(given) != 3 or {math.inf, -math.inf} & {*given} or given[0] > given[1] or given[2] <= 0:
        raise BadValue(f"a range of {name} must be LOW:HIGH:STEP, rising, got {text!r}")
    subject = f"a number in a range of {name}"
    low, high, step = (_within(_DIGITS_IN_RANGE, subject, Fraction(str(v)), text) for v in given)
    if (count := (high - low) // step + 1) > _MOST_VALUES:
        raise BadValue(f"a range of {name} may hold {_MOST_VALUES:,} values, got {text!r}")
    return [simplest(low + place * step) for place in range(count)]


def combinations(lists: dict[str, list[Any]]) -> list[dict[str, Any]]:
    """Every way to take one value from each list."""
    if (count := math.prod(map(len, lists.values()))) > _MOST_VALUES:
        raise BadValue(f"the lists may make {_MOST_VALUES:,} combinations, got {count:,}")
    return [dict(zip(lists, point, strict=True)) for point in itertools.product(*lists.values())]


def with_entries(name: str, value: Any, depth: int = 3) -> Any:
    """A list, matrix or table from JSON, with each text in it read as an `entry`."""
    if isinstance(value, list) and depth:
        return [with_entries(name, part, depth - 1) for part in value]
    if isinstance(value, dict) and depth:
        return {key: with_entries(name, part, 0) for key, part in value.items()}
    return entry(f"each of {name}", value) if isinstance(value, str) else value


def data(name: str, text: str) -> Any:
    """A list, matrix or table: numbers between commas, JSON, or the name of a JSON file."""
    if text.lstrip().startswith(("[", "{")):
        return _from_json(name, text, f"--{name}")
    looks_like_file = re.search(r"[a-df-z]", text, re.I) and "," not in text
    if _INFINITY.fullmatch(text.strip()) or not (looks_like_file or text.lower().endswith(".json")):
        return numbers(f"each of {name}", text, entry)
    try:
        with open(os.path.expanduser(text), "rb") as file:
            content = file.read(_LARGEST_FILE + 1)
    except ValueError:
        raise BadValue(f"no file can have the name {text!r}") from None
    if len(content) > _LARGEST_FILE:
        raise BadValue(f"{text} is larger than the limit of {_LARGEST_FILE // 2**20} MB")
    return _from_json(name, content, text)


def _from_json(name: str, content: str | bytes, source: str) -> Any:
    try:
        value = json.loads(content, object_pairs_hook=_without_repeats)
    except RecursionError:
        raise BadValue(f"{source} is nested too deeply to hold {name}") from None
    except ValueError as fault:
        raise BadValue(f"{source} must hold {name} as JSON: {fault}") from None
    # One file may hold all of a model's data, each part under its option's name.
    return value.get(name, value) if isinstance(value, dict) else value


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    for key, count in Counter(key for key, _ in pairs).most_common(1):
        if count > 1:
            raise BadValue(f"the key {key!r} stands {count} times")
    return dict(pairs)


def call(text: str) -> tuple[str, list[Any], dict[str, Any]]:
    """The name and arguments in `t(3, scale=0.2)`, or in `t:3,scale=0.2`, which needs no quotes.

    Nothing is evaluated. Numbers in brackets are a list, and so are several after one keyword.
    """
    match = re.fullmatch(r"([\w.-]+)\s*(?::(.*)|\((.*)\))?", text.strip(), re.S)
    if match is None:
        raise BadValue(f"expected NAME, NAME:VALUES or NAME(VALUES), got {text!r}")
    name, given = match[1], (match[2] or match[3] or "").strip()
    if given.count("[") > _MOST_LISTS:
        raise BadValue(f"{name} is given more than {_MOST_LISTS} lists, or lists within lists")
    if re.search(r"(^|,)\s*,", given):
        raise BadValue(f"a value is missing before a comma in {text!r}")
    positional, *named = re.split(r"(?:^|,)\s*([A-Za-z]\w*)\s*=", given)
    keys = named[::2]
    if len(set(keys)) < len(keys):
        raise BadValue(f"a keyword is repeated in {text!r}")
    keywords = {}
    for key, part in zip(keys, named[1::2], strict=True):
        values = _arguments(key, part)
        keywords[key] = values[0] if len(values) == 1 else values
    return name, _arguments(f"each argument of {name}", positional), keywords


def _arguments(name: str, text: str) -> list[Any]:
    parts = [part.strip() for part in re.findall(r"\s*\[[^\[\]]*\]|[^,]+", text)]
    return [
        numbers(name, part[1:-1]) if part[:1] + part[-1:] == "[]" else number(name, part)
        for part in parts
    ]


def unknown(kind: str, name: str, known: Iterable[str]) -> BadValue:
    """The refusal of a name that is not among the known ones, with the nearest of them."""
    known = list(known)
    nearest = get_close_matches(name.lower(), known, n=1)
    advice = f"did you mean {nearest[0]!r}?" if nearest else f"the names are {', '.join(known)}"
    return BadValue(f"unknown {kind} {name!r}; {advice}")


def distribution(option: str, text: str) -> Any:
    """A frozen scipy.stats distribution, from `t:3,scale=0.2`."""
    from scipy import stats

    name, positional, keywords = call(text)
    name = name.removeprefix("scipy.").removeprefix("stats.")
    known = {key: v for key, v in vars(stats).items() if isinstance(v, stats.rv_continuous)}
    if name not in known:
        nearest = "".join(f"; did you mean {key!r}?" for key in get_close_matches(name, known, n=1))
        raise BadValue(f"scipy.stats has no continuous distribution {name!r}{nearest}")
    try:
        return known[name](*map(float, positional), **{k: float(v) for k, v in keywords.items()})
    except OverflowError:
        raise BadValue(f"a parameter of {name} is too large for a float in {text!r}") from None
    except (ArithmeticError, ValueError):
        raise BadValue(f"{name} is not defined for the parameters in {text!r}") from None
    except TypeError:
        shapes = "".join(f"{shape}," for shape in re.findall(r"\w+", known[name].shapes or ""))
        usage = f"{name}:{shapes.upper()}loc=0,scale=1"
        raise BadValue(f"write this {option} as {usage}, got {text!r}") from None
