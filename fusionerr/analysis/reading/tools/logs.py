"""The logs of evaluation tools: the roles of their fields, and the columns to derive from them."""

import re
from importlib.util import find_spec
from typing import Any

import numpy as np

from fusionerr.analysis.reading.cells import ABSENT, LISTS, is_label
from fusionerr.analysis.reading.matching.numbers import credit, floats
from fusionerr.analysis.reading.names import numbered
from fusionerr.analysis.reading.notes import counted, listed, option, quoted
from fusionerr.analysis.reading.paths import follow
from fusionerr.analysis.reading.plan import Plan
from fusionerr.analysis.reading.table import Table
from fusionerr.exceptions import BadValue

_METRICS = "acc acc_norm exact_match math_verify em prompt_level_strict_acc pass@1 pass_at_1"


def _declare(table: Table, plan: Plan, **fields: str) -> None:
    """Give each role the first of its fields or paths that the table has."""
    for role, paths in fields.items():
        found = (path for path in paths.split() if path in table.cells or "[" in path)
        found = (path for path in found if role != "item" or table.column(path).used)
        if path := next(filter(table.has, found), None):
            plan.roles[role] = path


def derive(table: Table, plan: Plan, role: str, name: str, cells: Any) -> Table:
    """The table with a further column, which has this role."""
    plan.roles[role] = name
    return table.assign({name: cells})


def _choose(names: list[str], noun: str, plan: Plan) -> str:
    """The filter or scorer that the options name, or else the first."""
    asked = (*plan.keep, *plan.named.get("correct", "").split("."))
    chosen = next((name for name in names if name in asked), names[0])
    if others := listed([name for name in names if name != chosen]):
        plan.notes.read.append(f"{noun} {quoted(chosen)}")
        plan.notes.dropped.append(f"the other {noun}s: {others}; {option('keep')} chooses one")
    plan.kept = [name for name in plan.keep if name != chosen]
    return chosen


def harness(table: Table, plan: Plan) -> Table:
    """A vote is the likeliest choice, the filtered response, or each of the repeats."""
    # Each filter writes every document again.
    filters = [str(record.get("filter")) for record in table.records]
    chosen = _choose([*dict.fromkeys(filters)], "filter", plan)
    rows: dict[str, int] = {}
    for row, record in enumerate(table.records):
        earlier = rows.setdefault(str(record.get("doc_id")), row) if filters[row] == chosen else row
        if any(table.records[earlier].get(n) != record.get(n) for n in ("doc", "doc_hash")):
            raise BadValue(
                f"{table.place(row)} has another document under the id of "
                f"{table.place(earlier)}; give the log of each task as a file of its own"
            )
    table, roles = table.take([*rows.values()]), plan.roles
    _declare(table, plan, item="doc_id", truth="target", correct=_METRICS, contents="doc_hash doc")
    plan.missing |= {"[invalid]"}
    if _likelihoods(first := table.records[0]):
        return _choices(table, plan)
    raw, filtered = follow(first, "resps[0]"), follow(first, "filtered_resps[0]")
    anew = filtered is ABSENT or (plan.extract is not None and raw is not ABSENT)
    if not anew and isinstance(filtered, LISTS) and (raw is ABSENT or len(filtered) > 1):
        roles["answers"] = "filtered_resps[0]"
    elif anew or (isinstance(raw, LISTS) and len(raw) > 1):
        roles["answers"], how = "resps[0]", _extraction(raw, first.get("target"))
        if how and plan.extract is None and "answers" not in plan.named:
            way = f"{option('extract')} sets another way"
            plan.notes.warnings.append(f"the repeats are read by {how!r}; {way}")
        plan.extract = plan.extract or how
    else:
        roles["label"] = "filtered_resps[] | [0]"
    is_unjudged = plan.seeks_truth and "correct" not in roles and "truth" not in plan.named
    # The metric of repeats is that of one answer drawn from them, and judges none of the votes.
    if "answers" in roles:
        roles.pop("correct", None)
    elif is_unjudged and first.get("metrics"):
        raise BadValue(
            f"the metrics {quoted(first['metrics'])} are not known to judge one answer; name one "
            f"that does with {option('correct')}, or compare with the target by {option('truth')}"
        )
    return table


def _likelihoods(record: dict[str, Any]) -> list[float]:
    """Those of the options, each of which is written with whether it is the greedy one."""
    pairs = follow(record, "filtered_resps || resps[*][0]")
    are_pairs = isinstance(pairs, list) and all(isinstance(p, list) and len(p) == 2 for p in pairs)
    if not are_pairs or not all(str(pair[1]).lower() in ("true", "false") for pair in pairs):
        return []
    numbers = floats([str(pair[0]) for pair in pairs])
    # Under mutual information the options come again, without the question.
    options = len(pairs) // (1 + ("acc_mutual_info" in record))
    return [] if np.isnan(numbers).any() else numbers[:options].tolist()


