"""A rule applied to held-out items to learn its confidence, and then to new items."""

import json
import math
import warnings
from contextlib import suppress
from dataclasses import dataclass
from decimal import ROUND_UP, Context
from typing import Any

import numpy as np

from fusionerr.analysis.answers import Answers
from fusionerr.analysis.comparison import candidates
from fusionerr.analysis.comparison.candidates import ON_LABELS, ON_PROFILES, Fitted, Plurality
from fusionerr.analysis.comparison.table import Comparison
from fusionerr.analysis.ensemble import DoesNotApply, Ensemble
from fusionerr.analysis.fits.consensus import sample
from fusionerr.analysis.interval import Interval
from fusionerr.analysis.prediction import matching
from fusionerr.analysis.prediction.confidence import Calibration, Evidence, Thresholds, fewest_items
from fusionerr.analysis.reading.notes import counted
from fusionerr.analysis.text.phrases import percent
from fusionerr.extras import require
from fusionerr.rules.coding import ABSTAIN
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
    """Apply what `matching.named_rule` gives, as it is learned on the comparison's items."""
    new = matching.recoded(new, comparison.ensemble)
    pilot = matching.with_shared_outputs(comparison.ensemble, new)
    try:
        matching.check_outputs(rule, pilot, new)
        candidate = matching.candidate_for(rule, comparison)
    except DoesNotApply as reason:
        raise DoesNotApply(f"the rule {rule} does not apply: {reason}") from None
    stop = isinstance(rule, StoppingRule) and matching.stopping(rule, pilot)
    calibration, threshold, unsure = None, 0.0, 0.0 if pilot.is_judged else np.nan
    if pilot.is_judged:
        view = matching.like_new(pilot, new, stop or None)
        calibration, thresholds, fewest = _held_out(rule, comparison, pilot, view)
        threshold = 0.0 if max_error is None else _threshold(thresholds, max_error)

    fitted = matching.fitted_for(rule, candidate, pilot, new)
    evidence = Evidence(pilot, comparison.everything)
    label, confidence = np.full(new.N, ABSTAIN), np.full(new.N, unsure)
    for rows, items in new.blocks():
        answers = Answers(stop(items) if stop else items)
        item, first = _first_places(rule, fitted, answers, evidence)
        level = np.bincount(item)
        level = level[level > 0]
        drawn = level.cumsum() - level + rng.integers(level)
        label[rows][item[drawn]] = first[drawn]
        if calibration:
            leads = evidence.leads(answers, label[rows], getattr(fitted, "members", None), fewest)
            confidence[rows] = calibration(leads) * (label[rows] != ABSTAIN)
    if max_error is not None:
        threshold = _checked(threshold, confidence[label != ABSTAIN], max_error)
    label[confidence < threshold] = ABSTAIN

    # The items without any vote go back in their places.
    places = np.array([*new.unvoted], int) - np.arange(len(new.unvoted))
    ids = np.insert(new.items, places, [*new.unvoted.values()])
    ids = _typed(ids.tolist(), "item" in new.numeric) if ids.dtype == object else ids
    spellings = _typed([*new.labels, *new.spellings], "label" in new.numeric)
    answer = np.append(spellings, np.array(None))[np.insert(_spelled(new, label), places, ABSTAIN)]
    return Predictions(ids, answer, np.insert(confidence, places, unsure), str(rule), threshold)


def _held_out(
    rule: Any, comparison: Comparison, pilot: Ensemble, view: matching.View = lambda items: items
) -> tuple[Calibration, Thresholds, float]:
    """What the answers on held-out items teach. Each answer in a tie has its share of the item.

    The last result is the fewest votes that are usual on those items.
    """
    fewest = float(np.quantile(view(sample(pilot)).sizes, 0.1))
    candidate, fold, parts, items = matching.candidate_for(rule, comparison), comparison.fold, [], 0
    for each in np.flatnonzero(np.bincount(fold)):
        test, train = view(pilot.part(fold == each)), fold != each
        fitted = matching.fitted_for(rule, candidate, pilot, test, train)
        evidence = Evidence(pilot, train)
        item, label = _first_places(rule, fitted, Answers(test), evidence)
        if len(item):
            answers = Answers(test.part(item))
            place, is_voted = answers.find(label)
            worth = np.where(is_voted, answers.worth[place], label == test.truth[item])
            leads = evidence.leads(answers, label, getattr(fitted, "members", None), fewest)
            parts.append((leads, worth, 1 / np.bincount(item)[item]))
        if (items := items + test.N) >= _ENOUGH:
            break
    if not parts:
        raise DoesNotApply("the rule answers none of the labelled items")
    leads, worth, weight = map(np.concatenate, zip(*parts, strict=True))
    calibration = Calibration(leads, worth, weight)
    return calibration, Thresholds(calibration(leads), worth, weight, items), fewest


