"""Programs depend on what `public_surface.txt` lists. Run this file to print the current list."""

import doctest
import inspect
import json
import re
import tempfile
from pathlib import Path

import numpy as np
import pytest
import sympy
import typer
from typer.testing import CliRunner

import fusionerr as fe
from fusionerr.cli import app
from fusionerr.cli.commands import loaded
from fusionerr.cli.models import named_models
from fusionerr.models.base import Model
from fusionerr.rules.base import Rule
from fusionerr.rules.catalog import named_rules

PUBLIC = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in (fe, fe.symbols, fe.extend, fe.plot, fe.combiners)
    for name in module.__all__
}
COMMANDS = [
    "formula voters --p 0.6 --rule vote",
    "error normal --p 0.6 --sigma 0.3 --L 3",
    "error voters --p 0.6 --L 3 --rule threshold_vote:1",
    "verify uniform --p 0.6 --b 0.3 --L 3 --trials 1000 --seed 0",
    "size voters --p 0.5,0.6 --error 0.1",
    "bounds --p 0.6 --L 3 --rho 0.1",
]


def signature(thing):
    """A signature without its annotations."""
    parameters = inspect.signature(thing).parameters.values()
    return inspect.Signature([each.replace(annotation=each.empty) for each in parameters])


def python_names():
    for name, thing in PUBLIC.items():
        bare = not callable(thing) or thing in (
            fe.Report,
            fe.NoFormula,
            fe.Refusal,
            fe.extend.Parameter,
        )
        yield name if bare or name.startswith("fusionerr.symbols") else f"{name}{signature(thing)}"
        if inspect.isclass(thing) and not issubclass(thing, Model | Rule | sympy.Basic):
            yield from (f"{name}.{member}" for member in members(thing))
    yield from (f"rule {name}" for name in named_rules())


def members(cls):
    ours = [base for base in cls.mro() if base.__module__.startswith("fusionerr")]
    # An estimator's parameters are in its signature.
    fields = inspect.signature(cls).parameters if hasattr(cls, "get_params") else {}
    for name in sorted({name for base in ours for name in vars(base)} - {*fields}):
        member = inspect.getattr_static(cls, name)
        # Scikit-learn adds set_..._request by itself.
        if not name.startswith("_") and not name.endswith("_request"):
            yield f"{name}{signature(member)}" if inspect.isfunction(member) else name


def flags():
    for name in typer.main.get_command(app).commands:
        options = (
            flag for each in loaded(name).params for flag in (*each.opts, *each.secondary_opts)
        )
        yield from (f"{name} {flag}" for flag in options if flag.startswith("-"))
    yield from (f"model {name}" for name in named_models())


def keys(value, path):
    if isinstance(value, dict):
        for key, inner in value.items():
            yield f"{path}.{key}"
            yield from keys(inner, f"{path}.{key}")
    elif isinstance(value, list):
        for inner in value:
            yield from keys(inner, f"{path}[]")


def json_keys():
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=(200, 1))
    right = rng.random((200, 5)) < rng.beta(2, 1, (200, 1))
    table = np.hstack([np.where(right, truth, rng.integers(3, size=(200, 5))), truth])
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "votes.csv")
        np.savetxt(path, table, "%d", ",", header="m1,m2,m3,m4,m5,truth", comments="")
        for words in (*map(str.split, COMMANDS), ["analyze", str(path), "--target", "0.2"]):
            output = CliRunner().invoke(app, [*words, "--format", "json"]).stdout
            found = keys(json.loads(output), f"json {words[0]} ")
            # Members' names and labels are data.
            yield from (key for key in found if not re.search(r"\.m?\d$", key))


def surface():
    return sorted({*python_names(), *flags(), *json_keys()})


def test_the_public_surface_is_the_pinned_one():
    pinned = Path(__file__).with_name("public_surface.txt").read_text(encoding="utf-8")
    assert surface() == pinned.splitlines()


@pytest.mark.parametrize(
    "name", [name for name in PUBLIC if "symbols" not in name and not name.endswith("Parameter")]
)
def test_every_public_name_has_an_example(name):
    assert doctest.DocTestParser().get_examples(PUBLIC[name].__doc__)


if __name__ == "__main__":
    print(*surface(), sep="\n")
