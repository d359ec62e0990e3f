"""The advice and its evidence, in the same words for a terminal, a notebook and a page."""

from fusionerr.analysis.comparison.table import BOUNDS
from fusionerr.analysis.reading.notes import counted
from fusionerr.analysis.text.advice import APPLY
from fusionerr.analysis.text.details import details, left_out
from fusionerr.analysis.text.phrases import (
    Summary,
    amount,
    difference,
    percent,
    points,
    rule_name,
    shown,
    span,
    votes,
)
from fusionerr.analysis.text.rendering import Command, Note, Section
from fusionerr.display.table import Table

_BESIDE = ("best_score", "score_vote", "oracle")
_GLOSSES = {
    "single": "single (one vote)",
    "majority": "majority (over half right)",
    "oracle": "oracle (any vote right)",
}
#: The members at either end of a table: on the screen, and in detail.
_FEW, _MANY = 5, 15
_SHARES = (0.25, 0.5, 0.75, 0.9, 1)


def sections(
    summary: Summary, label_width: int = 24, *, brief: bool = False, detailed: bool = True
) -> list[Section]:
    """The sections that have something to say, in order. `brief` is for a terminal."""
    found = [
        Section("advice", "", _advice(summary)),
        Section("target", "", _target(summary)),
        Section("input", "", _input(summary)),
    ]
    most = _MANY if detailed else _FEW
    if summary["errors"] is None:
        found += [
            Section("agreement", "Agreement", _agreement(summary)),
            Section("ranking", "Members, by agreement", _ranking(summary, label_width, most)),
        ]
    else:
        found += [
            Section("errors", "Error of each rule", _rules(summary, detailed)),
            Section("recall", "Recall of each class", _recall(summary, label_width, 2 * most)),
            Section("harmful", "Members that do most harm", _harmful(summary, label_width, most)),
            Section("coverage", "Surest items answered", _coverage(summary, detailed)),
            Section("curve", "Error at L votes", _curve(summary, brief, detailed)),
        ]
    if detailed or summary["advised"]["rule"] == "vote":
        found.append(Section("stopping", "Stopping early", _stopping(summary, detailed)))
    if detailed:
        found += details(summary, label_width, brief)
    return [section for section in found if section.blocks]


def _advice(summary: Summary) -> list[str | Table]:
    """The command line adds a `command` with its own files and options to the summary."""
    sentences, is_applied, _ = summary["advice"].rpartition(APPLY)
    command = is_applied and summary.get("command")
    return [sentences + APPLY.rstrip(), Command(command)] if command else [summary["advice"]]


def _input(summary: Summary) -> list[str | Table]:
    account = summary["input"]
    read = "; ".join(account["read"])
    dropped = "; ".join(account["dropped"]) or "nothing"
    warnings = [f"Warning: {warning}" for warning in account["warnings"]]
    return [f"Read {account['source']}, {read}. Dropped {dropped}.", *warnings]


def _rules(summary: Summary, detailed: bool) -> list[str | Table]:
    advised = summary["advised"]["rule"]
    rows = [
        [
            _GLOSSES.get(row["rule"]) or rule_name(row["rule"], summary),
            percent(row["error"]),
            span(row["low"], row["high"]),
            "" if row["rule"] == "vote" else difference(row),
            "clearly better"
            if row["better"]
            else "probably better" * (row["rule"] == advised != "vote"),
        ]
        for row in summary["rules"]
    ]
    if baseline := summary["baseline"]:
        place = sum(row["error"] <= baseline["error"] for row in summary["rules"])
        rows.insert(place, ["always the commonest class", percent(baseline["error"]), "", "", ""])
    header = ["rule", "error", "95% interval", "points against the vote", ""]
    if summary["L_max"] == 1 and advised == "vote":
        return [Table(header[:3], [row[:3] for row in rows if row[0] == "vote" or not row[2]])]
    blocks: list[str | Table] = [Table(header, rows)]
    rivals = [row for row in summary["rules"] if row["rule"] not in ("vote", *BOUNDS)]
    if any(row["difference_high"] < 0 and not row["better"] for row in rivals):
        luck = f'Of {len(rivals)} rules, some may lead by luck; "clearly better" allows for that.'
        blocks.append(Note(luck))
    by_name = ("combiners", "selection") if summary["input"]["named_members"] else ()
    return blocks if detailed else blocks + left_out(summary, ("score_vote", *by_name))


