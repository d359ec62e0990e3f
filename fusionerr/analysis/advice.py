"""What to do, in at most three sentences. A change must pass a paired test."""

import numpy as np
from scipy.special import ndtri

from fusionerr.analysis.findings import Findings
from fusionerr.analysis.growth import LARGEST
from fusionerr.analysis.phrases import (
    Record,
    amount,
    names,
    percent,
    points,
    rule_name,
    span,
    votes,
)
from fusionerr.analysis.reading.notes import counted
from fusionerr.analysis.savings import STOPS, call
from fusionerr.analysis.suspects import ranked_members

#: A stopping rule is worth its trouble if it takes at most this share of the votes.
_WORTHWHILE = 0.75
#: With fewer items, a rule would have to be far better to show it.
_FEW_ITEMS = 50
#: From fewer votes, a forecast is too rough to act on.
_FEW_VOTES = 5
_IN_PLACE = {
    "single": "Take one vote in place of the plurality",
    "best_score": "Take the answer with the top score (best_score) in place of the vote",
    "score_vote": "Take the answer whose scores sum highest (score_vote) in place of the vote",
}


def advice(found: Findings, record: Record) -> Record:
    """The sentences, and for programs the `rule` and the `stopping` rule that they advise."""
    better = [row for row in record["rules"] or () if row["better"]]
    stopping = None if better else _stopping_rule(found, record)
    if not found.ensemble.is_judged:
        sentences = _without_truth(found, record, stopping)
    elif better:
        sentences = [_change(found, record, better[0]), *_fewer_members(found, record, better)]
    else:
        sentences = _plain_vote(found, record, stopping)
    advised = {
        "rule": better[0]["rule"] if better else "vote",
        "stopping": stopping and stopping["rule"],
    }
    return {"advice": " ".join(sentences), "advised": advised}


def _stopping_rule(found: Findings, record: Record) -> Record | None:
    """The cheapest that is safe. Where the vote gains nothing clear, there is nothing to keep."""
    if record["verdict"] and (record["verdict"]["average_member"] or {}).get("vote_is") != "better":
        return None
    safe = (rule for rule in record["stopping"] or () if rule["safe"])
    return next((rule for rule in safe if rule["size"] <= _WORTHWHILE * _mean_votes(found)), None)


def _change(found: Findings, record: Record, row: Record) -> str:
    rule, members = row["rule"], record["members"]
    if rule == "few_members":
        kept = record["selection"][rule]
        action = f"Keep only {len(kept)} of the {members:,} members ({names(kept, 7)})"
    elif rule == "without_weak":
        weak = record["selection"]["weak"]
        action = f"Leave out {len(weak)} of the {members:,} members ({names(weak)})"
    elif rule == "best_member" and found.ensemble.complete:
        action = f"Use the best member alone ({names([ranked_members(found.tally)[0]['member']])})"
    elif rule in record["errors"]:
        action = _IN_PLACE.get(rule, f"Fuse the supports by their {rule} in place of the vote")
    elif rule == "best_member":
        action = "Follow each item's most accurate voter in place of the vote"
    else:
        from fusionerr.combiners.stages import TRAINED

        action = f"Use {rule_name(rule, record)} ({TRAINED[rule].__name__}) in place of the vote"
    where = "" if rule in record["errors"] else "on held-out items "
    fall = f"from {percent(record['errors']['vote'])} to {percent(row['error'])}"
    gain = f"{points(-row['difference_high'])} to {points(-row['difference_low'])} points"
    return f"{action}: {where}the error falls {fall} (by {gain})."


def _fewer_members(found: Findings, record: Record, better: list[Record]) -> list[str]:
    """The best way to save on members, unless that is the advice already."""
    row = next((row for row in better if row["rule"] in ("few_members", "without_weak")), None)
    if row is None or row is better[0]:
        return []
    selection, error = record["selection"], percent(row["error"])
    if row["rule"] == "few_members":
        return [
            f"To save on members, keep only {names(selection['few_members'], 7)}: that has {error}."
        ]
    tally, weak = found.tally, set(selection["weak"])
    theirs = [name in weak for name in found.ensemble.members]
    cast, right = tally.member_votes[theirs].sum(), tally.member_right[theirs].sum()
    return [
        f"Stop asking {_members(selection['weak'])}, with "
        f"{cast / tally.member_votes.sum():.0%} of the votes and only {right / cast:.0%} of them "
        f"right: that alone takes the plain vote to {error}."
    ]


