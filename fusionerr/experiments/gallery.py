"""The figures of the theory. Each function's body stands in the gallery, as the lines that draw it.

A body may therefore use only the public interface, and the four imports that the gallery shows.
"""

# A plot always has the legend that these lines remove.
# mypy: disable-error-code="union-attr"

import numpy as np
from matplotlib import pyplot as plt
from scipy import stats

import fusionerr as fe


def figure_5_9() -> None:
    rules = ["single", "minimum", "average", "median", "oracle"]
    _, panels = plt.subplots(2, 3, figsize=(10.4, 6.6), subplot_kw={"projection": "3d"})
    for ax, shown in zip(panels.flat, [*rules, rules], strict=True):
        fe.plot.surface(fe.Normal(L=5), shown, ax=ax).get_legend().remove()
        ax.set(zlim=(0, 0.5), title="all five" if shown == rules else shown)


def figure_5_10() -> None:
    rules = ["single", "minimum", "average", "median", "oracle"]
    _, panels = plt.subplots(2, 3, figsize=(10.4, 6.6), subplot_kw={"projection": "3d"})
    for ax, shown in zip(panels.flat, [*rules, rules], strict=True):
        fe.plot.surface(fe.Uniform(L=5), shown, ax=ax).get_legend().remove()
        ax.set(zlim=(0, 0.5), title="all five" if shown == rules else shown)


def densities() -> None:
    _, (top, bottom) = plt.subplots(2, figsize=(7.6, 6.4))
    fe.plot.densities(fe.Uniform(p=0.6, b=0.4, L=9), ax=top)
    fe.plot.densities(fe.Cauchy(p=0.6, scale=0.1, L=9), ax=bottom)


def figure_5_11() -> None:
    _, (left, right) = plt.subplots(1, 2, figsize=(9, 3.9), sharey=True)
    fe.plot.curves(fe.Normal(p=0.55, sigma=0.9), ax=left, L=(1, 51))
    fe.plot.curves(fe.Uniform(p=0.55, b=0.9), ax=right, L=(1, 51)).get_legend().remove()


def nine_members_normal() -> None:
    fe.plot.curves(fe.Normal(p=0.6, L=9), trials=10_000, seed=0)


def nine_members_uniform() -> None:
    fe.plot.curves(fe.Uniform(p=0.6, L=9), trials=10_000, seed=0)


def size_surface() -> None:
    fe.plot.surface(fe.Normal(sigma=0.6), ["minimum", "average", "median"], L=(1, 31))


def central_limit() -> None:
    model = fe.Uniform(p=0.8, b=0.35)
    fe.plot.curves(model, ["average", "average_clt"], log=True, L=range(1, 16))


def patterns() -> None:
    _, panels = plt.subplots(1, 2, figsize=(9, 3.9), sharey=True)
    for ax, L in zip(panels, (3, 9), strict=True):
        for model in fe.PatternOfSuccess, fe.Voters, fe.PatternOfFailure:
            fe.plot.curves(model(L=L), "vote", of="accuracy", ax=ax, p=(0, 1))
    panels[1].get_legend().remove()


def correlated_voters() -> None:
    model = fe.Voters(p=0.7, rho=[0, 0.02, 0.05, 0.1, 0.3])
    sizes = np.unique(np.geomspace(1, 10_000, 41).astype(int) | 1)
    ax = fe.plot.curves(model, "vote", log=True, L=sizes)
    ax.hlines(fe.error("vote", model.replace(L=np.inf))[1:], 1, 10_000, "grey", ":")
    ax.set(xscale="log", xlim=(1, 10_000), ylim=(1e-3, 0.5))
    ax.legend(loc=(0.68, 0.2))


def plurality() -> None:
    rules, p = ["single", "majority", "vote"], fe.symbols.p
    _, (left, right) = plt.subplots(1, 2, figsize=(9, 3.9), sharey=True)
    fe.plot.curves(fe.Multiclass([0.4] + [0.15] * 4), rules, ax=left, L=(1, 61))
    fe.plot.curves(fe.Multiclass([p] + [(1 - p) / 4] * 4, L=25), rules, ax=right, p=(0.02, 0.8))
    right.set(title="Five classes, L = 25", xlabel="the right class's share p")


def k_out_of_n() -> None:
    _, panels = plt.subplots(1, 2, figsize=(9, 3.9), sharey=True)
    for ax, rho in zip(panels, (0, 0.2), strict=True):
        fe.plot.roc(fe.Detectors(0.7, 0.7, L=[3, 9, 27, 81], rho=rho), ax=ax)
        ax.set_title(f"sensitivity = specificity = 0.7, ρ = {rho}")
    panels[0].get_legend().remove()


def tradeoff() -> None:
    _, (left, right) = plt.subplots(1, 2, figsize=(9, 3.9))
    fe.plot.tradeoff(fe.Voters(p=0.7, L=81), ax=left, log=True)
    fe.plot.tradeoff(fe.Voters(p=0.8, L=81, rho=0.3), ax=right).get_legend().remove()


