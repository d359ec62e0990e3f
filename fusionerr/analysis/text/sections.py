"""The advice and its evidence, in the same words for a terminal, a notebook and a page."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from fusionerr.analysis.comparison.table import BOUNDS
from fusionerr.analysis.tally import COUNTING_RULES
from fusionerr.analysis.text import phrases
from fusionerr.analysis.text.advice import APPLY, dependence, to_reach
from fusionerr.analysis.text.phrases import Summary, difference, percent, points, shown, span
from fusionerr.analysis.text.rendering import WIDTH, Command, Note, Section, Style, as_text
from fusionerr.display.table import Table

Blocks = Iterator[str | Table]

#: The parts of the summary that have a section, in order, with their titles.
_TITLES = {
    "advice": "",
    "target": "",
    "input": "",
    "agreement": "Agreement",
    "ranking": "Members, by agreement",
    "errors": "Error of each rule",
    "recall": "Recall of each class",
    "harmful": "Members that do most harm",
    "coverage": "Surest items answered",
    "curve": "Error at L votes",
    "stopping": "Stopping early",
    "verdict": "Against its members",
    "tie_ranges": "Beside the theory",
    "diversity": "Why theory differs",
    "lost": "Items lost with most confidence",
    "left_out": "",
}
#: How a part that is left out is named, unless that is "the" and the words of its key.
_PARTS = {
    "selection": "choosing members",
    "combiners": "trained combiners",
    "stopping": "stopping early",
    "independent_unequal": "unequal members",
    "dependent": "fitted dependence",
    "matan_bounds": "Matan's bounds",
    "harmful": "harmful members",
    "coverage": "the share answered",
}
_GLOSSES = {
    "single": "single (one vote)",
    "majority": "majority (over half right)",
    "oracle": "oracle (any vote right)",
}
_SHARES = (0.25, 0.5, 0.75, 0.9, 1)
_BARS = "·▁▂▃▄▅▆▇█"


def sections(
    summary: Summary, label_width: int = 24, *, brief: bool = False, detailed: bool = True
) -> list[Section]:
    """The sections that have something to say, in order. `brief` is for a terminal."""
    if not summary["input"]["named_members"]:
        # Repeated samples have these in the JSON, by their positions, but they mean nothing.
        unnamed = dict.fromkeys(("independent_unequal", "matan_bounds"))
        summary = summary | unnamed | {"left_out": summary["left_out"] | unnamed}
    writer = _Writer(summary, label_width, brief, detailed, most=15 if detailed else 5)
    keys = [key for key in _TITLES if summary[key]]
    found = (Section(key, _TITLES[key], [*getattr(writer, key)(summary[key])]) for key in keys)
    return [section for section in found if section.blocks]


def screen(
    summary: Summary, detailed: bool, columns: int, height: int | None, style: Style, encoding: str
) -> str:
    """The summary as the command prints it on a terminal of this size and encoding."""
    # The warnings have gone to stderr already.
    summary = summary | {"input": summary["input"] | {"warnings": []}}
    width = max(60, min(WIDTH, columns))
    parts = sections(summary, max(10, (width - 52) // 2), brief=True, detailed=detailed)
    more = Section("more", "", [Note("--details has the rest, and --html FILE adds plots.")])
    text = as_text(parts if detailed else [*parts, more], width, height, style)
    lacks_bars = b"?" in _BARS.encode(encoding, "replace")
    return text.translate(str.maketrans(_BARS, ".__--==##")) if lacks_bars else text


@dataclass
class _Writer:
    """A method for each of `_TITLES`, which is given that part. Labels are cut to `width`."""

    summary: Summary
    width: int
    brief: bool
    detailed: bool
    #: The members at either end of a table.
    most: int

    def name(self, rule: str) -> str:
        return phrases.rule_name(rule, self.summary)

    def advice(self, advice: str) -> Blocks:
        """The command line adds a `command` with its own files and options to the summary."""
        sentences, is_applied, _ = advice.rpartition(APPLY)
        command = is_applied and self.summary.get("command")
        yield from [sentences + APPLY.rstrip(), Command(command)] if command else [advice]

    def target(self, target: Summary) -> Blocks:
        yield to_reach(target, self.summary)

    def input(self, account: Summary) -> Blocks:
        read, dropped = ("; ".join(account[key]) for key in ("read", "dropped"))
        yield f"Read {account['source']}, {read}. Dropped {dropped or 'nothing'}."
        yield from (f"Warning: {warning}" for warning in account["warnings"])

    def agreement(self, shares: Summary) -> Blocks:
        yield (
            "Two votes on an item agree {pairs} of the time, and the winner has {winner_share} of "
            "the votes. {unanimous} of items are unanimous, and {tied} are tied."
        ).format_map({key: percent(share) for key, share in shares.items()})

    def ranking(self, members: list[Summary]) -> Blocks:
        rows = [
            [shown(name, self.width + 8), f"{rank:,}", f"{votes:,}", percent(agreement)]
            for rank, (name, agreement, votes) in enumerate(map(dict.values, members), 1)
        ]
        if len(rows) > 2 * self.most + 1:
            rows[self.most : -self.most] = [["...", "", "", ""]]
        yield Table(["member", "rank", "votes", "with the consensus"], rows)
        yield Note("Agreement is not skill: members that share the same mistakes rank high.")

    def errors(self, _: Summary) -> Blocks:
        summary, rules = self.summary, self.summary["rules"]
        advised = summary["advised"]["rule"]
        rows = []
        for row in rules:
            name = _GLOSSES.get(rule := row["rule"]) or self.name(rule)
            against = "" if rule == "vote" else difference(row)
            mark = "probably better" * (rule == advised != "vote")
            mark = "clearly better" if row["better"] else mark
            rows.append([name, percent(row["error"]), span(row["low"], row["high"]), against, mark])
        if baseline := summary["baseline"]:
            always = ["always the commonest class", percent(baseline["error"]), "", "", ""]
            rows.insert(sum(row["error"] <= baseline["error"] for row in rules), always)
        header = ["rule", "error", "95% interval", "points against the vote", ""]
        if summary["L_max"] == 1 and advised == "vote":
            yield Table(header[:3], [row[:3] for row in rows if row[0] == "vote" or not row[2]])
            return
        yield Table(header, rows)
        rivals = [row for row in rules if row["rule"] not in ("vote", *BOUNDS)]
        if any(row["difference_high"] < 0 and not row["better"] for row in rivals):
            luck = 'some may lead by luck; "clearly better" allows for that'
            yield Note(f"Of {len(rivals)} rules, {luck}.")
        if not self.detailed:
            by_name = ["selection", "combiners"] * summary["input"]["named_members"]
            yield from self._missing([*by_name, "score_vote"])

    def recall(self, classes: list[Summary]) -> Blocks:
        """Of many classes, those on which the advised rule does worst."""
        worst = sorted(classes, key=lambda row: (row["advised"] - row["vote"], row["advised"]))
        kept = sorted(worst[: 2 * self.most], key=lambda row: row["class"])
        rows = [["items", *(f"{row['items']:,}" for row in kept)]]
        for rule, key in {self.summary["advised"]["rule"]: "advised", "vote": "vote"}.items():
            rows.append([self.name(rule), *(percent(row[key]) for row in kept)])
        yield Table(["class", *(shown(row["class"], self.width) for row in kept)], rows)
        if len(kept) < len(classes):
            yield Note(f"These are the {len(kept)} of {len(classes):,} classes that fare worst.")

    def harmful(self, members: list[Summary]) -> Blocks:
        rows = []
        for row in members[: self.most]:
            name, votes = shown(row["member"], self.width + 8), f"{row['votes']:,}"
            rows.append([name, votes, phrases.with_range(row, "accuracy"), difference(row)])
        yield Table(["member", "votes", "accuracy", "the vote without it"], rows)

    def coverage(self, found: list[Summary]) -> Blocks:
        """The thresholds nearest to a few round shares of the items."""
        near = [min(found, key=lambda row: abs(row["share"] - share)) for share in _SHARES]
        shares = {f"{row['share']:.0%}": row for row in near}
        errors = ["error", *(percent(row["error"]) for row in shares.values())]
        least = ["least confidence", *(f"{row['confidence']:.3f}" for row in shares.values())]
        yield Table(["share", *shares], [errors, least] if self.detailed else [errors])

    def curve(self, curve: list[Summary]) -> Blocks:
        def ranges(method: str) -> list[str]:
            return [span(p["low"], p["high"])[:-1] * (p["method"] == method) for p in curve]

        def measured(rule: str) -> list[str]:
            """A tilde marks an error that was sampled."""
            marks = ["~" * (p.get(f"{rule}_low") != p.get(f"{rule}_high")) for p in curve]
            errors = zip(marks, (point.get(rule) for point in curve), strict=True)
            return ["" if error is None else mark + percent(error) for mark, error in errors]

        header = [f"{p['L']:,}{'*' * (p['method'] == 'forecast')}" for p in curve]
        rows = {
            "vote": measured("vote"),
            "sampling range": ranges("sampled"),
            "* 95% range": ranges("forecast"),
            "model's vote": measured("model"),
            **{self.name(rule): measured(rule) for rule in ("best_score", "score_vote", "oracle")},
            "cost": [phrases.amount(p["cost"]) if "cost" in p else "" for p in curve],
        }
        if has_forecast := any(rows["* 95% range"]):
            header.append("no change")
            for name, row in rows.items():
                row.append(percent(self.summary["errors"]["vote"]) if name == "vote" else "")
        if len(header) > 1 or self.summary["L"] > 1:
            yield Table(["L", *header], [[name, *row] for name, row in rows.items() if any(row)])
        if has_forecast and not self.brief:
            spans = "Its range spans what their votes cannot rule out"
            yield Note(f"* A forecast for these items. {spans}.")

    def stopping(self, rules: list[Summary]) -> Blocks:
        """On the screen, the advised rule stands between its neighbours."""
        if not self.detailed:
            if not (advised := self.summary["advised"]["stopping"]):
                return
            place = [rule["rule"] for rule in rules].index(advised)
            rules = rules[max(place - 1, 0) : place + 2]
        columns: dict[str, tuple[str, Callable[[Any], str]]] = {
            "rule": ("rule", str),
            "size": ("mean votes", phrases.votes),
            "cost": ("cost", phrases.amount),
            "error": ("error", percent),
            "at_most": ("points lost, at most", lambda bound: points(max(bound, 0))),
            "disagreement": ("differs from the vote", lambda share: percent(round(share, 4))),
        }
        keys = [key for key in columns if rules[0][key] is not None]
        rows = [[columns[key][1](rule[key]) for key in keys] for rule in rules]
        yield Table([columns[key][0] for key in keys], rows)

    def verdict(self, verdict: Summary) -> Blocks:
        yield from [verdict["text"]] * self.detailed

    def tie_ranges(self, ranges: Summary) -> Blocks:
        """The observed errors, with these ranges, beside those that the theories predict."""
        summary = self.summary

        def errors(key: str) -> dict[str, str]:
            return {rule: percent(error) for rule, error in (summary[key] or {}).items()}

        columns = {
            "observed": errors("errors"),
            "tie range": {rule: span(**x) for rule, x in ranges.items() if x["low"] < x["high"]},
            "independent": errors("independent"),
            "indep. unequal": errors("independent_unequal"),
            "dependent": errors("dependent"),
            "model": errors("model"),
        }
        columns = {name: cells for name, cells in columns.items() if cells.keys() & COUNTING_RULES}
        rows = [[rule, *(x.get(rule, "") for x in columns.values())] for rule in COUNTING_RULES]
        yield Table(["rule", *columns], rows)
        givens = {"matan_bounds": "the accuracies (Matan)", "moment_bounds": "the correlation"}
        bounds = [f"{span(**summary[key])} given {givens[key]}" for key in givens if summary[key]]
        if bounds:
            yield f"Bounds on the majority: {', '.join(bounds)}."

    def diversity(self, measures: Summary) -> Blocks:
        yield dependence(measures, self.summary)
        bins = self.summary["histogram"]
        counts = [[round(step[key]) for step in bins] for key in ("items", "independent")]
        if self.brief:
            # Both histograms are on one scale. Only a bin without an item has no bar.
            tallest = max(map(max, counts))
            seen, expected = ("".join(_BARS[-(-8 * n // tallest)] for n in row) for row in counts)
            yield f"Items with 0 to 100% of votes right: {seen}  if independent: {expected}"
        else:
            rows = zip(("items", "if independent"), counts, strict=True)
            header = ["right votes", *(f"{step['share']:.0%}" for step in bins)]
            yield Table(header, [[name, *(f"{n:,}" for n in row)] for name, row in rows])

    def lost(self, items: list[Summary]) -> Blocks:
        rows = []
        for item in items:
            truth, winners = item["truth"] or "", " | ".join(item["winners"])
            labels = shown(truth, self.width), shown(winners, self.width)
            votes = "{winner_votes} to {truth_votes} of {votes}".format_map(item)
            rows.append([shown(item["item"], self.width * 2 // 3), *labels, votes])
        yield Table(["item", "truth", "winner", "votes"], rows)

    def left_out(self, reasons: Summary) -> Blocks:
        if self.detailed:
            made_up_for = self.summary["model"] and "predicted_vote"
            yield from self._missing(sorted(reasons.keys() - {"recall", made_up_for}))

    def _missing(self, keys: list[str]) -> Blocks:
        """Which of these parts are left out, and why."""
        by_reason: dict[str, list[str]] = {}
        for key in keys:
            if reason := self.summary["left_out"].get(key):
                name = _PARTS.get(key, f"the {key.replace('_', ' ')}")
                by_reason.setdefault(reason, []).append(name)
        if parts := [f"{phrases.listed(names)} ({reason})" for reason, names in by_reason.items()]:
            yield Note(f"Left out: {'; '.join(parts)}.")
