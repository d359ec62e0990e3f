"""What the logs of evaluation tools need beyond the declaration of their fields."""

import re
from collections import Counter
from dataclasses import dataclass, field, replace
from importlib.util import find_spec
from typing import Any

import numpy as np

from fusionerr.analysis.reading.column import ABSENT, LISTS, Column, is_label
from fusionerr.analysis.reading.matching.numbers import floats
from fusionerr.analysis.reading.measures import credit
from fusionerr.analysis.reading.notes import Notes, counted, listed, option, quoted
from fusionerr.analysis.reading.options import Options
from fusionerr.analysis.reading.paths import follow
from fusionerr.analysis.reading.plan import Context
from fusionerr.analysis.reading.table import Table
from fusionerr.exceptions import BadValue


@dataclass
class Log:
    """A tool's table while it is being prepared, and what the tool says about it."""

    table: Table
    fields: dict[str, str]
    options: Options
    context: Context
    notes: Notes
    #: The roles that the user named, and the members to keep.
    named: dict[str, str]
    keep: tuple[str, ...]
    roles: dict[str, str] = field(default_factory=dict)
    extract: str | None = None
    author: str | None = None

    @property
    def seeks_truth(self) -> bool:
        """Whether the table's own truths and verdicts are wanted."""
        is_graded = "correct" in self.options.roles or "correct" in self.options.arrays
        return self.context.is_judged and not self.context.truths and not is_graded

    def take_declared(self) -> None:
        """Give each role the first of its declared fields that the table has."""
        for role, paths in self.fields.items():
            found = (p for p in paths.split() if p in self.table.cells or "[" in p)
            found = (p for p in found if role != "item" or self.table.column(p).used)
            if path := next(filter(self.table.has, found), None):
                self.roles[role] = path

    def derive(self, role: str, name: str, cells: Any) -> None:
        self.table, self.roles[role] = self.table.assign({name: cells}), name

    def choose(self, names: list[str], noun: str) -> str:
        """The filter or scorer that the options name, or else the first."""
        asked = (*self.keep, *self.named.get("correct", "").split("."))
        chosen = next((name for name in names if name in asked), names[0])
        if others := [name for name in names if name != chosen]:
            self.notes.read.append(f"{noun} {quoted(chosen)}")
            self.notes.dropped.append(
                f"the other {noun}s: {listed(others)}; {option('keep')} chooses one"
            )
        self.keep = tuple(name for name in self.keep if name != chosen)
        return chosen


def harness(log: Log) -> None:
    """A vote is the likeliest choice, the filtered response, or each of the repeats."""
    # Each filter writes every document again.
    filters = [str(record.get("filter")) for record in log.table.records]
    chosen = log.choose([*dict.fromkeys(filters)], "filter")
    rows: dict[str, int] = {}
    for row, record in enumerate(log.table.records):
        earlier = rows.setdefault(str(record.get("doc_id")), row) if filters[row] == chosen else row
        if any(log.table.records[earlier].get(n) != record.get(n) for n in ("doc", "doc_hash")):
            raise BadValue(
                f"{log.table.place(row)} has another document under the id of "
                f"{log.table.place(earlier)}; give the log of each task as a file of its own"
            )
    log.table = log.table.take([*rows.values()])
    log.take_declared()
    log.options = replace(log.options, missing=log.options.missing | {"[invalid]"})
    first = log.table.records[0]
    raw, filtered = follow(first, "resps[0]"), follow(first, "filtered_resps[0]")
    if _likelihoods(first):
        return _choices(log)
    anew = filtered is ABSENT or (log.options.extract is not None and raw is not ABSENT)
    if not anew and isinstance(filtered, LISTS) and (raw is ABSENT or len(filtered) > 1):
        log.roles["answers"] = "filtered_resps[0]"
    elif anew or (isinstance(raw, LISTS) and len(raw) > 1):
        log.roles["answers"], log.extract = "resps[0]", _extraction(raw, first.get("target"))
        if log.extract and log.options.extract is None and "answers" not in log.named:
            log.notes.warnings.append(
                f"the repeats are read by {log.extract!r}; {option('extract')} sets another way"
            )
    else:
        log.roles["label"] = "filtered_resps[] | [0]"
    # The metric of repeats is that of one answer drawn from them, and judges none of the votes.
    if "answers" in log.roles:
        log.roles.pop("correct", None)
    elif (
        first.get("metrics")
        and "correct" not in log.roles
        and "truth" not in log.named
        and log.seeks_truth
    ):
        raise BadValue(
            f"the metrics {quoted(first['metrics'])} are not known to judge one answer; name one "
            f"that does with {option('correct')}, or compare with the target by {option('truth')}"
        )
    return None