def coverage(comparison: Comparison, rule: str, train: bool | None) -> list[dict[str, float]]:
    """The error among the surest answers, at about each 5% of them, with its 95% interval."""
    comparison.check_wanted(train or None)
    found = _held_out(matching.named_rule(rule), comparison, comparison.ensemble)[1]
    columns = (column[4::5].tolist() for column in (found.confidence, found.answered, found.wrong))
    return [
        {"share": answered / found.items, "confidence": round(confidence, 6)}
        | Interval.of_share(wrong / answered, answered)._asdict()
        for confidence, answered, wrong in dict.fromkeys(zip(*columns, strict=True))
    ]


def _first_places(
    rule: Any, fitted: Fitted, answers: Answers, evidence: Evidence
) -> tuple[np.ndarray, np.ndarray]:
    """Each pair of an item and a label that comes first on it, in the order of the items.

    The weighted vote answers where the rule has no known voter to go by, and where it puts first a
    label that the rule could not learn. An item without votes has no pair.
    """
    items, pilot = answers.ensemble, evidence.known
    found = answers.plurality() if fitted == Plurality() else fitted(items)
    at = np.flatnonzero(found.first & (found.label != ABSTAIN))
    item, label = np.searchsorted(found.starts, at, "right") - 1, found.label[at]
    is_silent = answers.count[answers.starts] == items.sizes
    if items.profiles is not None:
        is_silent[is_silent] = ~np.ptp(items.profiles[is_silent], axis=2).any(axis=1)
    item, label = item[~is_silent[item]], label[~is_silent[item]]

    is_open = (np.bincount(item, minlength=items.N) == 0) & (not candidates.reads_votes(rule))
    if rule == "best_member":
        is_open |= ~np.logical_or.reduceat(items.casters < len(pilot.members), items.starts[:-1])
    is_trained = rule in (*ON_LABELS, *ON_PROFILES)
    is_foreseen = not is_trained or len(evidence.classes) == len(items.labels)
    if is_foreseen and not is_open.any():
        return item, label
    weights = evidence.weighed(answers)
    backup = (weights == answers.most(weights)[answers.item]) & (weights > 0)
    if not is_foreseen:
        is_open[answers.item[backup & evidence.is_unforeseen(answers)]] = True
    kept, backup = ~is_open[item], backup & is_open[answers.item]
    order = np.argsort(item := np.append(item[kept], answers.item[backup]), kind="stable")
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


def _checked(threshold: float, confidence: np.ndarray, max_error: float) -> float:
    """The threshold, unless the new answers above it are clearly less sure than the bound allows.

    A threshold lets some doubtful answers through because the labelled items have few of them.
    """
    given = confidence[confidence >= threshold]
    allowed = max_error * len(given)
    if (1 - given).sum() <= allowed + 2 * math.sqrt(allowed) + 1:
        return threshold
    warnings.warn(
        "no answers are given, since the new items are more doubtful than the labelled ones: "
        f"about {percent(1 - given.mean())} of the answers would be wrong; label some such items",
        stacklevel=4,
    )
    return math.inf


def _spelled(items: Ensemble, label: np.ndarray) -> np.ndarray:
    """Each item's answer, as a place in the labels followed by the spellings.

    It is written as the item's votes write it, in the label's usual spelling if one of them has it.
    """
    if items.spelled is None or {*items.spellings} <= {*items.labels, ""}:
        return label
    codes = {text: code for code, text in enumerate(items.labels)}
    as_label = np.array([codes.get(text, ABSTAIN) for text in items.spellings], items.votes.dtype)
    wanted = label.astype(items.votes.dtype).repeat(items.sizes)
    is_usual = np.logical_or.reduceat(as_label[items.spelled] == wanted, items.starts[:-1])
    others = np.flatnonzero((items.votes == wanted) & ~(is_usual | (label < 0)).repeat(items.sizes))
    label[items.owners[others]] = len(codes) + items.spelled[others].astype(int)
    return label


def _typed(texts: list[Any], is_numeric: bool) -> np.ndarray:
    """The numbers or booleans that the reader spelled so, if that changes no spelling at all."""
    if is_numeric:
        with suppress(ValueError):
            values = json.loads(f"[{','.join(str(text).lower() or 'null' for text in texts)}]")
            spelled = ["" if value is None else str(value).lower() for value in values]
            texts = values if spelled == [str(text).lower() for text in texts] else texts
    return np.fromiter(texts, object, len(texts))
