"""The report's sentences: the advice, the verdict, what a target takes, and the dependence."""

from collections.abc import Iterator

import numpy as np
from scipy.special import ndtri

from fusionerr.analysis.curves.sizes import LARGEST, Curves
from fusionerr.analysis.curves.stopping import STOPS
from fusionerr.analysis.fits.consensus import ITEMS_PER_CLASS
from fusionerr.analysis.reading.notes import counted
from fusionerr.analysis.tally import Tally
from fusionerr.analysis.text import phrases
from fusionerr.analysis.text.phrases import Summary, names, percent, points, shown, span, votes

#: What stands between the sentences and the command.
APPLY = " To get the answers: "
#: With fewer items, the advice says how few they are.
_FEW_ITEMS = 50
#: From fewer votes, a forecast is too rough to act on.
_FEW_VOTES = 5
#: A class is named if the advised rule's recall is this far below the vote's, or half of it.
_RECALL_LOST = 0.2
_NO_TRUTH = "Without a truth nothing tells how often the vote is right: label some items to see."
_IN_PLACE = {
    "single": "Take one vote in place of the plurality",
    "best_score": "Take the answer with the top score (best_score) in place of the vote",
    "score_vote": "Take the answer whose scores sum highest (score_vote) in place of the vote",
}


def advice(summary: Summary, curves: Curves) -> str:
    """What the summary has as `advised`, in at most three sentences, and how to apply it."""
    if not (tally := curves.tally).ensemble.is_judged:
        dissent = _dissenters(summary["ranking"]) if summary["ranking"] else ()
        apply = "report.predict(), or fusionerr fuse FILE --no-truth"
        return " ".join([_NO_TRUTH, *_saving(summary, tally), *dissent]) + APPLY + apply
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
        first = f"The plain vote will do: it is {wrong}, and no rule that was tried does better"
        first += few
        others = [*_saving(summary, tally), *_more_votes(summary, curves)]
    else:
        first = f"{_action(summary, tally, row['rule'])}: {_gain(summary, row, few)}"
        others = _fewer_members(summary, tally, row)
    cautions = [f"The vote is {suspect}."] if misread else _baseline(summary, row)
    sentences = [f"{first}.", *_lost_classes(summary), *cautions, *others][:3]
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
    estimator = "BKS" if rule == "bks" else rule.title().replace("_", "")
    return f"Use {phrases.rule_name(rule, summary)} ({estimator}Combiner) in place of the vote"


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
    return [f"But it finds {phrases.listed(parts)}."]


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


def _more_votes(summary: Summary, curves: Curves) -> Iterator[str]:
    """Whether the vote gains on one vote, and what twice the votes would gain on it."""
    if (average := summary["verdict"]["average_member"])["vote_is"] != "better":
        yield f"It is not clearly better than one vote alone ({percent(average['error'])})."
    L = 2 * summary["L"] + summary["L"] % 2
    if not curves.obstacle and summary["L"] >= _FEW_VOTES and L <= LARGEST:
        yield f"For {L:,} votes the forecast is {phrases.with_range(curves.forecast(L)._asdict())}."


def _dissenters(ranking: list[Summary]) -> Iterator[str]:
    """Names the members that agree less than the others by more than luck explains."""
    shares, cast = np.transpose([(row["agreement"], row["votes"]) for row in ranking])
    usual = np.average(shares, weights=cast)
    # One vote's worth of variance more, so that two votes are never enough.
    scores = (shares - usual) * cast / np.sqrt(cast * usual * (1 - usual) + 1)
    if far := [ranking[at]["member"] for at in np.flatnonzero(scores < ndtri(0.05 / len(cast)))]:
        yield (
            f"The consensus is clearly far from {_members(far[::-1])}: that may be poor work, or "
            "the others may share the same mistakes, and only a truth can tell."
        )


def _members(named: list[str]) -> str:
    return f"member{'s' * (len(named) > 1)} {names(named)}"


