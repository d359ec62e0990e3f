"""`make site`: Sphinx's settings. The pages are the repository's Markdown, as GitHub shows it.

The site adds a sidebar from the README's table of pages, the reference from the docstrings, and
the page of surfaces. It loads nothing from the network.
"""

import re
import shutil
import subprocess
import sys
from html import escape
from inspect import isclass, isfunction
from pathlib import Path

import ziamath
from docutils import nodes

import fusionerr as fe
from fusionerr import combiners, extend, plot

project = html_title = "fusionerr"
release = fe.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc"]
root_doc = "README"
include_patterns = ["*.md", "docs/*.md", "figures/*.md"]
exclude_patterns = [".*", "build"]

myst_enable_extensions = ["dollarmath"]
myst_fence_as_directive = ["math"]
myst_heading_anchors = 3
myst_dmath_allow_space = myst_dmath_allow_digits = False
smartquotes = False

default_role = "code"
add_module_names = False
autodoc_typehints = "none"
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_math_renderer = "svg"
html_static_path = html_css_files = ["site.css"]
html_show_copyright = html_copy_source = False
# A page that is opened as a file may not fetch the excerpts.
html_show_search_summary = False

# The methods of a class that are public. The others serve the package itself.
METHODS = {
    fe.Report: "",
    fe.Bounds: "worst, best",
    fe.Model: "replace",
    fe.FirstToLead: "needs",
    combiners.FusionClassifier: "fit, predict, predict_proba, decision_profiles",
    combiners.DawidSkeneCombiner: "fit, fit_predict",
    extend.NoiseModel: "F, f, quantile, sum_cdf, draw",
    extend.Pool: "pool",
    extend.CountingRule: "needed",
}
SURFACES = "explore.html"


def sidebar(readme):
    """A list of pages for each part of the README's table. A page that it lacks fails the build."""
    table = readme.partition("\n## Manual\n")[2]
    parts = re.split(r"(?m)^\| \*\*(.+?)\*\*", table)[1:]
    lists = {
        title: re.findall(r"\]\(([\w/-]+)\.md\)", rows)
        for title, rows in zip(parts[::2], parts[1::2], strict=True)
    }
    return "".join(
        f"\n```{{toctree}}\n:hidden:\n:caption: {title}\n\n" + "\n".join(pages) + "\n```\n"
        for title, pages in lists.items()
    )


def heading(module, thing):
    if module is not fe:
        return module.__name__
    if not isinstance(thing, type):
        return "Functions"
    if issubclass(thing, fe.Model | fe.Rule):
        return "Models" if issubclass(thing, fe.Model) else "Rules"
    return "Results and refusals"


def reference():
    """An autodoc directive for each public function and class, under its heading."""
    sections = {"Functions": "", "Models": "", "Rules": ""}
    for module in fe, plot, combiners, extend:
        for name in module.__all__:
            thing = getattr(module, name)
            if not (isclass(thing) or isfunction(thing)):
                continue
            directive = "autoclass" if isclass(thing) else "autofunction"
            entry = f"\n.. {directive}:: {module.__name__}.{name}\n"
            if thing in METHODS:
                entry += f"   :members: {METHODS[thing]}\n"
            title = heading(module, thing)
            sections[title] = sections.get(title, "") + entry
    return "".join(
        f"\n## {title}\n\n```{{eval-rst}}{text}```\n" for title, text in sections.items()
    )


def complete(app, page, source):
    """Respell GitHub's inline formulas, and add what only the site has."""
    text = re.sub(r"\$`(.+?)`\$", r"$\1$", source[0])
    if page == "README":
        link = f'<a href="{SURFACES}">Open this page of surfaces.</a>'
        text = text.replace("(figures/explore.png)\n", f"(figures/explore.png)\n\n{link}\n")
        text += sidebar(text)
    if page == "docs/reference":
        text += reference()
    source[0] = text


def typeset(translator, node):
    """A formula as an SVG with the outlines of its letters, which needs no font or script."""
    latex = node.astext()
    svg = ziamath.Latex(latex.replace(r"\bmod", r"\;\bmod\;"), size=16, color="currentColor").svg()
    tag = "div" if isinstance(node, nodes.math_block) else "span"
    translator.body.append(f'<{tag} class="formula" role="img" aria-label="{escape(latex)}">')
    translator.body.append(f"{svg}</{tag}>")
    raise nodes.SkipNode


def finish(app, failure):
    if failure is None:
        site = Path(app.outdir)
        shutil.copy(site / "README.html", site / "index.html")
        explore = [sys.executable, "-m", "fusionerr", "explore", "--out", site / SURFACES]
        subprocess.run(explore, check=True)


def setup(app):
    app.add_html_math_renderer("svg", (typeset, None), (typeset, None))
    app.connect("source-read", complete)
    app.connect("build-finished", finish)
