"""The usual names of columns, fields and arrays."""

import re
from collections.abc import Iterable, Sequence
from itertools import count

from fusionerr.analysis.reading.notes import listed, option, quoted
from fusionerr.exceptions import BadValue

# Names in tiers, the surest first. Two names of one tier in a file are ambiguous.
Tiers = tuple[frozenset[str], ...]


def key(name: object) -> str:
    """A name without its case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", str(name).casefold())


def _tiers(*lines: str) -> Tiers:
    return tuple(frozenset(map(key, line.split())) for line in lines)


TRUTH = _tiers(
    "truth gold ground_truth y_true true_label true_class true_answer gold_label gold_answer "
    "gold_standard correct_answer correct_label truth_label truths true_labels gt",
    "target targets actual expected expected_answer reference reference_answer y_test",
    "label labels class label_id class_id",
    "y true answer",
)
ITEM = _tiers(
    "item item_id",
    "task task_id question_id qid problem_id example_id instance_id image_id object_id doc_id",
    "id ids",
    "uid uuid unique_id sample_id row_id idx index row unnamed_0",
)
# These name the item in a long table, but could name a member in a wide one.
LIKELY_ITEM = ITEM + _tiers(
    "question problem example instance object image document filename file",
    "sample prompt text",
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
SCORES = _tiers("score reward rm_score reward_score", "confidence probability prob logprob")
# These describe an item or a run, and are no members even where their cells look like labels.
BOOKKEEPING = _tiers(
    "cost tokens n_tokens num_tokens length latency seconds correct is_correct",
    "fold kfold split seed difficulty level epoch step iteration batch run trial repeat round "
    "group cluster partition subset dataset weight random_state temperature version date time "
    "timestamp year month day is_test is_train is_val no nr number count",
    "cv shard site center centre hospital rep replicate block stratum session wave holdout "
    "attempt gender sex age train flag flagged",
)
# These are members only if their cells are labels.
REMARKS = _tiers(
    "name key path url input sentence title description note notes comment comments remark "
    "remarks subject category topic source"
)
# The arrays of an .npz file.
OUTPUTS = _tiers(
    "profiles decision_profiles",
    "probabilities probs proba probas supports scores",
    "predictions preds votes outputs answers",
)
ITEM_NAMES = ITEM + _tiers("items")
MEMBER_NAMES = _tiers("members member_names models")
CLASS_NAMES = _tiers("classes class_names")
# Fractions under such a name are no supports, where other columns hold labels.
CONFIDENCE = re.compile(r"(?i)conf|prob|score|agree|weight|time|sec|entropy|margin")
# A column with such a name is a member even if it only guesses.
MODEL = re.compile(
    r"(?i)dummy|random|guess|chance|coin|baseline|majority|constant|always|weak|nois[ey]|spammer"
    r"|model|pred|clf|classifier|member|vote|judge|rater|annotator|worker|expert"
    r"|tree|stump|forest|boost|bayes|logi[st]|linear|gpt|llama"
    r"|(?<![a-z])(sv[mc]|[kcr]?nn|g?nb|[lq]da|lr|rf|dt|mlp|xgb|net)(?![a-z])"
)
# Labels that may stand for no vote.
PLACEHOLDER = re.compile(
    r"(?i)#?n/?a|nan|null|none|<na>|\\N|\.|-+|\?+|#(div/0|value|ref|num|name)[!?]"
    r"|abstain(ed)?|skip(ped)?|missing|no[ _]?(vote|answer)|\[?invalid\]?"
)


def among(name: object, *groups: Tiers) -> bool:
    spelling = key(name)
    return any(spelling in tier for tiers in groups for tier in tiers)


def any_among(names: Iterable[object], *groups: Tiers) -> bool:
    return any(among(name, *groups) for name in names)


def has_other_use(name: str) -> bool:
    """Whether a name is like that of an id or of bookkeeping: "batch_id", "cvFold", "is_hard"."""
    last = re.search(r"(?:(?<=[\W_])[A-Za-z]+|(?<=[a-z])[A-Z][A-Za-z]*)$", name)
    is_flag_or_count = re.match(r"(?i)(is|has|n|num)_[a-z]", name)
    return bool(is_flag_or_count or (last and among(last[0], ITEM, BOOKKEEPING[:2])))


def stem(name: str) -> str:
    """What rater1 and rater2 have in common, or model_a and model_b, or a and b."""
    return re.sub(r"\d+|(?<![A-Za-z])[A-Za-z]$|(?<=[a-z])[A-Z]$", "", name)


def numbered(names: Sequence[str]) -> list[str]:
    """The names, with a number after each repeat, as in "tree (2)", that makes it a new one."""
    taken, numbers = {*names}, {name: count(1) for name in names}

    def distinct(name: str) -> str:
        tries = (f"{name} ({n})" if n > 1 else name for n in numbers[name])
        return next(each for each in tries if each == name or each not in taken)

    return [*map(distinct, names)]


def usual(names: Sequence[str], tiers: Tiers, role: str) -> str | None:
    """The name that is most usual for the role, if any is."""
    keys = [key(name) for name in names]
    for tier in tiers:
        found = [name for name, spelling in zip(names, keys, strict=True) if spelling in tier]
        if len(found) > 1:
            raise BadValue(f"any of {listed(found)} could be the {role}; use {option(role)}")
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
    is_numbered = any(map(str.isdecimal, members))
    places = {} if is_numbered else {str(place): name for place, name in enumerate(members)}
    return [places.get(name) or named(members, name, "keep") for name in keep]
