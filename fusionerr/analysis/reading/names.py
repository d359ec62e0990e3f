"""The usual names of columns, fields and arrays, and the options that name others."""

import re
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fusionerr.analysis.reading.column import is_label, is_run, spell
from fusionerr.analysis.reading.extraction import extractor
from fusionerr.analysis.reading.notes import Notes, listed, option, quoted
from fusionerr.exceptions import BadType, BadValue

# Names in tiers, the surest first. Two names of one tier in a file are ambiguous.
Tiers = tuple[frozenset[str], ...]


def key(name: object) -> str:
    """A name without its case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", str(name).casefold())


def _tiers(*lines: str) -> Tiers:
    return tuple(frozenset(map(key, line.split())) for line in lines)


SURE_TRUTH = _tiers(
    "truth gold ground_truth y_true true_label true_class true_answer gold_label gold_answer "
    "gold_standard correct_answer correct_label truth_label truths true_labels gt"
)
TRUTH = SURE_TRUTH + _tiers(
    "target targets actual expected expected_answer reference reference_answer y_test",
    "label labels class label_id class_id",
    "y true answer",
)
ITEM = _tiers(
    "item item_id",
    "task task_id question_id qid problem_id example_id instance_id image_id object_id doc_id",
    "id",
    "uid uuid unique_id sample_id row_id idx index row unnamed_0 index_level_0",
)
# These name the item in a long table, but could name a member in a wide one.
LIKELY_ITEM = ITEM + _tiers(
    "question problem example instance object image document filename file", "sample prompt text"
)
MEMBER = _tiers(
    "member member_id",
    "worker worker_id annotator annotator_id rater rater_id voter voter_id judge labeler labeller "
    "coder classifier performer",
    "model model_id model_name system user user_id expert",
)
LABEL = _tiers(
    "prediction predicted pred y_pred predicted_label predicted_answer vote",
    "answer response annotation rating judgment judgement output",
    "label class",
)
ANSWERS = _tiers(
    "answers", "votes predictions preds", "samples responses outputs completions generations"
)
PROFILES = _tiers(
    "profiles decision_profiles",
    "probabilities probs proba probas supports scores",
    "predictions preds votes outputs answers",
)
SCORES = _tiers("score reward rm_score reward_score confidence probability prob logprob")
MEASURES = SCORES + _tiers(
    "cost tokens n_tokens num_tokens length latency seconds correct is_correct"
)
REMARKS = _tiers(
    "name no number nr key path url input sentence title description note notes comment comments "
    "remark remarks date time timestamp split fold subject category topic source dataset "
    "difficulty level"
)
_MEASURED = ("scores", "costs", "correct")
_OF_VOTES = ("answers", "label", "extract", "normalize", *_MEASURED)


def among(name: object, *groups: Tiers) -> bool:
    spelling = key(name)
    return any(spelling in tier for tiers in groups for tier in tiers)


def find(names: Sequence[str], tiers: Tiers, role: str, given: str | None = None) -> str | None:
    """The name that the option `role` gives, or else the usual one, if there is one."""
    if given is not None:
        return named(names, given, role)
    keys = [key(name) for name in names]
    for tier in tiers:
        found = [name for name, spelling in zip(names, keys, strict=True) if spelling in tier]
        if len(found) > 1:
            raise BadValue(
                f"any of {listed(found)} could be the {role}; name one with {option(role)}"
            )
        if found:
            return found[0]
    return None


def named(names: Sequence[str], given: str, role: str) -> str:
    """The name that a user means, who may have typed it in another case."""
    if given in names:
        return given
    found = [name for name in names if key(name) == key(given)]
    if len(found) != 1:
        raise BadValue(f"{role} is {quoted(given)}, which is not one of {listed(names, 12)}")
    return found[0]


def kept_members(members: Sequence[str], keep: Sequence[str]) -> list[str]:
    """The members that `keep` names, or counts from 0 if no member's own name is a number."""
    if any(map(str.isdecimal, members)):
        return [named(members, name, "keep") for name in keep]
    places = {str(place): name for place, name in enumerate(members)}
    return [places.get(name) or named(members, name, "keep") for name in keep]