def biased_scorer() -> None:
    fair = fe.Scored(fe.Voters(0.6), right=stats.norm(2), wrong=stats.norm())
    misled = fe.Scored(fe.Voters(0.6), right=stats.norm(), wrong=stats.norm(1))
    models = {"a fair scorer": fair, "misled on a fifth": fe.Mixture([fair, misled], [0.8, 0.2])}
    _, panels = plt.subplots(1, 2, figsize=(9, 3.9), sharey=True)
    for ax, (title, model) in zip(panels, models.items(), strict=True):
        fe.plot.curves(model, ["vote", "best_score", "oracle"], ax=ax, L=2 ** np.arange(1, 11) - 1)
        ax.set(title=title, xscale="log")


def clipping() -> None:
    rules, clipped = ["single", "minimum", "average", "median"], fe.Clipped(fe.Uniform(p=0.7, L=8))
    _, (left, right) = plt.subplots(1, 2, figsize=(9, 3.9), sharey=True)
    fe.plot.curves(fe.Uniform(p=0.7, L=9), rules, ax=left, b=(0.2, 1))
    fe.plot.curves(clipped, [*rules, "product"], ax=right, b=(0.2, 1))
    b = fe.crossover("minimum", "average", clipped, between=(0.7, 1))
    right.axvline(b, color="grey", ls=":")
    right.text(b, 0, f" b = {b:.5f}")


def floors() -> None:
    _, panels = plt.subplots(1, 2, figsize=(9, 3.9), sharey=True)
    for ax, rho in zip(panels, (0.1, 0.3), strict=True):
        model = fe.Normal(p=0.7, sigma=0.4, rho=rho)
        floor = fe.error("average", model.replace(L=np.inf))
        ax.axhline(floor, color="grey", lw=1)
        ax.text(8191, floor - 0.017, f"floor {floor:.4f}", ha="right")
        fe.plot.curves(model, ax=ax, L=2 ** np.arange(1, 14) - 1).set_xscale("log")
    panels[0].get_legend().remove()


def which_rule_wins() -> None:
    noises = fe.Uniform(b=0.5), fe.Normal(sigma=0.3), fe.Laplace(scale=0.2), fe.Cauchy(scale=0.2)
    rules = ["minimum", "average", "median"]
    _, panels = plt.subplots(2, 4, figsize=(11.5, 6), sharey="row")
    for (top, bottom), model in zip(panels.T, noises, strict=True):
        fe.plot.curves(model.replace(p=0.65), rules, ax=top, log=True, L=(1, 41)).set_ylim(1e-5, 1)
        fe.plot.best_rule(model, rules, ax=bottom, p=(0.51, 0.95), L=(3, 41)).get_legend().remove()
        bottom.set_title("least error")


def order_statistics() -> None:
    noises = fe.Uniform(b=0.5), fe.Normal(sigma=0.18), fe.Laplace(scale=0.2), fe.Cauchy(scale=0.15)
    ranks, (_, ax) = range(1, 14), plt.subplots()
    for noise, marker in zip(noises, "os^D", strict=True):
        errors = [fe.error(fe.OrderStatistic(k), noise.replace(p=0.6, L=25)) for k in ranks]
        ax.semilogy(ranks, errors, marker=marker, label=str(noise))
        ax.plot(ranks[np.argmin(errors)], min(errors), "ko", ms=13, mfc="none")
    ax.set_xticks(ranks, ["1\nminimum", *map(str, ranks[1:-1]), "13\nmedian"])
    ax.set(title="OrderStatistic(k), p = 0.6, L = 25", xlabel="k", ylabel="probability of error")
    ax.legend()


def more_votes_hurt() -> None:
    _, ax = plt.subplots()
    for hard in 0.1, 0.2, 0.3, 0.4, 0.6:
        model = fe.Mixture([fe.Voters(0.85), fe.Voters(0.42)], [1 - hard, hard])
        sizes = [1, 3, 5, 7, 9, 11, 21, 51, 101, 301, 1001]
        fe.plot.curves(model, "vote", ax=ax, L=sizes, label=f"{hard:.0%} hard")
        best = fe.best_size("vote", model)
        ax.plot(best, fe.error("vote", model.replace(L=best)), "ko", ms=11, mfc="none")
    ax.set(title="p = 0.85 if easy, and 0.42 if hard", xscale="log", ylim=(0, 0.75))


def added_error() -> None:
    model = fe.Population(fe.Normal(sigma=0.02, rho=[0, 0.2, 0.5, 0.8]), p=stats.uniform())
    _, panels = plt.subplots(1, 2, figsize=(9, 3.9), sharey=True)
    for ax, rule in zip(panels, ("average", "median"), strict=True):
        fe.plot.curves(model, rule, of="added_error", ax=ax).set_ylim(0, 5e-4)
        ax.legend(ncols=2)


def extremes_part() -> None:
    classes = [2, 3, 5, 10, 20, 50, 100, 300, 1000]
    posteriors = [[0.3 + 0.7 / c] + [0.7 / c] * (c - 1) for c in classes]
    _, panels = plt.subplots(1, 2, figsize=(9, 3.9), sharey=True)
    for ax, noise in zip(panels, (fe.Normal(sigma=0.2, L=9), fe.Uniform(b=0.4, L=9)), strict=True):
        for rule, style in ("average", "P-"), ("minimum", "v-"), ("maximum", "^--"):
            errors = [fe.error(rule, fe.SoftMulticlass(each, noise)) for each in posteriors]
            ax.loglog(classes, errors, style, label=rule)
        ax.set(title=str(noise), xlabel="classes", ylabel="probability of error")
        ax.legend()
