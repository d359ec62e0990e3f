"""The sections behind the advice: the theory beside the data, and where to look for faults."""

from collections.abc import Container

from fusionerr.analysis.phrases import Record, listed, percent, points, shown, span
from fusionerr.analysis.rendering import Note, Section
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
    "selection": "choosing members",
    "harmful": "harmful members",
    "stopping": "stopping early",
    "agreement": "agreement",
    "ranking": "the ranking",
    "forecast": "the forecast",
}
#: Repeated samples have these in the JSON, by their positions, but they mean nothing.
_BY_NAME = ("independent_unequal", "matan_bounds")


def details(record: Record, width: int, brief: bool) -> list[Section]:
    """Names and labels are cut to `width`. `brief` is for a terminal."""
    parts = set(_PARTS)
    if not record["input"]["named_members"]:
        record, parts = record | dict.fromkeys(_BY_NAME), parts - {*_BY_NAME}
    missing = Section("left_out", "", left_out(record, parts))
    if record["errors"] is None:
        return [missing]
    return [
        Section("verdict", "Against its members", [record["verdict"]["text"]]),
        Section("theory", "Beside the theory", _theory(record)),
        Section("diversity", "Why theory differs", _diversity(record, brief)),
        Section("lost", "Items lost with most confidence", _lost(record, width)),
        missing,
    ]


def verdict_sentence(vote: Record, average: Record | None, best: Record | None) -> str:
    interval = span(vote["low"], vote["high"])
    sentence = f"The vote is wrong on {percent(vote['error'])} of items (95% interval {interval})"
    who = "each item's best voter" if best and best["per_item"] else "the best one"
    rivals = {"the average member": average, f"{who}, chosen on other items": best}
    clauses = [_against(name, rival) for name, rival in rivals.items() if rival]
    return f"{sentence}: {', and '.join(clauses)}." if clauses else f"{sentence}."


def _against(name: str, rival: Record) -> str:
    error, low, high = percent(rival["error"]), rival["low"], rival["high"]
    if rival["vote_is"] == "unclear":
        reach = f"from {points(-low)} points worse to {points(high)} better"
        return f"not clearly different from {name} ({error}; {reach})"
    least, most = sorted([abs(low), abs(high)])
    return f"{rival['vote_is']} than {name} ({error}; by {points(least)} to {points(most)} points)"


def _theory(record: Record) -> list[str | Table]:
    ranges = {
        rule: span(**ends)
        for rule, ends in record["tie_ranges"].items()
        if ends["low"] < ends["high"]
    }
    predictions = {
        "independent": record["independent"],
        "indep. unequal": record["independent_unequal"],
        "dependent": record["dependent"],
        "model": record["model"],
    }
    columns = {
        "observed": {rule: percent(error) for rule, error in record["errors"].items()},
        "tie range": ranges,
        **{name: {r: percent(e) for r, e in (p or {}).items()} for name, p in predictions.items()},
    }
    counting = list(record["errors"])[:4]
    columns = {name: cells for name, cells in columns.items() if cells.keys() & counting}
    rows = [[rule, *(cells.get(rule, "") for cells in columns.values())] for rule in counting]
    blocks: list[str | Table] = [Table(["rule", *columns], rows)]

    givens = {"matan_bounds": "the accuracies (Matan)", "moment_bounds": "the correlation"}
    bounds = [
        f"{span(**record[key])} given {given}" for key, given in givens.items() if record[key]
    ]
    if bounds:
        blocks.append(f"Bounds on the majority: {', '.join(bounds)}.")
    return blocks


def _diversity(record: Record, brief: bool) -> list[str | Table]:
    measures = record["diversity"]
    if not measures:
        return []
    keys = ("correlation", "Q") if record["input"]["named_members"] else ("correlation_pooled",)
    named = [
        f"{key.removesuffix('_pooled')} {measures[key]:.2f}"
        for key in keys
        if measures[key] is not None
    ]
    named += [
        f"disagreement {percent(measures['disagreement'])}",
        f"double fault {percent(measures['double_fault'])}",
    ]
    story = f"{_dependence(record)}: {', '.join(named)}."
    vote, majority = record["errors"]["vote"], record["errors"]["majority"]
    if vote < 0.9 * majority:
        story += f" Wins without a majority save the vote {points(majority - vote)} points."
    histogram = (_bars if brief else _counts)(record["histogram"])
    if record["input"]["named_members"]:
        lowest, highest = (percent(record["accuracy"][end]) for end in ("min", "max"))
        story += f" Members' accuracies run from {lowest} to {highest}."
    return [story, histogram]


def _counts(bins: list[Record]) -> Table:
    rows = [
        ["items", *(f"{step['items']:,}" for step in bins)],
        ["if independent", *(f"{step['independent']:,.0f}" for step in bins)],
    ]
    return Table(["right votes", *(f"{step['share']:.0%}" for step in bins)], rows)


def _bars(bins: list[Record]) -> str:
    """Both histograms on one scale. Only a bin without an item has no bar."""
    counts = [[round(step[key]) for step in bins] for key in ("items", "independent")]
    tallest = max(map(max, counts))
    seen, expected = ("".join(BARS[-(-8 * n // tallest)] for n in row) for row in counts)
    return f"Items with 0 to 100% of votes right: {seen}  if independent: {expected}"


def _dependence(record: Record) -> str:
    rho, L = record["diversity"]["correlation_pooled"], record["L"]
    if rho is None:
        return "The votes are all right" if record["accuracy"]["pooled"] else "No vote is right"
    # The variance of the number of right votes, over what independence would give it. Chance alone
    # moves it by about the square root of 2/N.
    inflation = 1 + (L - 1) * min(rho, 1)
    if abs(inflation - 1) <= 2 * (2 / record["items"]) ** 0.5:
        return "There is no clear sign that errors come together"
    if inflation < 1:
        return "Errors fall on different items more than chance would have it"
    return "Errors gather on the same items, where more votes mend less than if independent"


def _lost(record: Record, width: int) -> list[str | Table]:
    rows = [
        [
            shown(item["item"], width * 2 // 3),
            shown(item["truth"] or "", width),
            shown(" | ".join(item["winners"]), width),
            f"{item['winner_votes']} to {item['truth_votes']} of {item['votes']}",
        ]
        for item in record["lost"]
    ]
    return [Table(["item", "truth", "winner", "votes"], rows)] if rows else []


def left_out(record: Record, keys: Container[str]) -> list[str | Table]:
    """Which of these parts are missing, and why."""
    by_reason: dict[str, list[str]] = {}
    for key, reason in record["left_out"].items():
        if key in keys and not (key == "predicted_vote" and record["model"]):
            by_reason.setdefault(reason, []).append(_PARTS[key])
    parts = [f"{listed(names)} ({reason})" for reason, names in by_reason.items()]
    return [Note(f"Left out: {'; '.join(parts)}.")] if parts else []
