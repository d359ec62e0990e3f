"""What stopping early would save, and which stopping rules do as well as the vote of all."""

from typing import Any

import numpy as np

from fusionerr.analysis.curves.replay import SAMPLING_ERROR, Replayer
from fusionerr.analysis.ensemble import DoesNotApply
from fusionerr.analysis.interval import Interval
from fusionerr.analysis.tally import Tally
from fusionerr.rules.stopping import FirstToLead, StoppingRule, UntilConfident, UntilSettled

#: The rules that a report tries, and when each stops. The last gives what the vote of all does.
STOPS: dict[str, tuple[StoppingRule, str]] = {
    **{f"FirstToLead({n})": (FirstToLead(n), f"one answer leads by {n}") for n in (2, 3, 4, 6, 10)},
    "UntilConfident(0.95)": (UntilConfident(0.95), "the leader is 95% sure"),
    "UntilSettled()": (UntilSettled(), "the votes that remain cannot change the result"),
}
#: A report replays items of up to so many votes, and so many votes in all its distinct items.
_LONGEST, _MOST_VOTES = 1000, 5_000_000
#: Without a truth, a rule is safe if it differs from the vote of all on at most this share.
DISAGREEMENT = 0.01
# The normal quantile of a one-sided 95% bound.
_ONE_SIDED = 1.6448536269514722


def stopping_rules(tally: Tally) -> list[dict[str, Any]]:
    """A few rules, cheapest first. Those that are `safe` do as well as the vote of all.

    With a truth that takes a paired test over the items. The rules are tested from the most
    cautious down, until one fails, so that trying several adds no false passes.
    """
    most, is_judged = tally.most, tally.ensemble.is_judged
    if most < 3:
        raise DoesNotApply("it takes three votes on an item")
    if most > _LONGEST or tally.patterns.votes.sum() > _MOST_VOTES:
        raise DoesNotApply("slow at this size; see Report.replay")
    error = tally.error("vote") if is_judged else DISAGREEMENT
    noise = (Interval.of_share(error, tally.ensemble.N).high - error) / 2
    # What may be given up: the vote's standard error, but not half of its gain on a single vote.
    margin = min(max(noise, error / 50), (tally.error("single") - error) / 2)
    # Orders need be drawn only until their noise is lost in that of the items.
    precision = max(noise / 20, SAMPLING_ERROR)
    *tried, (name, settled) = [
        (name, Replayer(tally, rule, most, precision))
        for name, (rule, _) in STOPS.items()
        if rule == UntilSettled() or 2 * rule.needs((), L=most) <= most
    ]
    exact = {"error": error, "at_most": 0.0} if is_judged else {"at_most": None}
    rows, safe = [{"rule": name, **settled.replay._asdict(), **exact, "safe": True}], True
    for name, each in sorted(tried, key=lambda pair: -pair[1].replay.size):
        if each.replay.size >= settled.replay.size:
            continue
        if is_judged:
            loss, at_most = _added_error(each)
            safe &= loss <= min(margin / 4, 0.01) and at_most <= margin
        else:
            at_most, safe = None, safe and each.replay.disagreement <= DISAGREEMENT
        rows.append({"rule": name, **each.replay._asdict(), "at_most": at_most, "safe": safe})
    return rows[::-1]


def advised_rule(rules: list[dict[str, Any]], votes: float, vote_gains: bool) -> Any:
    """The cheapest of `stopping_rules` that is safe and worth its trouble, or None.

    `votes` is the mean in hand. Unless the vote clearly gains on one vote, the items are too few to
    test a rule that may change an answer. The last rule never does, so it needs no test.
    """
    *tested, settled = rules
    cheap = (row for row in tested if vote_gains and row["safe"] and row["size"] <= 0.75 * votes)
    return next(cheap, settled if settled["size"] <= 0.9 * votes else None)


def _added_error(rule: Replayer) -> tuple[float, float]:
    """The error that a rule adds to the vote's, and its upper 95% bound for other such items."""
    patterns, N = rule.tally.patterns, rule.tally.ensemble.N
    loss = patterns.mean(added := rule.losses - patterns.loss("vote", rule.tally.ties))
    # One item that is wholly lost stands for the sorts of item that have not been seen.
    variance = (patterns.weight @ (added - loss) ** 2 + 1) / N**2 + rule.replay.sampling_error**2
    return loss, loss + _ONE_SIDED * float(np.sqrt(variance))