def _saving(summary: Summary, tally: Tally) -> list[str]:
    """The advised stopping rule, if there is one, with what it saves and what it gives up."""
    if not (rule := summary["advised"]["stopping"]):
        return []
    row, ensemble = next(row for row in summary["stopping"] if row["rule"] == rule), tally.ensemble
    taken, whole = f"{votes(row['size'])} votes an item", votes(ensemble.sizes.mean())
    if ensemble.costs is not None:
        taken += f" (a cost of {phrases.amount(row['cost'])})"
        whole += f" ({phrases.amount(ensemble.costs.sum() / ensemble.N)})"
    if row is summary["stopping"][-1]:
        price = "always gives the same answer"
    elif ensemble.is_judged:
        most = row["at_most"]
        bound = f"at most {points(most)} points worse" if most > 0 else "no worse"
        price = f"is wrong on about {percent(row['error'])} ({bound}, with 95% confidence)"
    elif differs := round(row["disagreement"], 4):
        price = f"changes about {percent(differs)} of the answers"
    else:
        price = "hardly ever changes an answer"
    saving = f"that takes {taken} in place of {whole}"
    return [f"Stop early with {rule}, once {STOPS[rule][1]}: {saving}, and {price}."]


def to_reach(target: Summary, summary: Summary) -> str:
    """What the target takes by the vote, and by another rule if that takes fewer votes."""
    goal, best = f"an error of {100 * target['error']:g}%", target["best"]
    if not best or (target["members"] and target["members"] <= best["members"]):
        return _by_vote(target, goal)
    there = f"{percent(best['error'])}, 95% interval {span(best['low'], best['high'])}"
    how = f"{votes(best['members'])} vote{'s' * (best['members'] != 1)} an item{_size_range(best)}"
    rule = best["rule"]
    by = "a vote of chosen members" if rule == "few_members" else phrases.rule_name(rule, summary)
    plain = _by_vote(target, "it with the plain vote")
    return f"{goal.capitalize()} is reached by {by}, with {how}: {there}. {plain}"


def _by_vote(target: Summary, goal: str) -> str:
    if target["vote"] is None:
        return f"The votes in hand do not reach {goal}, and there is no forecast."
    members, there = target["members"], phrases.with_range(target["vote"])
    if not members and target["best"]:
        return f"The plain vote is forecast to level off at {there}."
    if not members:
        return f"No number of members is forecast to reach {goal}: the vote levels off at {there}."
    if target.get("cost") is not None:
        goal += f", at a cost of {phrases.amount(target['cost'])} an item"
    goal += _size_range(target)
    if target["method"] == "measured":
        return f"It takes {counted(members, 'member')} to reach {goal}."
    return f"It takes about {members:,} members to reach {goal}: forecast {there}."


def _size_range(way: Summary) -> str:
    low, high = way["members_low"], way["members_high"]
    if low is None or low == high:
        return ""
    reach = f"from {low:,} to {high:,}" if high else f"as few as {low:,}, or never get there"
    return f" (other such items may take {reach})"


def dependence(measures: Summary, summary: Summary) -> str:
    """Whether errors come together, with the `measures` of diversity."""
    rho, is_named = measures["correlation_pooled"], summary["input"]["named_members"]
    if rho is None:
        story = "The votes are all right" if summary["accuracy"]["pooled"] else "No vote is right"
    # This is the relative excess in the variance of the number of right votes, over what
    # independence would give it. Sampling moves it by about the square root of 2/N.
    elif abs((summary["L"] - 1) * min(rho, 1)) <= 2 * (2 / summary["items"]) ** 0.5:
        story = "There is no clear sign that errors come together"
    elif rho < 0:
        story = "Errors fall on different items more than they would if independent"
    else:
        story = "Errors gather on the same items, where more votes help less than if independent"
    found = (measures["correlation"], measures["Q"]) if is_named else (rho, None)
    pairs = zip(("correlation", "Q"), found, strict=True)
    named = [f"{key} {value:.2f}" for key, value in pairs if value is not None]
    named += [f"disagreement {percent(measures['disagreement'])}"]
    story += f": {', '.join(named)}, double fault {percent(measures['double_fault'])}."
    vote, majority = summary["errors"]["vote"], summary["errors"]["majority"]
    if vote < 0.9 * majority:
        story += f" Wins without a majority save the vote {points(majority - vote)} points."
    lowest, highest = (percent(summary["accuracy"][end]) for end in ("min", "max"))
    return story + f" Members' accuracies run from {lowest} to {highest}." * is_named
