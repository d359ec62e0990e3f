"""What stopping early would save, and which stopping rules do as well as the vote of all."""

from typing import Any

import numpy as np

from fusionerr.analysis.curves.replay import SAMPLING_ERROR, Replayer
from fusionerr.analysis.ensemble import DoesNotApply
from fusionerr.analysis.interval import Interval
from fusionerr.analysis.tally import Tally
from fusionerr.arguments.ties import Ties
from fusionerr.rules.stopping import FirstToLead, StoppingRule, UntilConfident, UntilSettled

#: The rules that a report tries, and when each stops. The last gives what the vote of all does.
STOPS: dict[StoppingRule, str] = {
    **{FirstToLead(lead): f"one answer leads by {lead}" for lead in (2, 3, 4, 6, 10)},
    UntilConfident(0.95): "the leader is 95% sure",
    UntilSettled(): "the votes that remain cannot change the result",
}
#: A report replays items of up to so many votes, and so many votes in all its distinct items.
_LONGEST, _MOST_VOTES = 1000, 5_000_000
#: Without a truth, a rule is safe if it differs from the vote of all on at most this share.
DISAGREEMENT = 0.01
# The normal quantile of a one-sided 95% bound.
_ONE_SIDED = 1.6448536269514722


def stopping_rules(tally: Tally, ties: Ties) -> list[dict[str, Any]]:
    """A few rules, cheapest first. Those that are `safe` do as well as the vote of all.

    With a truth that takes a paired test over the items. The rules are tested from the most
    cautious down, until one fails, so that trying several adds no false passes.
    """
    most = tally.most_votes
    if most < 3:
        raise DoesNotApply("it takes three votes on an item")
    if most > _LONGEST or tally.patterns.votes.sum() > _MOST_VOTES:
        raise DoesNotApply("slow at this size; see Report.replay")
    *rules, last = STOPS
    rules = [rule for rule in rules if 2 * rule.needs((), L=most) <= most]
    error = tally.error_of("vote", ties) if tally.ensemble.is_judged else DISAGREEMENT
    noise = (Interval.of_share(error, tally.ensemble.N).high - error) / 2
    # What may be given up: the vote's standard error, but not half of its gain on a single vote.
    margin = min(max(noise, error / 50), (tally.error_of("single", ties) - error) / 2)
    # Orders need be drawn only until their noise is lost in that of the items.
    precision = max(noise / 20, SAMPLING_ERROR)
    settled = Replayer(tally, last, most, ties, precision)
    replays = [Replayer(tally, rule, most, ties, precision) for rule in rules]
    replays = [each for each in replays if each.replay.size < settled.replay.size]

    vote = Replayer(tally, None, most, ties) if tally.ensemble.is_judged else None
    rows, safe = [_row(settled, None, True)], True
    if vote:
        rows[0] |= {"error": vote.replay.error, "at_most": 0.0}
    for each in sorted(replays, key=lambda each: -each.replay.size):
        if vote:
            loss, at_most = _loss(each, vote)
            safe &= loss <= min(margin / 4, 0.01) and at_most <= margin
        else:
            at_most, safe = None, safe and each.replay.disagreement <= DISAGREEMENT
        rows.append(_row(each, at_most, safe))
    return rows[::-1]


def advised_rule(rules: list[dict[str, Any]], votes: float, vote_gains: bool) -> Any:
    """The cheapest of `stopping_rules` that is safe and worth its trouble, or None.

    `votes` is the mean in hand. Unless the vote clearly gains on one vote, the items are too few to
    test a rule that may change an answer. The last rule never does, so it needs no test.
    """
    *tested, settled = rules
    cheap = (row for row in tested if vote_gains and row["safe"] and row["size"] <= 0.75 * votes)
    return next(cheap, settled if settled["size"] <= 0.9 * votes else None)


def _loss(rule: Replayer, vote: Replayer) -> tuple[float, float]:
    """The error that a rule adds to the vote's, and its upper 95% bound for other such items."""
    urns, added = rule.urns, rule.losses - vote.losses
    loss, N = urns.mean(added), urns.weight.sum()
    # One item that is wholly lost stands for the sorts of item that have not been seen.
    variance = (urns.weight @ (added - loss) ** 2 + 1) / N**2 + rule.replay.sampling_error**2
    return loss, loss + _ONE_SIDED * float(np.sqrt(variance))


def _row(replayer: Replayer, at_most: float | None, safe: bool) -> dict[str, Any]:
    return {
        "rule": call(replayer.rule),
        **replayer.replay._asdict(),
        "at_most": at_most,
        "safe": safe,
    }


def call(rule: StoppingRule | None) -> str:
    """The rule as it is written in Python."""
    return f"{type(rule).__name__}({', '.join(map(str, vars(rule).values()))})"