def _recall(summary: Summary, width: int, most: int) -> list[str | Table]:
    """Of many classes, those on which the advised rule does worst."""
    classes, advised = summary["recall"] or [], summary["advised"]["rule"]
    worst = sorted(classes, key=lambda row: (row["advised"] - row["vote"], row["advised"]))[:most]
    kept = sorted(worst, key=lambda row: row["class"])
    rows = [["items", *(f"{row['items']:,}" for row in kept)]]
    for rule, key in {advised: "advised", "vote": "vote"}.items():
        rows.append([rule_name(rule, summary), *(percent(row[key]) for row in kept)])
    blocks: list[str | Table] = [
        Table(["class", *(shown(row["class"], width) for row in kept)], rows)
    ]
    if len(kept) < len(classes):
        blocks.append(Note(f"These are the {most} of {len(classes):,} classes that fare worst."))
    return blocks if kept else []


def _harmful(summary: Summary, width: int, most: int) -> list[str | Table]:
    rows = [
        [
            shown(row["member"], width + 8),
            f"{row['votes']:,}",
            f"{percent(row['accuracy'])} ({span(row['low'], row['high'])})",
            difference(row),
        ]
        for row in (summary["harmful"] or [])[:most]
    ]
    return [Table(["member", "votes", "accuracy", "the vote without it"], rows)] if rows else []


def _coverage(summary: Summary, detailed: bool) -> list[str | Table]:
    """The thresholds nearest to a few round shares of the items."""
    found = summary["coverage"] or []
    near = [min(found, key=lambda row: abs(row["share"] - s)) for s in _SHARES if found]
    shares = {f"{row['share']:.0%}": row for row in near}
    rows = [
        ["error", *(percent(row["error"]) for row in shares.values())],
        ["least confidence", *(f"{row['confidence']:.3f}" for row in shares.values())],
    ]
    return [Table(["share", *shares], rows[: 1 + detailed])] if found else []


def _agreement(summary: Summary) -> list[str | Table]:
    if not summary["agreement"]:
        return []
    shares = {key: percent(share) for key, share in summary["agreement"].items()}
    return [
        "Two votes on an item agree {pairs} of the time, and the winner has {winner_share} of the "
        "votes. {unanimous} of items are unanimous, and {tied} are tied.".format(**shares)
    ]


def _ranking(summary: Summary, width: int, most: int) -> list[str | Table]:
    rows = [
        [
            shown(row["member"], width + 8),
            f"{rank:,}",
            f"{row['votes']:,}",
            percent(row["agreement"]),
        ]
        for rank, row in enumerate(summary["ranking"] or (), 1)
    ]
    if len(rows) > 2 * most + 1:
        rows[most:-most] = [["...", "", "", ""]]
    caveat = Note("Agreement is not skill: members that share the same mistakes rank high.")
    return [Table(["member", "rank", "votes", "with the consensus"], rows), caveat] if rows else []


def _stopping(summary: Summary, detailed: bool) -> list[str | Table]:
    """On the screen, the advised rule stands between its neighbours."""
    rules, advised = summary["stopping"] or [], summary["advised"]["stopping"]
    if not detailed:
        place = [rule["rule"] for rule in rules].index(advised) if advised else None
        rules = [] if place is None else rules[max(place - 1, 0) : place + 2]
    columns = {
        "mean votes": [votes(rule["size"]) for rule in rules],
        "cost": [amount(rule["cost"]) for rule in rules if rule["cost"] is not None],
        "error": [percent(rule["error"]) for rule in rules if rule["error"] is not None],
        "points lost, at most": [
            points(max(r["at_most"], 0)) for r in rules if r["at_most"] is not None
        ],
        "differs from the vote": [percent(round(rule["disagreement"], 4)) for rule in rules],
    }
    columns = {name: cells for name, cells in columns.items() if cells}
    rows = [*zip((rule["rule"] for rule in rules), *columns.values(), strict=True)]
    return [Table(["rule", *columns], rows)] if rows else []


