"""The sections behind the advice: the theory beside the data, and where to look for faults."""

from collections.abc import Container

from fusionerr.analysis.text.phrases import Summary, listed, percent, points, shown, span
from fusionerr.analysis.text.rendering import Note, Section
from fusionerr.display.table import Table

BARS = "·▁▂▃▄▅▆▇█"
_PARTS = {
    "average_member": "the average member",
    "best_member": "the best member",
    "predicted_vote": "predicted vote",
    "model": "the model",
    "independent_unequal": "unequal members",
    "dependent": "fitted dependence",
    "matan_bounds": "Matan's bounds",
    "moment_bounds": "moment bounds",
    "combiners": "trained combiners",
    "diversity": "diversity",
    "score_vote": "the score vote",
    "selection": "choosing members",
    "harmful": "harmful members",
    "coverage": "the share answered",
    "stopping": "stopping early",
    "agreement": "agreement",
    "ranking": "the ranking",
    "forecast": "the forecast",
}
#: Repeated samples have these in the JSON, by their positions, but they mean nothing.
_BY_NAME = ("independent_unequal", "matan_bounds")


def details(summary: Summary, width: int, brief: bool) -> list[Section]:
    """Names and labels are cut to `width`. `brief` is for a terminal."""
    parts = set(_PARTS)
    if not summary["input"]["named_members"]:
        summary, parts = summary | dict.fromkeys(_BY_NAME), parts - {*_BY_NAME}
    missing = Section("left_out", "", left_out(summary, parts))
    if summary["errors"] is None:
        return [missing]
    return [
        Section("verdict", "Against its members", [summary["verdict"]["text"]]),
        Section("theory", "Beside the theory", _theory(summary)),
        Section("diversity", "Why theory differs", _diversity(summary, brief)),
        Section("lost", "Items lost with most confidence", _lost(summary, width)),
        missing,
    ]


def _theory(summary: Summary) -> list[str | Table]:
    ranges = {
        rule: span(**ends)
        for rule, ends in summary["tie_ranges"].items()
        if ends["low"] < ends["high"]
    }
    predictions = {
        "independent": summary["independent"],
        "indep. unequal": summary["independent_unequal"],
        "dependent": summary["dependent"],
        "model": summary["model"],
    }
    columns = {
        "observed": {rule: percent(error) for rule, error in summary["errors"].items()},
        "tie range": ranges,
        **{name: {r: percent(e) for r, e in (p or {}).items()} for name, p in predictions.items()},
    }
    counting = list(summary["errors"])[:4]
    columns = {name: cells for name, cells in columns.items() if cells.keys() & counting}
    rows = [[rule, *(cells.get(rule, "") for cells in columns.values())] for rule in counting]
    blocks: list[str | Table] = [Table(["rule", *columns], rows)]

    givens = {"matan_bounds": "the accuracies (Matan)", "moment_bounds": "the correlation"}
    bounds = [
        f"{span(**summary[key])} given {given}" for key, given in givens.items() if summary[key]
    ]
    if bounds:
        blocks.append(f"Bounds on the majority: {', '.join(bounds)}.")
    return blocks


def _diversity(summary: Summary, brief: bool) -> list[str | Table]:
    measures = summary["diversity"]
    if not measures:
        return []
    keys = ("correlation", "Q") if summary["input"]["named_members"] else ("correlation_pooled",)
    named = [
        f"{key.removesuffix('_pooled')} {measures[key]:.2f}"
        for key in keys
        if measures[key] is not None
    ]
    named += [
        f"disagreement {percent(measures['disagreement'])}",
        f"double fault {percent(measures['double_fault'])}",
    ]
    story = f"{_dependence(summary)}: {', '.join(named)}."
    vote, majority = summary["errors"]["vote"], summary["errors"]["majority"]
    if vote < 0.9 * majority:
        story += f" Wins without a majority save the vote {points(majority - vote)} points."
    histogram = (_bars if brief else _counts)(summary["histogram"])
    if summary["input"]["named_members"]:
        lowest, highest = (percent(summary["accuracy"][end]) for end in ("min", "max"))
        story += f" Members' accuracies run from {lowest} to {highest}."
    return [story, histogram]


def _counts(bins: list[Summary]) -> Table:
    rows = [
        ["items", *(f"{step['items']:,}" for step in bins)],
        ["if independent", *(f"{step['independent']:,.0f}" for step in bins)],
    ]
    return Table(["right votes", *(f"{step['share']:.0%}" for step in bins)], rows)


def _bars(bins: list[Summary]) -> str:
    """Both histograms on one scale. Only a bin without an item has no bar."""
    counts = [[round(step[key]) for step in bins] for key in ("items", "independent")]
    tallest = max(map(max, counts))
    seen, expected = ("".join(BARS[-(-8 * n // tallest)] for n in row) for row in counts)
    return f"Items with 0 to 100% of votes right: {seen}  if independent: {expected}"


def _dependence(summary: Summary) -> str:
    rho, L = summary["diversity"]["correlation_pooled"], summary["L"]
    if rho is None:
        return "The votes are all right" if summary["accuracy"]["pooled"] else "No vote is right"
    # The variance of the number of right votes, over what independence would give it. Sampling
    # moves it by about the square root of 2/N.
    inflation = 1 + (L - 1) * min(rho, 1)
    if abs(inflation - 1) <= 2 * (2 / summary["items"]) ** 0.5:
        return "There is no clear sign that errors come together"
    if inflation < 1:
        return "Errors fall on different items more than they would if independent"
    return "Errors gather on the same items, where more votes help less than if independent"


def _lost(summary: Summary, width: int) -> list[str | Table]:
    rows = [
        [
            shown(item["item"], width * 2 // 3),
            shown(item["truth"] or "", width),
            shown(" | ".join(item["winners"]), width),
            f"{item['winner_votes']} to {item['truth_votes']} of {item['votes']}",
        ]
        for item in summary["lost"]
    ]
    return [Table(["item", "truth", "winner", "votes"], rows)] if rows else []


def left_out(summary: Summary, keys: Container[str]) -> list[str | Table]:
    """Which of these parts are missing, and why."""
    by_reason: dict[str, list[str]] = {}
    for key, reason in summary["left_out"].items():
        if key in keys and not (key == "predicted_vote" and summary["model"]):
            by_reason.setdefault(reason, []).append(_PARTS[key])
    parts = [f"{listed(names)} ({reason})" for reason, names in by_reason.items()]
    return [Note(f"Left out: {'; '.join(parts)}.")] if parts else []