def _plain_vote(found: Findings, record: Record, stopping: Record | None) -> list[str]:
    vote, growth = found.vote, found.growth
    wrong = f"wrong on {percent(vote.error)} of items (95% interval {span(vote.low, vote.high)})"
    if growth.most == 1:
        return [
            f"There is nothing to fuse: the one vote is {wrong}.",
            "Take three or more on each.",
        ]
    # Twice the interval's reach, which members that merely guess do not come to.
    least = 2 * vote.low - vote.error
    if least > (1 - 1 / max(record["classes"], 2) if vote.error < 1 else 0):
        doubt = "check that the votes and the truths are read rightly"
        return [f"The vote is {wrong}, which is worse than guessing: {doubt}."]
    rivals = "no other rule is clearly better"
    if record["items"] < _FEW_ITEMS:
        rivals += f" on only {counted(record['items'], 'item')}"
    sentences = [f"The plain vote will do: it is {wrong}, and {rivals}."]
    if stopping:
        sentences.append(f"{_saving(found, stopping)}, {_price(stopping)}.")
    elif record["verdict"]["average_member"]["vote_is"] != "better":
        single = percent(record["errors"]["single"])
        sentences.append(f"Nor is it clearly better than one vote alone ({single}).")
    L = 2 * growth.usual + growth.usual % 2
    if not growth.obstacle and growth.usual >= _FEW_VOTES and L <= LARGEST:
        ahead = growth.forecast(L)
        reach = span(ahead.low, ahead.high)
        sentences.append(f"For {L:,} votes the forecast is {percent(ahead.error)} ({reach}).")
    return sentences


def _without_truth(found: Findings, record: Record, stopping: Record | None) -> list[str]:
    sentences = [
        "Without a truth nothing tells how often the vote is right: label some items to see."
    ]
    if stopping:
        differs = round(stopping["disagreement"], 4)
        how_often = f"on about {percent(differs)} of items" if differs else "hardly ever, if at all"
        sentences.append(f"{_saving(found, stopping)}, and changes the answer {how_often}.")
    if strays := _strays(record["ranking"] or []):
        sentences.append(
            f"Check the work of {_members(strays)}: it is clearly far from the consensus."
        )
    return sentences


def _strays(ranking: list[Record]) -> list[str]:
    """The members that agree less than the others by more than chance allows, the least first."""
    if not ranking:
        return []
    shares, cast = np.transpose([(row["agreement"], row["votes"]) for row in ranking])
    usual = np.average(shares, weights=cast)
    # One vote's worth of variance more, so that two votes are never enough.
    clear = (shares - usual) * cast < ndtri(0.05 / len(cast)) * np.sqrt(
        cast * usual * (1 - usual) + 1
    )
    return [ranking[at]["member"] for at in np.flatnonzero(clear)[::-1]]


def _members(named: list[str]) -> str:
    return f"member{'s' * (len(named) > 1)} {names(named)}"


def _saving(found: Findings, stopping: Record) -> str:
    taken = f"{votes(stopping['size'])} votes an item"
    whole = votes(_mean_votes(found))
    if found.ensemble.costs is not None:
        taken += f" (a cost of {amount(stopping['cost'])})"
        whole += f" ({amount(found.ensemble.costs.sum() / found.ensemble.N)})"
    when = next(when for rule, when in STOPS.items() if call(rule) == stopping["rule"])
    return (
        f"Stop early with {stopping['rule']}, once {when}: that takes {taken} in place of {whole}"
    )


def _price(stopping: Record) -> str:
    if not stopping["at_most"]:
        return "and always gives the same answer"
    lost = stopping["at_most"]
    bound = f"at most {points(lost)} points worse" if lost > 0 else "no worse"
    return f"and is wrong on about {percent(stopping['error'])} ({bound}, with 95% confidence)"


def _mean_votes(found: Findings) -> float:
    return len(found.ensemble.votes) / found.ensemble.N