def _choices(table: Table, plan: Plan) -> Table:
    """The harness writes a choice as every option's likelihood, and its target in three ways."""
    metric = "acc_norm" if plan.named.get("correct") == "acc_norm" else plan.roles.get("correct")
    if metric == "acc" and plan.seeks_truth and (credit(table.column("acc").used) % 1 > 0).any():
        raise BadValue("'acc' is no verdict but a share of probability, as in TruthfulQA's MC2")
    choices, targets = [], []
    others = [name for name in table.names if re.fullmatch("acc_.+|exact_match", name)]
    if metric not in ("acc", "acc_norm") and others and "label" not in plan.named:
        raise BadValue(f"choices are read under 'acc' or 'acc_norm', and not {quoted(others[0])}")
    for row, record in enumerate(table.records):
        if len(scores := _likelihoods(record)) < 2 and "label" not in plan.named:
            raise BadValue(
                f"{table.place(row)} has no options to choose from, as in a task of the type "
                "'loglikelihood', whose log does not say what the model would have answered"
            )
        paths = (f"arguments.gen_args_{j}.arg_1 || arguments[{j}][1]" for j in range(len(scores)))
        texts = [str(follow(record, path)).removeprefix(" ") for path in paths]
        if metric == "acc_norm":
            scores = [score / max(len(text), 1) for score, text in zip(scores, texts, strict=True)]
        choices.append(scores.index(max(scores)) if scores else None)
        target, names = record.get("target"), [text.strip() for text in texts]
        if is_label(target) and not (text := str(target).strip()).isdecimal():
            names = names if text in names else [*"ABCDEFGHIJ"]
            target = names.index(text) if text in names else target
        targets.append(target)
    plan.roles |= {"label": "choice", "truth": "target"}
    return table.assign({"choice": choices, "target": targets})


def _extraction(responses: Any, target: Any) -> str | None:
    """How the answers stand in repeats that no filter has taken them out of."""
    texts = [str(text).strip() for text in responses] if isinstance(responses, LISTS) else []
    if any("\\boxed" in text for text in texts):
        return "boxed"
    if not any(" " in text for text in texts):
        return None
    if re.fullmatch(r"\(?[A-J]\)?", str(target).strip()):
        return "choice"
    return "number" if re.fullmatch(r"(?s)(.*#### )?\s*-?[\d,.]+\s*", str(target)) else None


def is_inspect(table: Table) -> bool:
    """Whether the first record is a sample of Inspect, or the whole log that holds them."""
    if "epoch" in table.cells:
        # Inspect's scores go by scorer. A list of them goes with a list of answers.
        is_nested = "id" in table.cells and table.has_paths
        return is_nested and not isinstance(table.records[0].get("scores"), LISTS)
    first = {name: table.values(name)[0] for name in table.cells.keys() & {"eval", "samples"}}
    is_log = isinstance(first.get("eval"), dict) and "version" in table.cells
    return len(table) == 1 and (is_log or follow(first, "samples[0].epoch") is not ABSENT)


def inspect(table: Table, plan: Plan) -> Table:
    """A vote is an epoch's answer, under one scorer. Samples that it did not grade are left out."""
    if header := {} if "epoch" in table.cells else table.records[0]:
        samples = header.get("samples")
        if not (samples and isinstance(samples, list) and all(type(s) is dict for s in samples)):
            raise BadValue("this log of Inspect has no samples; run it with log_samples on")
        table = Table.of_records(enumerate(samples, 1), "sample")
    # Epochs are written as they finish.
    table = table.take(np.argsort([str(e).zfill(9) for e in table.values("epoch")], kind="stable"))
    _declare(table, plan, item="id", truth="target")
    graded, answers = [*map(_scores, table.records)], []
    if scorers := [*dict.fromkeys(name for each in graded for name in each)]:
        scorer = _choose(scorers, "scorer", plan)
        values = [each.get(scorer, {}).get("value") for each in graded]
        values = [
            v.get("correct", [*v.values(), None][0]) if type(v) is dict else v for v in values
        ]
        table = derive(table, plan, "correct", f"scores.{scorer}.value", values)
        rows = np.flatnonzero(~table.column(plan.roles["correct"]).among({""}))
        if lost := len(values) - len(rows):
            plan.notes.dropped.append(f"{counted(lost, 'sample')} that no scorer graded")
        table, answers = table.take(rows), [graded[row][scorer].get("answer") for row in rows]
        _check_accuracy(table, plan, header, scorer)
    if plan.extract is None and any(answer is not None for answer in answers):
        table = derive(table, plan, "label", f"scores.{scorer}.answer", answers)
    else:
        text = "output.completion || (output.choices[0].message | content[-1].text || content)"
        table = derive(table, plan, "label", "output.completion", table.values(text))
    # A list of messages has ids that differ from run to run.
    if "input" in table.cells and not table.is_nested("input"):
        plan.roles["contents"] = "input"
    plan.author = next((m for m in table.values("output.model") if isinstance(m, str)), None)
    costs = [_output_tokens(record, follow(header, "eval.model")) for record in table.records]
    return derive(table, plan, "costs", "model_usage", costs) if any(costs) else table


