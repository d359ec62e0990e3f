"""`make docs`: write the parts of the manual that come from the code.

Each part stands in its page between `<!-- NAME -->` and `<!-- end -->`.
"""

import inspect
import re
import textwrap
from collections import defaultdict
from pathlib import Path

import sympy
from scipy import stats

import fusionerr as fe
from fusionerr.display.files import write_whole
from fusionerr.experiments import gallery
from fusionerr.formulas.resolve import has_formula
from fusionerr.rules.catalog import as_rule, named_rules
from fusionerr.symbolic.core.printing import Latex

FOLDER = Path(__file__).parent
PAGES = ("extending", "formulas", "../figures/README")
ODD = sympy.Symbol("L", odd=True, positive=True)
EVEN = 2 * sympy.Symbol("m", integer=True, positive=True)
RULES = {f'"{name}"': name for name in named_rules()} | {
    "OrderStatistic": fe.OrderStatistic(2),
    "AtLeast": fe.AtLeast(2),
    "KOutOfN": fe.KOutOfN(2),
    "WeightedVote": fe.WeightedVote([1, 2, 3]),
    "ThresholdVote": fe.ThresholdVote(0.6),
    "FirstToLead": fe.FirstToLead(2),
    "FirstTo": fe.FirstTo(2),
    "UntilConfident": fe.UntilConfident(0.9),
    "WeightedAverage": fe.WeightedAverage([1, 2, 3]),
}
SOFT = {
    "Normal": fe.Normal(),
    "Uniform": fe.Uniform(0.6, 0.2),
    "Laplace": fe.Laplace(),
    "Logistic": fe.Logistic(),
    "Cauchy": fe.Cauchy(),
    "Noise": fe.Noise(stats.uniform(-0.1, 0.2), 0.6),
    "Clipped": fe.Clipped(fe.Normal()),
    "SoftMulticlass": fe.SoftMulticlass([0.5, 0.3, 0.2], fe.Normal(L=3)),
    "UnequalNormal": fe.UnequalNormal(None, [0.1, 0.2, 0.3, 0.4, 0.5]),
}
LABEL = {
    "Voters": fe.Voters(),
    "PatternOfSuccess": fe.PatternOfSuccess(),
    "PatternOfFailure": fe.PatternOfFailure(),
    "UnequalVoters": fe.UnequalVoters([0.6] * 3),
    "Multiclass": fe.Multiclass([0.5, 0.3, 0.2]),
    "OpenAnswers": fe.OpenAnswers(),
    "Detectors": fe.Detectors(),
    "Confusions": fe.Confusions([[[0.9, 0.1], [0.2, 0.8]]] * 3, [0.5, 0.5]),
    "Joint": fe.Joint({"110": 1}),
}
CARD = {
    "one member": "single",
    "minimum, maximum": "minimum",
    "average": "average",
    "average, as if normal": "average_clt",
    "median, vote": "vote",
    "oracle": "oracle",
}
VOTES = {
    "independent members (eq. 4.7)": fe.Voters(),
    "the pattern of success (eq. 4.22)": fe.PatternOfSuccess(),
    "the pattern of failure (eq. 4.25)": fe.PatternOfFailure(),
}
FORMULAS = {
    "general": [
        ("One member, uniform noise", "single", fe.Uniform()),
        ("Minimum and maximum, uniform noise", "minimum", fe.Uniform()),
        ("Median, normal noise, L = 2m", "median", fe.Normal(L=EVEN)),
        ("`OrderStatistic(3)`, normal noise, L = 9", fe.OrderStatistic(3), fe.Normal(L=9)),
    ],
    "others": [
        ("Average, Laplace", "average", fe.Laplace()),
        ("Average, logistic", "average", fe.Logistic()),
        ("Average, Cauchy", "average", fe.Cauchy()),
    ],
    "correlated": [
        ("Average", "average", fe.Normal(rho=sympy.Symbol("rho", positive=True), L=ODD)),
    ],
    "clipped": [
        (
            "Minimum and maximum, normal noise, ties counted as correct",
            "minimum",
            fe.Clipped(fe.Normal()),
            "correct",
        )
    ],
    "voters": [
        ("Vote", "vote", fe.Voters()),
        ("Vote, correlated, odd L", "vote", fe.Voters(L=ODD, rho=None)),
    ],
}


def latex(rule, model, **options):
    return Latex().doprint(fe.formula(rule, model, **options))


def cell(rule, model, **options):
    """A formula under the book's assumptions. A bar would end the cell."""
    text = latex(rule, model, assume="book", **options).replace("|", r"\vert")
    return rf"$`\displaystyle {text}`$"


def card():
    def row(title, rule):
        normal = cell(rule, fe.Normal()) if rule != "average_clt" else "the same"
        return f"| {title} | {normal} | {cell(rule, fe.Uniform())} |"

    rows = (row(*each) for each in CARD.items())
    return "\n".join(["| rule | normal noise | uniform noise |", "|---|---|---|", *rows])


def votes():
    rows = (f"| {title} | {cell('vote', model, of='accuracy')} |" for title, model in VOTES.items())
    return "\n".join(["| members | the vote's accuracy |", "|---|---|", *rows])


def formulas(listed):
    def shown(title, rule, model, ties="split"):
        return f"{title}:\n\n```math\n{latex(rule, model, ties=ties)}\n```"

    return "\n\n".join(shown(*entry) for entry in listed)


def quoted(names):
    return ", ".join(f"`{name}`" for name in names)


def coverage(kind, models):
    """Rules share a line where the same models have their formulas."""
    groups = defaultdict(list)
    for name, rule in RULES.items():
        having = tuple(each for each, model in models.items() if has_formula(as_rule(rule), model))
        groups[having].append(name)

    def described(having):
        lacking = [name for name in models if name not in having]
        if len(lacking) >= len(having):
            return quoted(having)
        return f"all but {quoted(lacking)}" if lacking else "all"

    rows = (f"| {quoted(rules)} | {described(key)} |" for key, rules in groups.items() if key)
    return "\n".join([f"| rules | {kind} |", "|---|---|", *rows])


def part(name):
    if name.startswith("figure "):
        body = inspect.getsource(getattr(gallery, name.split()[1])).partition(":\n")[2]
        return f"```python\n{textwrap.dedent(body)}```"
    if name.endswith("recipe"):
        source = (FOLDER / "recipes" / f"{name.split()[0]}.py").read_text(encoding="utf-8")
        return f"```python\n{source}```"
    if name in ("card", "votes"):
        return card() if name == "card" else votes()
    if name in FORMULAS:
        return formulas(FORMULAS[name])
    return coverage(name, {"soft models": SOFT, "label models": LABEL}[name])


def pages():
    """Each page's path, and what its text should be."""
    for path in (FOLDER / f"{name}.md" for name in PAGES):
        text = re.sub(
            r"<!-- ([\w ]+) -->\n.*?<!-- end -->",
            lambda found: f"<!-- {found[1]} -->\n\n{part(found[1])}\n\n<!-- end -->",
            path.read_text(encoding="utf-8"),
            flags=re.DOTALL,
        )
        yield path, text


if __name__ == "__main__":
    for path, text in pages():
        write_whole(path, text)
