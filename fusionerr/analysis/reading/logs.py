"""The logs of evaluation tools. Each is known by a few fields, and is a few paths into them."""

import re
from collections.abc import Callable
from contextlib import suppress
from importlib.util import find_spec
from typing import Any

from fusionerr.analysis.reading.names import Options
from fusionerr.analysis.reading.notes import Notes, counted, listed, option, quoted
from fusionerr.analysis.reading.paths import ABSENT, LISTS, follow

#: Records by their place in the source.
Log = dict[int, dict[str, Any]]
Settings = dict[str, Any]
Tool = Callable[[Log, Options, Notes], tuple[Log, Settings]]


def _harness(log: Log, options: Options, notes: Notes) -> tuple[Log, Settings]:
    # Each filter writes every document again.
    filters = list(dict.fromkeys(str(record.get("filter")) for record in log.values()))
    chosen, keep = _one_of(filters, "filter", options, notes)
    places = {
        str(record.get("doc_id")): n
        for n, record in reversed(log.items())
        if str(record.get("filter")) == chosen
    }
    log = {n: _unpacked(log[n]) for n in sorted(places.values())}
    first = next(iter(log.values()))
    raw, filtered = follow(first, "resps[0]"), follow(first, "filtered_resps[0]")
    settings = {"item": "doc_id", "truth": "target", "missing": {"[invalid]"}, "keep": keep}
    verdict = _first(first, "exact_match acc math_verify em prompt_level_strict_acc pass@1")
    if "choice" in first:
        return log, settings | {"label": "choice", "correct": verdict}
    anew = filtered is ABSENT or (options.extract is not None and raw is not ABSENT)
    if not anew and isinstance(filtered, LISTS) and (raw is ABSENT or len(filtered) > 1):
        return log, settings | {"answers": "filtered_resps[0]"}
    if anew or (isinstance(raw, LISTS) and len(raw) > 1):
        if (way := _ending(raw, first.get("target"))) and not (options.extract or options.answers):
            notes.warnings.append(
                f"the repeats are read by {way!r}; {option('extract')} sets another way"
            )
        return log, settings | {"answers": "resps[0]", "extract": way}
    return log, settings | {"label": "filtered_resps[] | [0]", "correct": verdict}


def _unpacked(record: dict[str, Any]) -> dict[str, Any]:
    """The harness writes a choice as every option's likelihood, and its target in three ways."""
    target = str(record.get("target")).strip()
    pairs = follow(record, "filtered_resps || resps[*][0]")
    with suppress(ValueError, TypeError, LookupError):
        if all(str(greedy).lower() in ("true", "false") for _, greedy in pairs):
            # Under mutual information the options come again, without the question.
            options = len(pairs) // (1 + ("acc_mutual_info" in record))
            record = record | {"choice": max(range(options), key=lambda j: float(pairs[j][0]))}
            paths = (f"arguments.gen_args_{j}.arg_1 || arguments[{j}][1]" for j in range(options))
            texts = [str(follow(record, path)).strip() for path in paths]
            if not target.isdecimal():
                record["target"] = (texts if target in texts else [*"ABCDEFGHIJ"]).index(target)
    return record


def _ending(responses: Any, target: Any) -> str | None:
    """How the answers stand in repeats that no filter has taken them out of."""
    texts = [str(text).strip() for text in responses] if isinstance(responses, LISTS) else []
    if any("\\boxed" in text for text in texts):
        return "boxed"
    if not any(" " in text for text in texts):
        return None
    if re.fullmatch(r"\(?[A-J]\)?", str(target).strip()):
        return "choice"
    return "number" if re.fullmatch(r"(?s)(.*#### )?\s*-?[\d,.]+\s*", str(target)) else None