def _scores(sample: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """Those of each scorer. The first logs had one scorer, without a name."""
    scores = sample.get("scores") or {"score": sample.get("score")}
    return {n: s for n, s in scores.items() if type(s) is dict} if type(scores) is dict else {}


def _output_tokens(sample: dict[str, Any], model: Any) -> Any:
    """Those of all the turns of the model that is evaluated, or else of its last."""
    usage = sample.get("model_usage")
    usage = usage if isinstance(usage, dict) else {}
    name = next((n for n in (model, follow(sample, "output.model")) if str(n) in usage), None)
    turns = usage[str(name)] if name else next(iter(usage.values())) if len(usage) == 1 else None
    tokens = follow(turns or follow(sample, "output.usage"), "output_tokens")
    return None if tokens is ABSENT else tokens


def _check_accuracy(table: Table, plan: Plan, header: dict[str, Any], scorer: str) -> None:
    """The log's own accuracy is the mean over samples of the mean over their epochs."""
    results = follow(header, "results.scores[?reducer == null || reducer == 'mean']")
    results = results if isinstance(results, list) else []
    stated = [follow(r, "metrics.accuracy.value") for r in results if follow(r, "name") == scorer]
    reducers = follow(header, "eval.config.epochs_reducer")
    found = credit(table.column(plan.roles["correct"]).tolist())
    if not (stated and len(found) and plan.seeks_truth) or reducers not in (ABSENT, None, ["mean"]):
        return
    ids = table.column("id").sorted()
    accuracy = float(np.mean(np.bincount(ids.codes, found) / ids.counts))
    own = floats([str(stated[0])])[0]
    if min(abs(accuracy - own), abs(found.mean() - own)) > 1e-3:
        raise BadValue(
            f"the log states an accuracy of {own:.4g} under {quoted(scorer)}, but its samples give "
            f"{accuracy:.4g}; to read them anyway, name their verdicts with {option('correct')}"
        )


def nemo_skills(table: Table, plan: Plan) -> Table:
    """A judge's verdict follows the last "Judgement:", or is a box, points or SimpleQA's letter."""
    _declare(table, plan, item="id unique_id uuid problem question", contents="problem question")
    _declare(table, plan, label="predicted_answer generation", truth="expected_answer")
    _declare(table, plan, correct="symbolic_correct is_correct judgement")
    _declare(table, plan, scores="reward_model_score", costs="num_generated_tokens")
    label, item = plan.roles.get("label"), plan.roles.get("item")
    plan.extract = plan.extract or ("boxed" if label == "generation" else None)
    if "judgement" in table.cells:
        texts = table.column("judgement").map(lambda t: re.sub(r"(?s)\A([ABC])[.:].*", r"\1", t))
        if label and {*texts.used} <= {*"ABC"}:  # C is "not attempted".
            table = table.assign({label: table.column(label).where(~texts.among({"C"}))})
        table = table.assign({"judgement": texts.map(_judgement)})
    # The files of one run are matched line by line, so a problem that comes twice is two items,
    # unless a lone file repeats most, as when the seeds' files have been put end to end.
    distinct = len(table.column(item).used) if item else 0
    if item and distinct < len(table) and (plan.several or distinct > len(table) / 2):
        table = table.assign({item: numbered(table.column(item).tolist())})
    return table


def _judgement(text: str) -> str:
    pattern = r"Judge?ment\**\s*:\W*(\w+)"
    said = re.findall(pattern, text) or re.findall(pattern, text, re.IGNORECASE)
    said = said or re.findall(r"\\boxed\W*(\w+)", text) or [text]
    is_proved = bool(re.search(r"<points>\s*[67] out of 7", text))
    return str(is_proved or said[-1].lower() in ("yes", "a", "true", "1", "correct"))


def sal(table: Table, plan: Plan) -> Table:
    """search-and-learn grades as mathematics, and passes over a unit that only one side has."""
    _declare(table, plan, answers="completions", scores="agg_scores scores[*][-1]")
    _declare(table, plan, costs="completion_tokens")
    if plan.normalize == "auto" and find_spec("math_verify"):
        plan.normalize = "math"
    if plan.extract is None and any("boxed" in str(each) for each in table.values("completions")):
        plan.extract = "boxed"
    return table
