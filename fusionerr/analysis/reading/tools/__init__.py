"""The evaluation tools and labelling platforms whose files are known by their fields.

Each is a declaration. Where a log holds the tool's own metric, that judges the votes, or the log
is refused.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

from fusionerr.analysis.reading.names import ITEM, among
from fusionerr.analysis.reading.notes import Notes
from fusionerr.analysis.reading.options import MEASURED, Options
from fusionerr.analysis.reading.table import Table
from fusionerr.analysis.reading.tools import exports, logs
from fusionerr.analysis.reading.tools.logs import Log
from fusionerr.analysis.reading.truths import Truths


class Tool(NamedTuple):
    """How a tool's file is known, and the role of its fields."""

    name: str
    #: Lists of patterns. The file is the tool's if it has a field for each pattern of some list.
    signs: tuple[str, ...]
    #: For each role, the fields or paths that may serve, of which the first that is there does.
    #: For a labelling platform, a pattern for the names of the columns that may serve.
    fields: dict[str, str]
    #: Chooses rows, and derives the columns that the tool does not write as such.
    prepare: Callable[[Log], None]


_STUDIO_COLUMNS = "id|annotator|annotation_id|created_at|updated_at|lead_time|agreement"
_TOOLS = (
    Tool(
        "lm-evaluation-harness",
        ("doc_id (filtered_)?resps",),
        {
            "item": "doc_id",
            "truth": "target",
            "correct": "acc acc_norm exact_match math_verify em prompt_level_strict_acc pass@1",
            "contents": "doc_hash",
        },
        logs.harness,
    ),
    Tool(
        "Inspect",
        (
            "id epoch scores",
            "id epoch target output",
            "eval samples",
            "version status eval",
            "samples",
        ),
        {"item": "id", "truth": "target"},
        logs.inspect,
    ),
    Tool(
        "NeMo-Skills",
        (
            "predicted_answer symbolic_correct|generation",
            "generation expected_answer",
            "predicted_answer expected_answer problem|is_correct|judgement",
        ),
        {
            "item": "id unique_id uuid problem question",
            "label": "predicted_answer generation",
            "truth": "expected_answer",
            "correct": "symbolic_correct is_correct judgement",
            "scores": "reward_model_score",
            "costs": "num_generated_tokens",
        },
        logs.nemo_skills,
    ),
    Tool(
        "search-and-learn",
        ("completions agg_scores", "completions scores pred"),
        {
            "answers": "completions",
            "scores": "agg_scores scores[*][-1]",
            "costs": "completion_tokens",
        },
        logs.search_and_learn,
    ),
    Tool(
        "Toloka",
        ("OUTPUT:.+ ASSIGNMENT:(worker|user)_id",),
        {
            "item": "INPUT:.+|ASSIGNMENT:task_id",
            "member": "ASSIGNMENT:(worker|user)_id",
            "label": "OUTPUT:.+",
            "truth": "GOLDEN:.+",
            "status": "ASSIGNMENT:status",
        },
        exports.export,
    ),
    Tool(
        "Mechanical Turk",
        ("HIT_Id Worker_Id",),
        {
            "item": "HIT_Id",
            "member": "Worker_Id",
            "label": r"Answer\..+",
            "status": "Assignment_Status",
        },
        exports.export,
    ),
    Tool(
        "Label Studio",
        ("annotations data",),
        {"item": "id", "member": "annotator", "label": r"result\..+", "truth": r"ground_truth\..+"},
        exports.full_export,
    ),
    Tool(
        "Label Studio",
        ("id annotator annotation_id|lead_time",),
        {"item": "id", "member": "annotator", "label": f"(?!({_STUDIO_COLUMNS})$).+"},
        exports.export,
    ),
)


def known_tool(table: Table, options: Options) -> Tool | None:
    """The tool that wrote a table, unless the options say that it is laid out otherwise."""
    if table.noun in ("array", "") or options.layout == "wide":
        return None
    for tool in _TOOLS:
        patterns = (sign.split() for sign in tool.signs)
        has_signs = any(all(exports.like(each, table.names) for each in sign) for sign in patterns)
        if has_signs and _fits(tool, table, options):
            return tool
    return None


def _fits(tool: Tool, table: Table, options: Options) -> bool:
    """Plain files may share a few names with a tool's."""
    first = {name: table.values(name)[0] for name in table.names if table.is_nested(name)}
    if tool.prepare is logs.inspect:
        return logs.is_inspect(first, table.names, options)
    if tool.prepare is exports.full_export:
        entries = first.get("annotations")
        is_task = isinstance(entries, list) and isinstance(first.get("data"), dict)
        return is_task and all(isinstance(e, dict) and "result" in e for e in entries or ())
    if tool.prepare is exports.export:
        # Any long table may number its rows "id" and its annotations too, and name its items apart.
        is_plain = tool is _TOOLS[-1] and not exports.like("lead_time", table.names)
        is_plain = is_plain and any(among(name, ITEM[:2]) for name in table.names)
        return "answers" not in options.roles and not is_plain
    if tool.prepare is logs.nemo_skills:
        return not (table.is_text and options.layout)
    return bool(first)


def apply_tool(
    tool: Tool, table: Table, options: Options, truths: Truths | None, is_judged: bool, notes: Notes
) -> tuple[Table, dict[str, Any]]:
    """The table as the tool means it, and the fields of the plan. The user's options come first."""
    notes.read.append(f"written by {tool.name}")
    seeks_truth = (
        is_judged and truths is None and "correct" not in {*options.roles, *options.arrays}
    )
    log = Log(
        table, tool.fields, options, truths, seeks_truth, notes, dict(options.roles), options.keep
    )
    tool.prepare(log)
    own = log.named.get("answers") or log.named.get("label")
    # What goes with the tool's votes does not go with others, nor its verdicts with another truth.
    if own is not None and own != (log.roles.get("answers") or log.roles.get("label")):
        log.roles = {r: n for r, n in log.roles.items() if r not in ("answers", "label", *MEASURED)}
        log.extract = None
    unwanted = {*options.arrays} | ({"correct"} if "truth" in log.named else set())
    unwanted |= set() if seeks_truth else {"truth", "correct"}
    roles = {role: name for role, name in log.roles.items() if role not in unwanted} | log.named
    extract = log.extract if options.extract is None else options.extract
    options = replace(options, extract=extract, missing=options.missing | log.missing)
    return log.table, {"roles": roles, "options": options, "keep": log.keep, "author": log.author}
