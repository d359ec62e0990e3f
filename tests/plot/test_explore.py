"""The page as a file. `test_browser.py` opens it."""

import base64
import html
import json
import re
import sys
import webbrowser

import numpy as np
import pytest
import sympy
from scipy import stats
from typer.testing import CliRunner

import fusionerr as fe
from fusionerr.cli import app


def models_of(text):
    return json.loads(re.search(r'id="data">(.*?)</script>', text)[1])["models"]


def table(model, rule=0):
    """The values of the axes at every point, and a rule's decimal logarithm there."""
    axes = np.meshgrid(*(axis["values"] for axis in model["axes"][::-1]), indexing="ij")[::-1]
    logs = np.frombuffer(base64.b64decode(model["rules"][rule]["logs"]), "<f8")
    return *axes, logs.reshape(axes[0].shape)


def test_four_parameters_fill_the_table_at_round_values():
    page = fe.plot.explore(fe.Normal(rho=None), "average")
    (model,) = models_of(page.html)
    p, sigma, rho, L, logs = table(model)
    expected = stats.norm.logcdf((0.5 - p) / sigma * np.sqrt(L / (1 + (L - 1) * rho)))
    np.testing.assert_allclose(logs * np.log(10), expected, rtol=1e-9)
    assert (0.6 in p, 0.3 in sigma, 0.2 in rho, 9 in L) == (True,) * 4
    assert len(page.html.encode()) < 12e6


def test_a_symbol_is_an_axis_and_a_list_is_kept():
    page = fe.plot.explore(fe.UnequalVoters([sympy.Symbol("a"), 0.7, 0.8]), "vote", a=[0, 1 / 3, 1])
    a, logs = table(*models_of(page.html))
    assert a.tolist() == [0, 1 / 3, 1]
    assert 10**logs == pytest.approx(0.06 + 0.38 * (1 - a), rel=1e-12)


def test_a_formula_leaves_out_only_the_cases_that_the_page_never_reaches():
    def shown(**ranges):
        (model,) = models_of(fe.plot.explore(fe.Voters(), "vote", **ranges).html)
        return model["rules"][0]["formula"]

    odd, every = shown(), shown(p=(0, 1), L=(1, 4))
    assert (odd["assumed"], "Mod" in odd["text"]) == ("p ≥ ½ and odd L", False)
    assert (every["assumed"], "Mod" in every["text"]) == ("", True)
    assert all(formula["svg"].startswith("<svg") for formula in (odd, every))


def test_a_notebook_gets_the_page_in_a_frame_of_its_own():
    page = fe.plot.explore(fe.Voters(L=3), "vote")
    (inner,) = re.findall(r'^<iframe [^<]* srcdoc="([^"]*)"></iframe>$', page._repr_html_())
    assert (html.unescape(inner) == page.html, repr(page)) == (True, "Page()")


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (fe.Voters(0.6, 3), {}, "one to four parameters left out, got none"),
        (fe.UnequalVoters(sympy.symbols("a:e")), {}, "one to four .* got a, b, c, d, e"),
        (fe.Voters(), {"p": np.linspace(0, 1, 1000), "L": range(1, 999)}, "give shorter lists"),
        (fe.Voters(), {"rules": [fe.AtLeast(k) for k in range(1, 22)]}, "at most 20 rules"),
        (fe.Voters(p=[0.6, 0.7]), {}, "p must be one number"),
        (fe.Voters(), {"sigma": (0, 1)}, "sigma is neither"),
        (fe.Voters(), {"of": "size"}, "of must be"),
    ],
)
def test_bad_input_names_its_cause(model, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        fe.plot.explore(model, **options)


@pytest.fixture
def opened(monkeypatch, tmp_path):
    """The addresses that the command hands to a browser."""
    addresses = []
    monkeypatch.setattr(webbrowser, "open", lambda address: addresses.append(address) or True)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    return addresses


def test_the_command_opens_the_page_unless_it_has_a_file_to_write(opened, tmp_path):
    line = ["explore", "voters", "--p", "0.6", "--L", "3:7", "--rule", "vote", "--of", "accuracy"]
    assert CliRunner().invoke(app, [*line, "--out", str(tmp_path / "a.html")]).exit_code == 0
    L, logs = table(*models_of((tmp_path / "a.html").read_text("utf-8")))
    assert (10**logs, opened) == (pytest.approx(stats.binom.sf(L // 2, L, 0.6)), [])
    assert CliRunner().invoke(app, line).exit_code == 0
    assert opened == [path.as_uri() for path in tmp_path.glob("*/explore.html")] != []


@pytest.mark.parametrize(
    ("line", "message"),
    [("", 'install ".[explore]"'), ("--L 3", "--L needs a MODEL"), ("--out no/a", "not a folder")],
)
def test_the_command_refuses_in_one_line(opened, monkeypatch, line, message):
    monkeypatch.setitem(sys.modules, "plotly", None)
    result = CliRunner().invoke(app, f"explore {line}")
    assert (result.exit_code, result.stderr.count("\n"), opened) == (2, 1, [])
    assert message in result.stderr


def test_the_median_at_even_sizes_is_typeset():
    (model,) = models_of(fe.plot.explore(fe.Normal(0.6, 0.3), "median", L=(1, 4)).html)
    assert model["rules"][0]["formula"]["svg"].startswith("<svg")
