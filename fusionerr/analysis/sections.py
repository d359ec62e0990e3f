"""What the report says, in the same words for a terminal, a notebook and a page."""

from typing import Any

from rich.cells import cell_len, set_cell_size

from fusionerr._table import Table
from fusionerr.analysis.reading.notes import counted
from fusionerr.analysis.rendering import Note, Section
from fusionerr.analysis.subsets import SCORE_RULES
from fusionerr.rules.catalog import as_rule

Record = dict[str, Any]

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
    "forecast": "the forecast",
}
_BESIDE = (*(rule.name for rule in SCORE_RULES), "oracle")
_SPELLINGS = {"naive_bayes": "naive Bayes", "bks": "BKS"}


def sections(record: Record, label_width: int = 24, brief: bool = False) -> list[Section]:
    """The sections that have something to say, in order. `brief` is for one screen."""
    found = [
        Section("input", "", _input(record)),
        Section("verdict", "", [record["verdict"]["text"]]),
        Section("errors", "Error of each rule", _errors(record)),
        Section("diversity", "Why theory differs", _diversity(record, label_width, brief)),
        Section("curve", "Error at L votes", _curve(record, brief)),
        Section("lost", "Items lost with most confidence", _lost(record, label_width)),
        Section("left_out", "", _left_out(record)),
    ]
    return [section for section in found if section.blocks]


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


def _input(record: Record) -> list[str | Table]:
    account = record["input"]
    read = "; ".join(account["read"])
    dropped = "; ".join(account["dropped"]) or "nothing"
    warnings = [f"Warning: {warning}" for warning in account["warnings"]]
    return [f"Read {account['source']}, {read}. Dropped {dropped}.", *warnings]


def _errors(record: Record) -> list[str | Table]:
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
    for title, scored in (("Soft rules", False), ("By score", True)):
        fused = [
            f"{rule} {percent(error)}" + (f" (ties {ranges[rule]})" if rule in ranges else "")
            for rule, error in record["errors"].items()
            if rule not in counting and as_rule(rule).needs_scores == scored
        ]
        if fused:
            blocks.append(f"{title}: {', '.join(fused)}.")
    if record["combiners"]:
        trained = [
            f"{_SPELLINGS.get(name, name.replace('_', ' '))} {percent(error)}"
            for name, error in record["combiners"].items()
        ]
        blocks.append(f"Trained, cross-validated: {', '.join(trained)}.")
    return blocks