def _curve(summary: Summary, brief: bool, detailed: bool) -> list[str | Table]:
    curve = summary["curve"]
    methods = {point["method"] for point in curve}
    header = [f"{p['L']:,}{'*' * (p['method'] == 'forecast')}" for p in curve]
    rows = {
        "vote": [percent(point["vote"]) for point in curve],
        "sampling range": [_range(point, "sampled") for point in curve],
        "* 95% range": [_range(point, "forecast") for point in curve],
        "model's vote": [_measured(point, "model") for point in curve if detailed],
        **{rule_name(rule, summary): [_measured(p, rule) for p in curve] for rule in _BESIDE},
        "cost": [amount(p["cost"]) if "cost" in p else "" for p in curve],
    }
    if "forecast" in methods:
        header.append("no change")
        for name, row in rows.items():
            row.append(percent(summary["errors"]["vote"]) if name == "vote" else "")
    blocks: list[str | Table] = []
    if len(curve) > 1 or "forecast" in methods or (curve and summary["L"] > 1):
        named = [[name, *row] for name, row in rows.items() if any(row)]
        blocks.append(Table(["L", *header], named))
    if "forecast" in methods and not brief:
        blocks.append(
            Note("* A forecast for these items. Its range spans what their votes cannot rule out.")
        )
    return blocks


def _measured(point: Summary, rule: str) -> str:
    """A rule's error, if the point has it, with a tilde where it was sampled."""
    sampled = point.get(f"{rule}_low") != point.get(f"{rule}_high")
    return "" if point.get(rule) is None else "~" * sampled + percent(point[rule])


def _range(point: Summary, method: str) -> str:
    return span(point["low"], point["high"]).rstrip("%") if point["method"] == method else ""


def _target(summary: Summary) -> list[str | Table]:
    """The vote's answer, and that of another rule if it takes fewer votes."""
    if not (target := summary["target"]):
        return []
    goal, best = f"an error of {100 * target['error']:g}%", target["best"]
    if best and not (target["members"] and target["members"] <= best["members"]):
        there = f"{percent(best['error'])}, 95% interval {span(best['low'], best['high'])}"
        how = f"{votes(best['members'])} vote{'s' * (best['members'] != 1)} an item"
        rule = best["rule"]
        by = "a vote of chosen members" if rule == "few_members" else rule_name(rule, summary)
        first = f"{goal.capitalize()} is reached by {by}, with {how}{_size_range(best)}: {there}."
        return [f"{first} {_by_vote(target, 'it with the plain vote')}"]
    return [_by_vote(target, goal)]


def _by_vote(target: Summary, goal: str) -> str:
    vote, members = target["vote"], target["members"]
    if vote is None:
        return f"The votes in hand do not reach {goal}, and there is no forecast."
    if target.get("cost") is not None:
        goal += f", at a cost of {amount(target['cost'])} an item"
    if target["method"] == "measured":
        return f"It takes {counted(members, 'member')} to reach {goal}{_size_range(target)}."
    there = f"{percent(vote['error'])} ({span(vote['low'], vote['high'])})"
    if members:
        goal += _size_range(target)
        return f"It takes about {members:,} members to reach {goal}: forecast {there}."
    if target["best"]:
        return f"The plain vote is forecast to level off at {there}."
    return f"No number of members is forecast to reach {goal}: the vote levels off at {there}."


def _size_range(way: Summary) -> str:
    low, high = way["members_low"], way["members_high"]
    if low is None or low == high:
        return ""
    reach = f"from {low:,} to {high:,}" if high else f"as few as {low:,}, or never get there"
    return f" (other such items may take {reach})"
