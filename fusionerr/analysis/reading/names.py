"""The usual names of columns, fields and arrays, and the options that name others."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from fusionerr.analysis.reading.column import is_run, spell
from fusionerr.analysis.reading.notes import listed, option, quoted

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
    "uid uuid unique_id sample_id row_id idx index row unnamed_0",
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
    "prediction predicted pred y_pred predicted_label vote",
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
REMARKS = _tiers(
    "name no number nr key path url input sentence title description note notes comment comments "
    "remark remarks date time timestamp split fold subject category topic source dataset "
    "difficulty level"
)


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
            raise ValueError(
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
        raise ValueError(f"{role} is {quoted(given)}, which is not one of {listed(names, 12)}")
    return found[0]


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
    normalize: bool = False
    classes: Any = None
    #: Each is an array, or the name of a column, a field or an array.
    scores: Any = None
    costs: Any = None

    @classmethod
    def checked(cls, *, ignore: Any = (), missing: Any = (), **given: Any) -> "Options":
        """From the keywords of `analyze`, where a name may be a number and a list one value."""
        for role in ("item", "member", "label", "answers"):
            if given.get(role) is not None:
                given[role] = str(given[role])
        options = cls(**given)
        if options.layout not in (None, "wide", "long"):
            raise ValueError(f"layout must be 'wide', 'long' or None, got {options.layout!r}")
        if options.normalize not in (True, False):
            raise TypeError(f"normalize must be True or False, got {options.normalize!r}")
        for role, value in options.measure_arrays.items():
            if not is_run(value):
                raise TypeError(
                    f"{role} must be an array with a number for each vote, or a name, "
                    f"got {quoted(value)}"
                )
        ignored = tuple(map(str, _several(ignore)))
        return replace(options, ignore=ignored, missing=frozenset(map(spell, _several(missing))))

    @property
    def measure_names(self) -> dict[str, str]:
        """The scores and the costs, as far as they were named."""
        given = {"scores": self.scores, "costs": self.costs}
        return {role: name for role, name in given.items() if isinstance(name, str)}

    @property
    def measure_arrays(self) -> dict[str, Any]:
        """The scores and the costs, as far as they were given themselves."""
        given = {"scores": self.scores, "costs": self.costs}
        return {role: rows for role, rows in given.items() if not isinstance(rows, str | None)}

    def marks_header(self, cell: str) -> bool:
        """Whether a cell is a name that a header is expected to hold."""
        given = (self.truth, self.item, self.member, self.label, *self.measure_names.values())
        return among(cell, TRUTH[:-1], ITEM, MEMBER, LABEL) or any(
            name is not None and key(cell) == key(name) for name in given
        )


def _several(value: Any) -> list[Any]:
    if value is None:
        return []
    single = isinstance(value, str | bytes) or not isinstance(value, Iterable)
    return [value] if single else list(value)
