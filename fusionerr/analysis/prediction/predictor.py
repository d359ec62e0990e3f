"""A rule applied to held-out items to learn its confidence, and then to new items."""

import json
import math
import warnings
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import ROUND_UP, Context
from typing import Any

import numpy as np

from fusionerr.analysis.comparison.candidates import ON_LABELS, Fitted, Plurality, reads_votes
from fusionerr.analysis.comparison.table import Comparison
from fusionerr.analysis.ensemble import DoesNotApply, Ensemble
from fusionerr.analysis.interval import Interval
from fusionerr.analysis.prediction import fitting, matching
from fusionerr.analysis.prediction.calibration import Calibration, Thresholds, fewest_items
from fusionerr.analysis.prediction.evidence import Evidence, Scored
from fusionerr.analysis.reading.notes import counted
from fusionerr.analysis.text.phrases import percent
from fusionerr.extras import require
from fusionerr.rules.coding import ABSTAIN, code_type
from fusionerr.rules.stopping import StoppingRule

#: No further fold is held out once so many items have been.
_ENOUGH = 100_000


@dataclass(frozen=True, eq=False)
class Predictions:
    """Arrays of each `item`, its `answer` or None, and the `confidence` that the answer is right.

    `rule` names what gave the answers, and `threshold` is the confidence that `max_error` asks for.
    """

    item: np.ndarray
    answer: np.ndarray
    confidence: np.ndarray
    rule: str
    threshold: float = 0.0

    def __len__(self) -> int:
        return len(self.item)

    def to_frame(self) -> Any:
        """The three arrays as the columns of a pandas DataFrame."""
        pd = require("pandas", "to_frame")
        answer = pd.Series(self.answer, dtype=object)
        return pd.DataFrame({"item": self.item, "answer": answer, "confidence": self.confidence})


def predict(
    comparison: Comparison, new: Ensemble, rule: Any, max_error: float | None, rng: Any
) -> Predictions:
    """Apply what `fitting.named_rule` gives, as it is learned on the comparison's items."""
    new = matching.recoded(new, comparison.ensemble)
    lacking: dict[str, Any] = {n: None for n in ("scores", "profiles") if getattr(new, n) is None}
    pilot = replace(comparison.ensemble, **lacking)
    try:
        fitting.check_outputs(rule, pilot, new)
        candidate = fitting.candidate_for(rule, comparison)
    except DoesNotApply as reason:
        raise DoesNotApply(f"the rule {rule} does not apply: {reason}") from None
    stop = isinstance(rule, StoppingRule) and matching.stopping(rule, pilot)
    calibration, threshold, unsure = None, 0.0, 0.0 if pilot.is_judged else np.nan
    if pilot.is_judged:
        view = stop or matching.like_new(pilot, new)
        calibration, thresholds = _held_out(rule, comparison, pilot, view)
        threshold = 0.0 if max_error is None else _threshold(thresholds, max_error)

    fitted = fitting.fitted_for(rule, candidate, pilot, new)
    evidence, speller = Evidence(pilot, np.ones(pilot.N, bool)), _Speller(new)
    answer, confidence = np.full(new.N, None), np.full(new.N, unsure)
    for rows, items in new.blocks():
        scored = Scored(stop(items) if stop else items, evidence)
        item, label = _first_places(rule, fitted, scored)
        starts = np.flatnonzero(np.diff(item, prepend=-1))
        drawn = starts + rng.integers(np.diff(starts, append=len(item)))
        item, label = item[drawn], label[drawn]
        answer[rows][item] = speller(items, item, label)
        if calibration:
            confidence[rows][item] = calibration(scored.leads(fitted, item, label))
    answer[confidence < threshold] = None

    places = np.array([*new.unvoted], int) - np.arange(len(new.unvoted))
    ids = np.insert(new.items, places, [*new.unvoted.values()])
    ids = _typed(ids.tolist(), "item" in new.numeric) if ids.dtype == object else ids
    confidence = np.insert(confidence, places, unsure)
    answer = np.insert(answer, places, np.array(None))
    return Predictions(ids, answer, confidence, str(rule), threshold)


def _held_out(
    rule: Any, comparison: Comparison, pilot: Ensemble, view: matching.View | None = None
) -> tuple[Calibration, Thresholds]:
    """What the answers on held-out items teach. Each answer in a tie has its share of the item."""
    candidate, fold, parts, items = fitting.candidate_for(rule, comparison), comparison.fold, [], 0
    for each in np.flatnonzero(np.bincount(fold)):
        test, train = pilot.part(fold == each), fold != each
        scored = Scored(view(test) if view else test, Evidence(pilot, train))
        item, label = _first_places(rule, fitted := candidate(train), scored)
        place, is_voted = scored.answers.find(item, label)
        worth = np.where(is_voted, scored.answers.worth[place], label == test.truth[item])
        parts.append((scored.leads(fitted, item, label), worth, 1 / np.bincount(item)[item]))
        if (items := items + test.N) >= _ENOUGH:
            break
    leads, worth, weight = map(np.concatenate, zip(*parts, strict=True))
    if not len(leads):
        raise DoesNotApply("the rule answers none of the labelled items")
    calibration = Calibration.fit(leads, worth, weight)
    return calibration, Thresholds.of(calibration(leads), worth, weight, items)


