"""A figure of best-of-n under a scorer that some items mislead."""

import fusionerr as fe
from fusionerr.display.style import INK
from fusionerr.experiments.panels import logarithmic_sizes, one_legend, row_of, sizes_up_to
from fusionerr.experiments.results import Picture, Results


def biased_scorer() -> Results:
    from scipy import stats

    fair = fe.Scored(fe.Voters(0.6), right=stats.norm(2), wrong=stats.norm())
    misled = fe.Scored(fe.Voters(0.6), right=stats.norm(), wrong=stats.norm(1))
    biased = fe.Mixture([fair, misled], [0.8, 0.2])
    models = {
        "p = 0.6; right answers score 2 deviations higher": fair,
        "but on a fifth of the items, 1 deviation lower": biased,
    }
    figure, panels = row_of(2, "A biased scorer makes more samples worse", sharey=True)
    for ax, (title, model) in zip(panels, models.items(), strict=True):
        fe.plot.curves(model, ["vote", "best_score", "oracle"], ax=ax, L=sizes_up_to(1000))
        ax.set_title(title)
        ax.label_outer()
        logarithmic_sizes(ax)
    best = fe.best_size("best_score", biased, up_to=100)
    point = best, fe.error("best_score", biased.replace(L=best))
    panels[1].plot(*point, "o", ms=9, mfc="none", mec=INK)
    label = f"least at L = {best}"
    panels[1].annotate(label, point, (0, -18), textcoords="offset points", ha="center")
    one_legend(figure)
    yield Picture("biased_scorer", figure)
