"""The evaluation tools and labelling platforms whose files are known by their fields.

Each is a declaration. Where a log holds the tool's own metric, that judges the votes, or the log
is refused.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from fusionerr.analysis.reading.notes import Notes
from fusionerr.analysis.reading.options import MEASURED, Options
from fusionerr.analysis.reading.plan import Context, Plan
from fusionerr.analysis.reading.table import Table
from fusionerr.analysis.reading.tools import exports, logs


class Tool(NamedTuple):
    """How a tool's file is known, and the role of its fields."""

    name: str
    #: Lists of patterns. The file is the tool's if it has a field for each pattern of some list.
    signs: tuple[str, ...]
    #: Chooses rows, and derives the columns that the tool does not write as such.
    prepare: Callable[[logs.Log], None]
    #: For each role, the fields or paths that may serve, of which the first that is there does.
    #: For a labelling platform, a pattern for the names of the columns that may serve.
    fields: dict[str, str]
    #: A further test, where plain files may have the same signs.
    fits: Callable[[Table], bool] = bool


_HARNESS_METRICS = (
    "acc acc_norm exact_match math_verify em prompt_level_strict_acc pass@1 pass_at_1"
)
_STUDIO_COLUMNS = "id|annotator|annotation_id|created_at|updated_at|lead_time|agreement"
_TOOLS = (
    Tool(
        "lm-evaluation-harness",
        ("doc_id (filtered_)?resps",),
        logs.harness,
        {
            "item": "doc_id",
            "truth": "target",
            "correct": _HARNESS_METRICS,
            "contents": "doc_hash doc",
        },
        lambda table: not table.is_text,
    ),
    Tool(
        "Inspect",
        ("id epoch scores", "id epoch target output", "version status eval", "samples"),
        logs.inspect,
        {"item": "id", "truth": "target"},
        logs.is_inspect,
    ),
    Tool(
        "NeMo-Skills",
        (
            "predicted_answer symbolic_correct|generation",
            "generation expected_answer",
            "predicted_answer expected_answer problem|is_correct|judgement",
        ),
        logs.nemo_skills,
        {
            "item": "id unique_id uuid problem question",
            "label": "predicted_answer generation",
            "truth": "expected_answer",
            "correct": "symbolic_correct is_correct judgement",
            "scores": "reward_model_score",
            "costs": "num_generated_tokens",
            "contents": "problem question",
        },
    ),
    Tool(
        "search-and-learn",
        ("completions agg_scores", "completions scores pred"),
        logs.search_and_learn,
        {
            "answers": "completions",
            "scores": "agg_scores scores[*][-1]",
            "costs": "completion_tokens",
        },
        lambda table: "completions" in table.cells and table.is_nested("completions"),
    ),
    Tool(
        "Toloka",
        ("OUTPUT:.+ ASSIGNMENT:(worker|user)_id",),
        exports.export,
        {
            "item": "INPUT:.+|ASSIGNMENT:task_id",
            "member": "ASSIGNMENT:(worker|user)_id",
            "label": "OUTPUT:.+",
            "truth": "GOLDEN:.+",
            "status": "ASSIGNMENT:status",
        },
    ),
    Tool(
        "Mechanical Turk",
        ("HIT_Id Worker_Id",),
        exports.export,
        {
            "item": "HIT_Id",
            "member": "Worker_Id",
            "label": r"Answer\..+",
            "status": "Assignment_Status",
        },
    ),
    Tool(
        "Label Studio",
        ("annotations data",),
        exports.full_export,
        {"item": "id", "member": "annotator", "label": r"result\..+", "truth": r"ground_truth\..+"},
        exports.is_full_export,
    ),
    Tool(
        "Label Studio",
        ("id annotator annotation_id|lead_time",),
        exports.export,
        {"item": "id", "member": "annotator", "label": f"(?!({_STUDIO_COLUMNS})$).+"},
        exports.is_short_export,
    ),
)


def known_tool(table: Table, options: Options) -> Tool | None:
    """The tool that wrote a table, unless the options say that it is laid out otherwise."""
    if table.noun in ("array", "") or options.layout == "wide":
        return None
    for tool in _TOOLS:
        signs = (sign.split() for sign in tool.signs)
        has_signs = any(all(exports.like(each, table.names) for each in sign) for sign in signs)
        has_lists = tool.prepare in (logs.harness, logs.search_and_learn)
        if has_signs and (has_lists or "answers" not in options.roles) and tool.fits(table):
            return tool
    return None


def apply_tool(
    tool: Tool, table: Table, plan: Plan, context: Context, notes: Notes
) -> tuple[Table, Plan]:
    """The table as the tool means it, and the roles in it. The user's options come first."""
    notes.read.append(f"written by {tool.name}")
    log = logs.Log(table, tool.fields, plan.options, context, notes, plan.roles, plan.keep)
    tool.prepare(log)
    unwanted = {*plan.options.arrays} | (set() if log.seeks_truth else {"truth", "correct"})
    # What goes with the tool's votes does not go with others, nor its verdicts with another truth.
    own = log.named.get("answers") or log.named.get("label")
    if own is not None and own != (log.roles.get("answers") or log.roles.get("label")):
        unwanted |= {"answers", "label", *MEASURED}
    elif log.options.extract is None:
        log.options = replace(log.options, extract=log.extract)
    unwanted |= {"correct"} if "truth" in log.named else set()
    roles = {role: name for role, name in log.roles.items() if role not in unwanted} | log.named
    plan = replace(plan, options=log.options, roles=roles, keep=log.keep)
    return log.table, replace(plan, tool=tool.name, author=log.author)
