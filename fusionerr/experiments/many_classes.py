"""The figure of soft rules on more than two classes."""

from fractions import Fraction

import fusionerr as fe
from fusionerr.experiments.panels import logarithmic_sizes, one_legend, row_of
from fusionerr.experiments.results import Picture, Results
from fusionerr.rules.catalog import as_rule

_CLASSES = (2, 3, 5, 10, 20, 50, 100, 300, 1000)
_LEAD = Fraction(3, 10)


def extremes_part() -> Results:
    title = "The minimum and the maximum part as classes are added (L = 9, a lead of 0.3)"
    figure, panels = row_of(2, title, sharey=True)
    noises = {
        "normal noise, σ = 0.2: the maximum is worse": fe.Normal(sigma=0.2, L=9),
        "uniform noise, b = 0.4: the minimum is worse": fe.Uniform(b=0.4, L=9),
    }
    for ax, (finding, noise) in zip(panels, noises.items(), strict=True):
        models = [fe.SoftMulticlass(_posteriors(classes), noise) for classes in _CLASSES]
        for rule in ("minimum", "maximum", "average"):
            errors = [fe.error(rule, model) for model in models]
            ax.plot(_CLASSES, errors, label=rule, **as_rule(rule).look._asdict())
        logarithmic_sizes(ax)
        ax.set(title=finding, xlabel="classes", yscale="log")
        ax.legend()
    panels[0].set_ylabel("probability of error")
    one_legend(figure)
    yield Picture("extremes_part", figure)


def _posteriors(classes: int) -> list[Fraction]:
    """Class 0 keeps its lead over equal rivals, so that only their number changes."""
    rival = (1 - _LEAD) / classes
    return [rival + _LEAD, *[rival] * (classes - 1)]