def _inspect(log: Log, options: Options, notes: Notes) -> tuple[Log, Settings]:
    text = "output.completion || (output.choices[0].message | content[-1].text || content)"
    settings: Settings = {
        "item": "id",
        "truth": "target",
        "label": text,
        "costs": "output.usage.output_tokens",
    }
    # Epochs are written as they finish.
    log = dict(sorted(log.items(), key=lambda pair: str(pair[1].get("epoch")).zfill(9)))
    # The first logs had one scorer, without a name.
    log = {n: {"scores": r.get("score") and {"score": r["score"]}} | r for n, r in log.items()}
    scored = {n: r for n, r in log.items() if isinstance(r.get("scores"), dict) and r["scores"]}
    model = follow(next(iter((scored or log).values())), "output.model")
    settings["author"] = model if isinstance(model, str) else None
    if not scored:
        return log, settings
    if len(scored) < len(log):
        notes.dropped.append(f"{counted(len(log) - len(scored), 'sample')} that no scorer graded")
    first = next(iter(scored.values()))
    scorer, keep = _one_of(list(first["scores"]), "scorer", options, notes)
    score = f"scores.{scorer}" if scorer.isidentifier() else f'scores."{scorer}"'
    if any(follow(r, f"{score}.answer") not in (ABSENT, None) for r in scored.values()):
        settings["label"] = f"{score}.answer" if options.extract is None else text
    verdict = f"{score}.value"
    if isinstance(parts := follow(first, verdict), dict) and parts:
        verdict += f'."{next(iter(parts))}"'
    return scored, settings | {"correct": verdict, "keep": keep}


def _nemo(log: Log, options: Options, notes: Notes) -> tuple[Log, Settings]:
    first = next(iter(log.values()))
    extracted = "predicted_answer" in first
    return log, {
        "item": _first(first, "id unique_id uuid problem question"),
        "label": "predicted_answer" if extracted else "generation",
        "extract": None if extracted else "boxed",
        "truth": _first(first, "expected_answer"),
        "correct": _first(first, "symbolic_correct is_correct judgement"),
        "scores": _first(first, "reward_model_score"),
        "costs": _first(first, "num_generated_tokens"),
    }


def _search_and_learn(log: Log, options: Options, notes: Notes) -> tuple[Log, Settings]:
    first = next(iter(log.values()))
    boxed = any("boxed" in str(record.get("completions")) for record in log.values())
    return log, {
        "answers": "completions",
        "extract": "boxed" if boxed else None,
        "normalize": "math" if find_spec("math_verify") else None,
        "scores": _first(first, "agg_scores") or "scores[*][-1]",
        "costs": _first(first, "completion_tokens"),
    }


def _one_of(names: list[str], noun: str, options: Options, notes: Notes) -> tuple[str, Any]:
    """The filter or scorer that the options name, or else the first; and the rest of `keep`."""
    asked = (*options.keep, *options.measure_names.get("correct", "").split("."))
    chosen = next((name for name in names if name in asked), names[0])
    if others := [name for name in names if name != chosen]:
        notes.read.append(f"{noun} {quoted(chosen)}")
        notes.dropped.append(f"the other {noun}s: {listed(others)}; {option('keep')} chooses one")
    return chosen, tuple(name for name in options.keep if name != chosen)


def _first(record: dict[str, Any], names: str) -> str | None:
    return next((name for name in names.split() if name in record), None)


#: A tool's name, and the sets of fields of which any one tells it.
_TOOLS: dict[str, tuple[Tool, str]] = {
    "lm-evaluation-harness": (_harness, "doc_id resps, doc_id filtered_resps"),
    "Inspect": (_inspect, "id epoch scores, id epoch target output"),
    "NeMo-Skills": (
        _nemo,
        "predicted_answer symbolic_correct, predicted_answer generation,"
        "generation expected_answer, predicted_answer expected_answer problem,"
        "predicted_answer expected_answer is_correct, predicted_answer expected_answer judgement",
    ),
    "search-and-learn": (_search_and_learn, "completions agg_scores, completions scores pred"),
}


def log_tool(names: Any) -> tuple[str, Tool] | None:
    """The tool that writes records with these fields."""
    for name, (tool, signs) in _TOOLS.items():
        if any({*fields.split()} <= {*names} for fields in signs.split(",")):
            return name, tool
    return None


def is_whole_log(value: Any) -> bool:
    """Whether this is Inspect's one object, in which the samples are a field."""
    if not isinstance(value, dict):
        return False
    if not isinstance(value.get("eval"), dict):
        first = follow(value, "samples[0]")
        return isinstance(first, dict) and {"id", "epoch", "scores"} <= {*first}
    return {"version", "status"} <= {*value} or follow(value, "samples[0].epoch") is not ABSENT
