"""The advice in at most three sentences, and then the command that applies it."""

import numpy as np
from scipy.special import ndtri

from fusionerr.analysis.comparison.stopping import STOPS, call
from fusionerr.analysis.curves.sizes import LARGEST, Curves
from fusionerr.analysis.fits.consensus import ITEMS_PER_CLASS
from fusionerr.analysis.reading.notes import counted
from fusionerr.analysis.tally import Tally
from fusionerr.analysis.text.phrases import (
    Summary,
    amount,
    listed,
    names,
    percent,
    points,
    rule_name,
    shown,
    span,
    votes,
)

#: What stands between the sentences and the command.
APPLY = " To get the answers: "
#: With fewer items, the advice says how few they are.
_FEW_ITEMS = 50
#: From fewer votes, a forecast is too rough to act on.
_FEW_VOTES = 5
#: A class is named if the advised rule's recall is this far below the vote's, or half of it.
_RECALL_LOST = 0.2
_IN_PLACE = {
    "single": "Take one vote in place of the plurality",
    "best_score": "Take the answer with the top score (best_score) in place of the vote",
    "score_vote": "Take the answer whose scores sum highest (score_vote) in place of the vote",
}


def advice(summary: Summary, tally: Tally, curves: Curves | None) -> str:
    """Words for what the summary has as `advised`. There are no `curves` without a truth."""
    if curves is None:
        apply = "report.predict(), or fusionerr fuse FILE --no-truth"
        return " ".join(_without_truth(summary, tally)) + APPLY + apply
    row = next(row for row in summary["rules"] if row["rule"] == summary["advised"]["rule"])
    vote = summary["verdict"]["vote"]
    wrong = _wrong_on(vote)
    if summary["L_max"] == 1 and row["rule"] == "vote":
        return f"There is nothing to fuse: the one vote is {wrong}. Take three or more on each."
    # Twice the interval's reach, which members that merely guess do not come to.
    least, guess = 2 * vote["low"] - vote["error"], 1 - 1 / max(summary["classes"], 2)
    suspect = "worse than guessing: check that the votes and the truths are read rightly"
    misread = least > (guess if vote["error"] < 1 else 0)
    if misread and row["rule"] == "vote":
        return f"The vote is {wrong}, which is {suspect}."

    few = f" on only {counted(summary['items'], 'item')}" * (summary["items"] < _FEW_ITEMS)
    if row["rule"] == "vote":
        first = (
            f"The plain vote will do: it is {wrong}, and no rule that was tried does better{few}."
        )
        others = [*_saving(summary, tally), *_more_votes(summary, curves)]
    else:
        first = f"{_action(summary, tally, row['rule'])}: {_gain(summary, row, few)}."
        others = _fewer_members(summary, tally, row)
    doubts = [f"The vote is {suspect}."] if misread else _baseline(summary, row)
    sentences = [first, *_lost_classes(summary), *doubts, *others][:3]
    return " ".join(sentences) + APPLY + "report.predict(new), or fusionerr fuse NEW --pilot FILE"


def vote_against_members(vote: Summary, average: Summary | None, best: Summary | None) -> str:
    """The sentence of `Report.verdict`."""
    sentence = f"The vote is {_wrong_on(vote)}"
    who = "each item's best voter" if best and best["per_item"] else "the best one"
    rivals = {"the average member": average, f"{who}, chosen on other items": best}
    clauses = [_against(name, rival) for name, rival in rivals.items() if rival]
    return f"{sentence}: {', and '.join(clauses)}." if clauses else f"{sentence}."


def _wrong_on(vote: Summary) -> str:
    interval = span(vote["low"], vote["high"])
    return f"wrong on {percent(vote['error'])} of items (95% interval {interval})"


def _against(name: str, rival: Summary) -> str:
    error, low, high = percent(rival["error"]), rival["low"], rival["high"]
    if rival["vote_is"] == "unclear":
        reach = f"from {points(-low)} points worse to {points(high)} better"
        return f"not clearly different from {name} ({error}; {reach})"
    least, most = sorted([abs(low), abs(high)])
    return f"{rival['vote_is']} than {name} ({error}; by {points(least)} to {points(most)} points)"


def _action(summary: Summary, tally: Tally, rule: str) -> str:
    members = summary["members"]
    if rule == "few_members":
        kept = summary["selection"][rule]
        return f"Keep only {len(kept)} of the {members:,} members ({names(kept, 7)})"
    if rule == "without_weak":
        weak = summary["selection"]["weak"]
        return f"Leave out {len(weak)} of the {members:,} members ({names(weak)})"
    if rule == "best_member" and tally.ensemble.complete:
        _, best = min(zip(-tally.member_right, tally.ensemble.members, strict=True))
        return f"Use the best member alone ({names([best])})"
    if rule == "best_member":
        return "Follow each item's most accurate voter in place of the vote"
    if rule in summary["errors"]:
        return _IN_PLACE.get(rule, f"Fuse the supports by their {rule} in place of the vote")
    from fusionerr.combiners.stages import TRAINED

    return f"Use {rule_name(rule, summary)} ({TRAINED[rule].__name__}) in place of the vote"