def coverage(comparison: Comparison, rule: str) -> list[dict[str, float]]:
    """The error among the surest answers, at about each 5% of them, with its 95% interval."""
    *columns, items = _held_out(fitting.named_rule(rule), comparison, comparison.ensemble)[1]
    rows = dict.fromkeys(zip(*(column[4::5].tolist() for column in columns), strict=True))
    return [
        {"share": answered / items, "confidence": round(confidence, 6)}
        | Interval.of_share(wrong / answered, answered)._asdict()
        for confidence, answered, wrong in rows
    ]


def _first_places(rule: Any, fitted: Fitted, scored: Scored) -> tuple[np.ndarray, np.ndarray]:
    """Each pair of an item and a label that comes first on it, in the order of the items.

    The weighted vote answers where the rule has no known voter to go by, and where it puts first a
    label that the rule cannot give. An item without votes has no pair.
    """
    items, answers = scored.items, scored.answers
    found = answers.plurality() if fitted == Plurality() else fitted(items)
    at = np.flatnonzero(found.first & (found.label != ABSTAIN))
    item, label = np.searchsorted(found.starts, at, "right") - 1, found.label[at]
    backup = scored.weighted_vote()
    is_replaced = (np.bincount(item, minlength=items.N) == 0) & (not reads_votes(rule))
    if rule in ON_LABELS:
        is_replaced[answers.item[backup & (answers.label >= scored.evidence.classes)]] = True
    if rule == "best_member":
        is_known = items.casters < len(scored.evidence.weights) - 1
        is_replaced |= ~np.logical_or.reduceat(is_known, items.starts[:-1])
    is_silent = answers.count[answers.starts] == items.sizes
    if items.profiles is not None:
        is_silent[is_silent] = ~np.ptp(items.profiles[is_silent], axis=2).any(axis=1)
    kept, backup = ~(is_replaced | is_silent)[item], backup & is_replaced[answers.item]
    item = np.append(item[kept], answers.item[backup])
    order = np.argsort(item, kind="stable")
    return item[order], np.append(label[kept], answers.label[backup])[order]


def _threshold(thresholds: Thresholds, max_error: float) -> float:
    if (threshold := thresholds.certified(max_error)) is not None:
        return threshold
    if copies := thresholds.copies_needed(max_error):
        needed = Context(prec=2, rounding=ROUND_UP).create_decimal(copies * thresholds.items)
        way = f"it would take about {math.ceil(needed):,} such items"
    else:
        least = percent((thresholds.wrong / thresholds.answered)[9:].min())
        way = (
            f"even the surest answers are wrong on {least}, and it takes at least "
            f"{math.ceil(fewest_items(max_error)):,} labelled items with none wrong"
        )
    warnings.warn(
        f"no answers are given, since no threshold can be certified for an error of "
        f"{100 * max_error:g}% on {counted(thresholds.items, 'labelled item')}; {way}",
        stacklevel=4,
    )
    return math.inf


class _Speller:
    """Writes an answer as its item's votes do, in the label's usual spelling if one has that."""

    def __init__(self, new: Ensemble) -> None:
        texts = {text: code for code, text in enumerate(dict.fromkeys(new.spellings + new.labels))}
        self._usual = np.array([texts[label] for label in new.labels], code_type(len(texts)))
        self._codes = np.array([texts[text] for text in new.spellings], self._usual.dtype)
        self._are_merged = not {*new.spellings} <= {*new.labels, ""}
        self._values = _typed([*texts], "label" in new.numeric)

    def __call__(self, items: Ensemble, item: np.ndarray, label: np.ndarray) -> np.ndarray:
        if not self._are_merged or items.spelled is None:
            return self._values[self._usual[label]]
        chosen, said = np.zeros((2, items.N), self._usual.dtype)
        chosen[item], said[item] = label, self._usual[label]
        spelled = self._codes.take(items.spelled)
        is_usual = np.logical_or.reduceat(spelled == said.repeat(items.sizes), items.starts[:-1])
        others = (items.votes == chosen.repeat(items.sizes)) & ~is_usual.repeat(items.sizes)
        said[items.owners[others]] = spelled[others]
        return self._values[said[item]]


def _typed(texts: list[Any], is_numeric: bool) -> np.ndarray:
    """The numbers or booleans that the reader spelled so, if that changes no spelling at all."""
    if is_numeric:
        with suppress(ValueError):
            values = json.loads(f"[{','.join(str(text).lower() or 'null' for text in texts)}]")
            spelled = ["" if value is None else str(value).lower() for value in values]
            texts = values if spelled == [str(text).lower() for text in texts] else texts
    return np.fromiter(texts, object, len(texts))
