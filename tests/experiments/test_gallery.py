"""The lines that the gallery and the README show, run as a reader would run them."""

import re
from pathlib import Path

import matplotlib.style
import pytest
from matplotlib import pyplot

from fusionerr.experiments import program
from fusionerr.plot.files import house_style, save

FIGURES = Path(__file__).parents[2] / "figures"
PAGE = (FIGURES / "README.md").read_text(encoding="utf-8")
README = (FIGURES.parent / "README.md").read_text(encoding="utf-8")
EXPERIMENTS = (FIGURES.parent / "docs" / "experiments.md").read_text(encoding="utf-8")
IMPORTS, *BLOCKS = re.findall(r"```python\n(.*?)```", PAGE, flags=re.DOTALL)
LINES = dict(zip(re.findall(r"<!-- figure (\w+)", PAGE), BLOCKS, strict=True))
# The floors are the normal tail at (0.7 - 0.5) / (0.4 sqrt(rho)), for rho = 0.1 and 0.3.
NOTES = {"floors": ["floor 0.0569", "floor 0.1807"], "clipping": ["b = 0.74700"]}


@pytest.mark.parametrize("name", [draw.__name__ for draw in program.FIGURES])
def test_a_figures_lines_draw_one_figure(name):
    with matplotlib.style.context("default"):
        exec(IMPORTS + LINES[name], {})
    (figure,) = map(pyplot.figure, pyplot.get_fignums())
    assert all(ax.has_data() for ax in figure.axes)
    notes = [text.get_text().strip() for ax in figure.axes for text in ax.texts]
    assert notes == NOTES.get(name, [])


def test_the_readmes_picture_is_what_the_line_above_it_draws(tmp_path):
    ((line, name),) = re.findall(r">>> (.*)\n\n```\n\n!\[.*\]\(figures/(\w+)\.png\)", README)
    with matplotlib.style.context("default"):
        exec(f"import fusionerr as fe; {line}", {})
        save(pyplot.gcf(), tmp_path / "readme.png")
    with house_style():
        program.surface()
        save(pyplot.gcf(), tmp_path / f"{program.surface.__name__}.png")
    assert (tmp_path / f"{name}.png").read_bytes() == (tmp_path / "readme.png").read_bytes()


def test_every_file_is_shown_and_is_small():
    shown = re.findall(r"(\w+)\.png\)", PAGE + README + EXPERIMENTS)
    sizes = {path.stem: path.stat().st_size for path in FIGURES.glob("*.png")}
    assert {*LINES} < {*shown} == {*sizes}
    assert sizes.pop("explore") < 400_000
    assert max(sizes.values()) < 150_000
