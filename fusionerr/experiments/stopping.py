"""What stopping the vote early saves."""

import fusionerr as fe
from fusionerr.experiments.panels import row_of
from fusionerr.experiments.results import Picture, Results


def tradeoff() -> Results:
    figure, (left, right) = row_of(2, "Stopping early reaches the vote's error with fewer votes")
    fe.plot.tradeoff(fe.Voters(p=0.7, L=81), ax=left, log=True)
    left.set_title("Items alike: p = 0.7, at most 81 votes")
    fe.plot.tradeoff(fe.Voters(p=0.8, L=81, rho=0.3), ax=right)
    right.set(title="Easy and hard items: p = 0.8, ρ = 0.3", ylabel="")
    right.get_legend().remove()
    yield Picture("tradeoff", figure)