@dataclass(frozen=True)
class Options:
    """What the user said about the input. `truth` is a name here, never the truths themselves."""

    truth: str | None = None
    layout: str | None = None
    item: str | None = None
    member: str | None = None
    label: str | None = None
    answers: str | None = None
    ignore: tuple[str, ...] = ()
    missing: frozenset[Any] = frozenset()
    keep: tuple[str, ...] = ()
    normalize: Any = False
    extract: Any = None
    classes: Any = None
    #: Each is an array, or the name of a column, a field or an array.
    scores: Any = None
    costs: Any = None
    correct: Any = None
    #: The tool that wrote the input, and the options that it set and the user did not.
    tool: str | None = None
    guessed: frozenset[str] = frozenset()
    #: Whether the input is one of several files.
    several: bool = False

    @classmethod
    def checked(
        cls, *, ignore: Any = (), keep: Any = None, missing: Any = (), **given: Any
    ) -> "Options":
        """From the keywords of `analyze`, where a name may be a number and a list one value."""
        for role in ("item", "member", "label", "answers"):
            if given.get(role) is not None:
                given[role] = str(given[role])
        options = cls(**given)
        if options.layout not in (None, "wide", "long"):
            raise BadValue(f"layout must be 'wide', 'long' or None, got {options.layout!r}")
        if options.normalize not in (True, False, "math") and not callable(options.normalize):
            raise BadType(
                f"normalize must be True, False, 'math' or a function, got {options.normalize!r}"
            )
        if options.extract is not None:
            extractor(options.extract)
        if keep is not None and not (keep := _several(keep)):
            raise BadValue("keep must name at least one member")
        for role, value in options.measure_arrays.items():
            if not (is_run(value) or (hasattr(value, "__array__") and np.ndim(value))):
                raise BadType(
                    f"{role} must be an array with a number for each vote, or a name, "
                    f"got {quoted(value)}"
                )
        ignore, keep = (tuple(map(str, _several(names))) for names in (ignore, keep))
        missing = frozenset(map(spell, _several(missing)))
        return replace(options, ignore=ignore, keep=keep, missing=missing)

    def under(self, tool: str, settings: dict[str, Any], notes: Notes) -> "Options":
        """With a tool's settings, as far as the user's own leave room for them."""
        notes.read.append(f"written by {tool}")
        settings = {name: value for name, value in settings.items() if value is not None}
        own, usual = self.answers or self.label, settings.get("answers") or settings.get("label")
        # What goes with the tool's votes does not go with others, nor its verdicts with a truth.
        if own is not None and own != usual:
            settings = {name: settings[name] for name in settings if name not in _OF_VOTES}
        if self.truth is not None:
            settings.pop("correct", None)
        keep = settings.pop("keep", self.keep)
        missing = self.missing.union(settings.pop("missing", ()))
        unset = {name for name, value in vars(self).items() if value is None or value is False}
        new = {name: value for name, value in settings.items() if name in unset}
        return replace(self, **new, tool=tool, guessed=frozenset(new), keep=keep, missing=missing)

    def leniently(self, role: str) -> AbstractContextManager[None]:
        """Scores and costs that the user never asked for are left out where they do not fit."""
        return suppress(ValueError) if role in self.guessed - {"correct"} else nullcontext()

    @property
    def blanks(self) -> frozenset[Any]:
        return self.missing | {""}

    @property
    def takes_raw_text(self) -> bool:
        """Whether a vote may look nothing like its label."""
        return self.extract is not None or self.normalize not in (True, False)

    @property
    def needs_truth(self) -> bool:
        """Verdicts or another file can make up for a truth that is not there."""
        return not self.several and self.correct is None

    @property
    def measure_names(self) -> dict[str, str]:
        """The scores, the costs and the verdicts, as far as they were named."""
        return {role: name for role in _MEASURED if isinstance(name := getattr(self, role), str)}

    @property
    def measure_arrays(self) -> dict[str, Any]:
        """The same, as far as they were given themselves."""
        given = {role: getattr(self, role) for role in _MEASURED}
        return {role: rows for role, rows in given.items() if not isinstance(rows, str | None)}

    def is_truth(self, name: object) -> bool:
        """Whether a column or field may hold the truths, which alone may be lists."""
        return among(name, TRUTH) if self.truth is None else key(name) == key(self.truth)

    def marks_header(self, cell: str) -> bool:
        """Whether a cell is a name that a header is expected to hold."""
        given = (self.truth, self.item, self.member, self.label, *self.measure_names.values())
        return among(cell, TRUTH[:-1], ITEM, MEMBER, LABEL) or any(
            name is not None and key(cell) == key(name) for name in given
        )


def _several(value: Any) -> list[Any]:
    return [] if value is None else [value] if is_label(value) else list(value)