def _gain(summary: Summary, row: Summary, few: str) -> str:
    where = "" if row["rule"] in summary["errors"] else "on held-out items "
    before, after = percent(summary["errors"]["vote"]), percent(row["error"])
    fall = f"{where}the error falls from {before} to {after}"
    if not row["better"]:
        return f"{fall}, so it is probably better, though that may be luck{few}"
    gain = f"{points(-row['difference_high'])} to {points(-row['difference_low'])} points"
    return f"{fall} (by {gain}), so it is clearly better"


def _lost_classes(summary: Summary) -> list[str]:
    """The classes that the advised rule finds far less often than the vote does, or never."""

    def is_lost(row: Summary) -> bool:
        if row["vote"] == 0:
            return row["advised"] == 0 and row["items"] >= ITEMS_PER_CLASS
        return row["advised"] <= max(row["vote"] - _RECALL_LOST, row["vote"] / 2)

    if not (lost := [row for row in summary["recall"] or () if is_lost(row)]):
        return []
    parts = [
        f"{percent(row['advised'])} of the class '{shown(row['class'], 48)}'"
        + f" (the vote: {percent(row['vote'])})" * (row["vote"] > 0)
        for row in lost[:3]
    ]
    parts += [f"little of {len(lost) - 3:,} more"] * (len(lost) > 3)
    return [f"But it finds {listed(parts)}."]


def _baseline(summary: Summary, row: Summary) -> list[str]:
    """A warning where ignoring the votes does as well as the advised rule."""
    baseline = summary["baseline"]
    if not baseline or round(baseline["error"] - row["error"], 12) > 0:
        return []
    always = f"Always answering '{shown(baseline['class'], 48)}'"
    return [f"{always} is no worse: it is wrong on {percent(baseline['error'])}."]


def _fewer_members(summary: Summary, tally: Tally, advised: Summary) -> list[str]:
    """The best way to save on members that is clearly better, unless that is the advice already."""
    better = (row for row in summary["rules"] if row["better"])
    row = next((row for row in better if row["rule"] in ("few_members", "without_weak")), None)
    if row is None or row is advised:
        return []
    selection, error = summary["selection"], percent(row["error"])
    if row["rule"] == "few_members":
        kept = names(selection["few_members"], 7)
        return [f"To save on members, keep only {kept}: their vote is wrong on {error}."]
    weak = set(selection["weak"])
    theirs = [name in weak for name in tally.ensemble.members]
    cast, right = tally.member_votes[theirs].sum(), tally.member_right[theirs].sum()
    return [
        f"Stop asking {_members(selection['weak'])}, with "
        f"{cast / tally.member_votes.sum():.0%} of the votes and only {right / cast:.0%} of them "
        f"right: that alone takes the plain vote to {error}."
    ]


def _more_votes(summary: Summary, curves: Curves) -> list[str]:
    """Whether the vote gains on one vote, and what twice the votes would gain on it."""
    average, sentences = summary["verdict"]["average_member"], []
    if average["vote_is"] != "better":
        sentences.append(
            f"It is not clearly better than one vote alone ({percent(average['error'])})."
        )
    L = 2 * curves.usual + curves.usual % 2
    if not curves.obstacle and curves.usual >= _FEW_VOTES and L <= LARGEST:
        error, low, high = curves.forecast(L)
        sentences.append(f"For {L:,} votes the forecast is {percent(error)} ({span(low, high)}).")
    return sentences


def _without_truth(summary: Summary, tally: Tally) -> list[str]:
    first = "Without a truth nothing tells how often the vote is right: label some items to see."
    sentences = [first, *_saving(summary, tally)]
    if dissenters := _dissenters(summary["ranking"] or []):
        sentences.append(
            f"The consensus is clearly far from {_members(dissenters)}: that may be poor work, or "
            "the others may share the same mistakes, and only a truth can tell."
        )
    return sentences


def _dissenters(ranking: list[Summary]) -> list[str]:
    """The members that agree less than the others by more than luck explains, the least first."""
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


def _saving(summary: Summary, tally: Tally) -> list[str]:
    """The advised stopping rule, if there is one, with what it saves and what it gives up."""
    if not (rule := summary["advised"]["stopping"]):
        return []
    row, ensemble = next(row for row in summary["stopping"] if row["rule"] == rule), tally.ensemble
    taken, whole = f"{votes(row['size'])} votes an item", votes(ensemble.sizes.mean())
    if ensemble.costs is not None:
        taken += f" (a cost of {amount(row['cost'])})"
        whole += f" ({amount(ensemble.costs.sum() / ensemble.N)})"
    if row is summary["stopping"][-1]:
        price = "always gives the same answer"
    elif ensemble.is_judged:
        bound = (
            f"at most {points(row['at_most'])} points worse" if row["at_most"] > 0 else "no worse"
        )
        price = f"is wrong on about {percent(row['error'])} ({bound}, with 95% confidence)"
    else:
        differs = round(row["disagreement"], 4)
        price = (
            f"changes about {percent(differs)} of the answers"
            if differs
            else "hardly ever changes an answer"
        )
    when = next(when for each, when in STOPS.items() if call(each) == rule)
    return [
        f"Stop early with {rule}, once {when}: that takes {taken} in place of {whole}, and {price}."
    ]