def _likelihoods(record: dict[str, Any]) -> list[float]:
    """Those of the options, each of which is written with whether it is the greedy one."""
    pairs = follow(record, "filtered_resps || resps[*][0]")
    if not isinstance(pairs, list) or not all(
        isinstance(p, list) and len(p) == 2 and str(p[1]).lower() in ("true", "false")
        for p in pairs
    ):
        return []
    numbers = floats([str(pair[0]) for pair in pairs])
    # Under mutual information the options come again, without the question.
    options = len(pairs) // (1 + ("acc_mutual_info" in record))
    return [] if np.isnan(numbers).any() else numbers[:options].tolist()


def _choices(log: Log) -> None:
    """The harness writes a choice as every option's likelihood, and its target in three ways."""
    metric = "acc_norm" if log.named.get("correct") == "acc_norm" else log.roles.get("correct")
    if metric == "acc" and log.seeks_truth and (credit(log.table.column("acc")) % 1 > 0).any():
        raise BadValue(
            "'acc' is a share of probability here, as in TruthfulQA's MC2, and no verdict"
        )
    choices, targets = [], []
    others = [name for name in log.table.names if re.fullmatch("acc_.+|exact_match", name)]
    if metric not in ("acc", "acc_norm") and others and "label" not in log.named:
        raise BadValue(f"choices are read under 'acc' or 'acc_norm', and not {quoted(others[0])}")
    for row, record in enumerate(log.table.records):
        if len(scores := _likelihoods(record)) < 2 and "label" not in log.named:
            raise BadValue(
                f"{log.table.place(row)} has no options to choose from, as in a task of the type "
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
    log.derive("label", "choice", choices)
    log.derive("truth", "target", targets)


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
        is_nested = "id" in table.cells and any(map(table.is_nested, table.names))
        return is_nested and not isinstance(table.records[0].get("scores"), LISTS)
    first = {name: table.values(name)[0] for name in table.cells.keys() & {"eval", "samples"}}
    is_log = isinstance(first.get("eval"), dict) and "version" in table.cells
    return len(table) == 1 and (is_log or follow(first, "samples[0].epoch") is not ABSENT)


def inspect(log: Log) -> None:
    """A vote is an epoch's answer, under one scorer. Samples that it did not grade are left out."""
    header = {} if "epoch" in log.table.cells else log.table.records[0]
    if header:
        samples = header.get("samples")
        if not (samples and isinstance(samples, list) and all(type(s) is dict for s in samples)):
            raise BadValue("this log of Inspect has no samples; run it with log_samples on")
        log.table = Table.of_records(enumerate(samples, 1), "sample")
    # Epochs are written as they finish.
    log.table = log.table.take(
        np.argsort([str(e).zfill(9) for e in log.table.values("epoch")], kind="stable")
    )
    log.take_declared()
    # The first logs had one scorer, without a name.
    graded = [r.get("scores") or {"score": r.get("score")} for r in log.table.records]
    graded = [
        {n: s for n, s in g.items() if type(s) is dict} if type(g) is dict else {} for g in graded
    ]
    scores: list[Any] = []
    if scorers := [*dict.fromkeys(name for each in graded for name in each)]:
        scorer = log.choose(scorers, "scorer")
        scores = [each.get(scorer, {}) for each in graded]
        values = [score.get("value") for score in scores]
        values = [
            v.get("correct", [*v.values(), None][0]) if type(v) is dict else v for v in values
        ]
        log.derive("correct", f"scores.{scorer}.value", values)
        rows = np.flatnonzero(~log.table.column(log.roles["correct"]).among({""}))
        if len(rows) < len(values):
            log.notes.dropped.append(
                f"{counted(len(values) - len(rows), 'sample')} that no scorer graded"
            )
        log.table = log.table.take(rows)
        scores = [scores[row] for row in rows]
        _check_accuracy(log, header, scorer)
    if log.options.extract is None and any(score.get("answer") is not None for score in scores):
        log.derive("label", f"scores.{scorer}.answer", [score.get("answer") for score in scores])
    else:
        text = "output.completion || (output.choices[0].message | content[-1].text || content)"
        log.derive("label", "output.completion", log.table.values(text))
    model = follow(header, "eval.model")
    if any(costs := [_output_tokens(record, model) for record in log.table.records]):
        log.derive("costs", "model_usage", costs)
    # A list of messages has ids that differ from run to run.
    if "input" in log.table.cells and not log.table.is_nested("input"):
        log.roles["contents"] = "input"
    log.author = next((m for m in log.table.values("output.model") if isinstance(m, str)), None)


def _output_tokens(sample: dict[str, Any], model: Any) -> Any:
    """Those of all the turns of the model that is evaluated, or else of its last."""
    usage = sample.get("model_usage")
    usage = usage if isinstance(usage, dict) else {}
    name = next((n for n in (model, follow(sample, "output.model")) if str(n) in usage), None)
    turns = usage[str(name)] if name else next(iter(usage.values())) if len(usage) == 1 else None
    tokens = follow(turns or follow(sample, "output.usage"), "output_tokens")
    return None if tokens is ABSENT else tokens


def _check_accuracy(log: Log, header: dict[str, Any], scorer: str) -> None:
    """The log's own accuracy is the mean over samples of the mean over their epochs."""
    results = follow(header, "results.scores[?reducer == null || reducer == 'mean']")
    stated = [
        follow(result, "metrics.accuracy.value")
        for result in (results if isinstance(results, list) else ())
        if follow(result, "name") == scorer
    ]
    reducers = follow(header, "eval.config.epochs_reducer")
    found = credit(log.table.column(log.roles["correct"]))
    if not (stated and len(found) and log.seeks_truth) or reducers not in (ABSENT, None, ["mean"]):
        return
    ids = log.table.column("id").sorted()
    accuracy = float(np.mean(np.bincount(ids.codes, found) / ids.counts))
    own = floats([str(stated[0])])[0]
    if min(abs(accuracy - own), abs(found.mean() - own)) > 1e-3:
        raise BadValue(
            f"the log states an accuracy of {own:.4g} under {quoted(scorer)}, but its samples give "
            f"{accuracy:.4g}; to read them anyway, name their verdicts with {option('correct')}"
        )


def nemo_skills(log: Log) -> None:
    """A judge's verdict follows the last "Judgement:", or is a box, points or SimpleQA's letter."""
    log.take_declared()
    log.extract = "boxed" if log.roles.get("label") == "generation" else None
    if "judgement" in log.table.cells:
        texts = log.table.column("judgement").map(
            lambda text: re.sub(r"(?s)\A([ABC])[.:].*", r"\1", str(text))
        )
        if {*texts.used} <= {*"ABC"} and "label" in log.roles:
            # C is "not attempted".
            answers = log.table.column(log.roles["label"]).where(~texts.among({"C"}))
            log.table = log.table.assign({log.roles["label"]: answers})
        log.table = log.table.assign({"judgement": texts.map(_judgement)})
    # The files of one run are matched line by line, so a problem that comes twice is two items,
    # unless a lone file repeats most, as when the seeds' files have been put end to end.
    ids = log.table.column(log.roles["item"]) if "item" in log.roles else Column.blank(0)
    if len(ids) > len(ids.used) and (log.context.several or len(ids.used) > len(ids) / 2):
        seen: Counter[str] = Counter()
        numbered = []
        for text in ids.tolist():
            seen[text] += 1
            numbered.append(f"{text} ({seen[text]})" if seen[text] > 1 else text)
        log.derive("item", log.roles["item"], numbered)


def _judgement(text: str) -> bool:
    pattern = r"Judge?ment\**\s*:\W*(\w+)"
    said = re.findall(pattern, text) or re.findall(pattern, text, re.IGNORECASE)
    said = said or re.findall(r"\\boxed\W*(\w+)", text) or [text]
    is_proved = bool(re.search(r"<points>\s*[67] out of 7", text))
    return is_proved or said[-1].lower() in ("yes", "a", "true", "1", "correct")


def search_and_learn(log: Log) -> None:
    """The tool grades as mathematics, and passes over a unit that only one side has."""
    log.take_declared()
    if log.options.normalize == "auto" and find_spec("math_verify"):
        log.options = replace(log.options, normalize="math")
    is_boxed = any("boxed" in str(texts) for texts in log.table.values("completions"))
    log.extract = "boxed" if is_boxed else None
