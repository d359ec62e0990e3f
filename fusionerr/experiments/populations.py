"""Figures of ensembles over many items."""

import numpy as np
from scipy import stats

import fusionerr as fe
from fusionerr.display.style import INK
from fusionerr.experiments.panels import logarithmic_sizes, one_legend, row_of, sizes_up_to
from fusionerr.experiments.results import Picture, Results


def more_votes_hurt() -> Results:
    figure, (left, right) = row_of(2, "On easy and hard items together, more votes can hurt")
    kinds = [fe.Voters(0.85), fe.Voters(0.42)]
    for hard in (0.1, 0.2, 0.3, 0.4, 0.6):
        model = fe.Mixture(kinds, [1 - hard, hard])
        fe.plot.curves(model, "vote", ax=left, L=sizes_up_to(1000), label=f"{hard:.0%} hard")
        if (L := fe.best_size("vote", model)) < np.inf:
            left.plot(L, fe.error("vote", model.replace(L=L)), "o", ms=10, mfc="none", mec=INK)
    logarithmic_sizes(left)
    left.set(title="p = 0.85 on easy items, and 0.42 on hard ones", ylim=(0, 0.75))

    shares = np.linspace(0.05, 0.6, 23)
    for p in (0.3, 0.42, 0.48):
        mixtures = (fe.Mixture([kinds[0], fe.Voters(p)], [1 - hard, hard]) for hard in shares)
        sizes = [fe.best_size("vote", model) for model in mixtures]
        right.step(shares, sizes, where="mid", label=f"p = {p} on hard items")
    right.set(title="The best number of votes", xlabel="share of hard items", ylabel="L")
    right.legend()
    yield Picture("more_votes_hurt", figure)


def added_error() -> Results:
    figure, panels = row_of(2, "The error that noise adds to the Bayes error, over σ²", sharey=True)
    sigma, sizes = 0.02, np.arange(1, 26)
    for ax, rule in zip(panels, ("average", "median"), strict=True):
        for rho in (0, 0.2, 0.5, 0.8):
            model = fe.Population(fe.Normal(sigma=sigma, L=sizes[::2], rho=rho), p=stats.uniform())
            (line,) = ax.plot(
                sizes[::2], fe.added_error(rule, model) / sigma**2, "o", label=f"ρ = {rho}"
            )
            ax.plot(sizes, (1 + (sizes - 1) * rho) / sizes, color=line.get_color(), lw=1)
        ax.set(title=f"{rule}; the lines are (1 + (L − 1) ρ)/L", xlabel="L", ylim=(0, 1.05))
    panels[0].set_ylabel("added error / σ²")
    panels[0].legend()
    one_legend(figure)
    yield Picture("added_error", figure)