def _diversity(record: Record, width: int, brief: bool) -> list[str | Table]:
    measures = record["diversity"]
    if not measures:
        return []
    named = [
        f"{name} {measures[name]:.2f}"
        for name in ("correlation", "Q")
        if measures[name] is not None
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
    return [" ".join([story, *_members(record, width)]), histogram]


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
    return f"Errors come together, so {L} votes are worth {L / inflation:.1f} independent ones"


def _members(record: Record, width: int) -> list[str]:
    if not record["input"]["named_members"]:
        return []
    weak = [member for member in reversed(record["accuracies"]) if member["below_chance"]]
    # The surest first: a member with one vote may just have been unlucky.
    weak.sort(key=lambda m: (m["accuracy"] - 1 / record["classes"]) * m["votes"] ** 0.5)
    names = [f"{shown(m['member'], width)} ({percent(m['accuracy'])})" for m in weak[:3]]
    more = ", ..." if len(weak) > len(names) else "."
    below = f"{len(weak)} below chance: {', '.join(names)}{more}" if weak else "none below chance."
    lowest, highest = percent(record["accuracy"]["min"]), percent(record["accuracy"]["max"])
    return [f"Members' accuracies run from {lowest} to {highest}; {below}"]


def _curve(record: Record, brief: bool) -> list[str | Table]:
    curve = record["curve"]
    methods = {point["method"] for point in curve}
    header = [f"{p['L']:,}{'*' * (p['method'] == 'forecast')}" for p in curve]
    rows = {
        "vote": [percent(point["vote"]) for point in curve],
        "sampling range": [_range(point, "sampled") for point in curve],
        "* forecast range": [_range(point, "forecast") for point in curve],
        **{
            name: [_measured(point, key) for point in curve]
            for name, key in (("model's vote", "model"), *((rule, rule) for rule in _BESIDE))
        },
        "cost": [amount(p["cost"]) if "cost" in p else "" for p in curve],
    }
    if "forecast" in methods:
        header.append("no change")
        for name, row in rows.items():
            row.append(percent(record["errors"]["vote"]) if name == "vote" else "")
    blocks: list[str | Table] = []
    if len(curve) > 1 or "forecast" in methods or (curve and record["L"] > 1):
        named = [[name, *row] for name, row in rows.items() if any(row)]
        blocks.append(Table(["L", *header], named))
    if "forecast" in methods and not brief:
        blocks.append(Note("* A forecast for these items, with a rough range."))
    if record["target"]:
        blocks.append(_target(record["target"]))
    return blocks


def _measured(point: Record, rule: str) -> str:
    """A rule's error, if the point has it, with a tilde where it was sampled."""
    sampled = point.get(f"{rule}_low") != point.get(f"{rule}_high")
    return "" if point.get(rule) is None else "~" * sampled + percent(point[rule])


def _range(point: Record, method: str) -> str:
    return span(point["low"], point["high"]).rstrip("%") if point["method"] == method else ""


def _target(target: Record) -> str:
    goal, vote = f"an error of {100 * target['error']:g}%", target["vote"]
    if vote is None:
        return f"The votes in hand do not reach {goal}, and there is no forecast."
    if target.get("cost") is not None:
        goal += f", at a cost of {amount(target['cost'])} an item"
    if target["method"] == "measured":
        return f"It takes {counted(target['members'], 'member')} to reach {goal}."
    there = f"{percent(vote['error'])} ({span(vote['low'], vote['high'])})"
    if target["members"]:
        return f"It takes about {target['members']:,} members to reach {goal}: forecast {there}."
    return f"No number of members is forecast to reach {goal}: it levels off at {there}."


def _lost(record: Record, width: int) -> list[str | Table]:
    rows = [
        [
            shown(item["item"], width * 2 // 3),
            shown(item["truth"], width),
            shown(" | ".join(item["winners"]), width),
            f"{item['winner_votes']} to {item['truth_votes']} of {item['votes']}",
        ]
        for item in record["lost"]
    ]
    return [Table(["item", "truth", "winner", "votes"], rows)] if rows else []


def _left_out(record: Record) -> list[str | Table]:
    by_reason: dict[str, list[str]] = {}
    for key, reason in record["left_out"].items():
        if not (key == "predicted_vote" and record["model"]):
            by_reason.setdefault(reason, []).append(_PARTS[key])
    parts = [f"{listed(names)} ({reason})" for reason, names in by_reason.items()]
    return [Note(f"Left out: {'; '.join(parts)}.")] if parts else []


def percent(share: float) -> str:
    """Three digits of a percentage; a share too small for that as a power of ten."""
    if 0 < share < 1e-4:
        return f"{share:.1e}"
    return f"{points(share)}%"


def points(share: float) -> str:
    """A share in hundredths, without the sign of percent."""
    if share in (0, 1):
        return f"{100 * share:.0f}"
    return f"{100 * share:.{2 if abs(share) < 0.09995 else 1}f}"


def amount(cost: float) -> str:
    """Tokens or money: whole from 100 up, and otherwise three digits."""
    return f"{cost:,.0f}" if 100 <= cost < 1e12 else f"{cost:.3g}"


def span(low: float, high: float) -> str:
    return f"{points(low)}-{points(high)}%" if low < high else f"{points(low)}%"


def listed(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def shown(text: object, width: int) -> str:
    """A user's text cut to a width, with escape codes and line breaks spelt out."""
    spelt = "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(text)[: 4 * width])
    return spelt if cell_len(spelt) <= width else set_cell_size(spelt, width - 3) + "..."
