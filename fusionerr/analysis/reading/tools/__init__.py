"""The evaluation tools and labelling platforms whose files are known by their fields.

Each declares the roles of its fields. Where a log holds the tool's own metric, that judges the
votes, or the log is refused.
"""

from collections.abc import Callable
from typing import NamedTuple

from fusionerr.analysis.reading.plan import MEASURED, Plan
from fusionerr.analysis.reading.table import Table
from fusionerr.analysis.reading.tools import exports, logs


class Tool(NamedTuple):
    """How a tool's file is known, and how it is read."""

    name: str
    #: Lists of patterns, parted by commas. A file needs a field for each pattern of some list.
    signs: str
    #: Gives the plan its roles, chooses rows, and derives what the tool does not write as a column.
    prepare: Callable[[Table, Plan], Table]
    #: A further test, where plain files may have the same signs.
    fits: Callable[[Table], bool] = bool


def _has_lists(table: Table) -> bool:
    """The test of a tool that writes lists, which is still known where `answers` names one."""
    return table.has_paths


_INSPECT = "id epoch scores, id epoch target output, version status eval, samples"
_NEMO = (
    "predicted_answer symbolic_correct|generation, generation expected_answer, "
    "predicted_answer expected_answer problem|is_correct|judgement"
)
_SAL = "completions agg_scores, completions scores pred"
_STUDIO = "id annotator annotation_id|lead_time"
_TOOLS = (
    Tool("lm-evaluation-harness", "doc_id (filtered_)?resps", logs.harness, _has_lists),
    Tool("Inspect", _INSPECT, logs.inspect, logs.is_inspect),
    Tool("NeMo-Skills", _NEMO, logs.nemo_skills),
    Tool("search-and-learn", _SAL, logs.sal, _has_lists),
    Tool("Toloka", "OUTPUT:.+ ASSIGNMENT:(worker|user)_id", exports.toloka),
    Tool("Mechanical Turk", "HIT_Id Worker_Id", exports.mechanical_turk),
    Tool("Label Studio", "annotations data", exports.full_studio, exports.is_full_studio),
    Tool("Label Studio", _STUDIO, exports.short_studio, exports.is_short_studio),
)


def known_tool(table: Table, plan: Plan) -> Tool | None:
    """The tool that wrote a table, unless the options say that it is laid out otherwise."""
    # New items need not have the field of the truth.
    names = [*table.names, plan.pilot and plan.pilot.roles.get("truth")]
    for tool in () if table.is_arrays or plan.stated_layout == "wide" else _TOOLS:
        signs = (sign.split() for sign in tool.signs.split(","))
        has_signs = any(all(exports.like(each, names) for each in sign) for sign in signs)
        is_overruled = "answers" in plan.named and tool.fits is not _has_lists
        if has_signs and not is_overruled and tool.fits(table):
            return tool
    return None


def apply_tool(tool: Tool, table: Table, plan: Plan) -> Table:
    """The table as the tool means it, with its roles in the plan. The user's options come first."""
    plan.notes.read.append(f"written by {tool.name}")
    plan.tool, extract = tool.name, plan.extract
    table = tool.prepare(table, plan)
    unwanted = {*plan.arrays} | (set() if plan.seeks_truth else {"truth", "correct"})
    # What goes with the tool's votes does not go with others, nor its verdicts with another truth.
    own = plan.named.get("answers") or plan.named.get("label")
    if own is not None and own != (plan.roles.get("answers") or plan.roles.get("label")):
        unwanted |= {"answers", "label", *MEASURED}
        plan.extract = extract
    unwanted |= {"correct"} if "truth" in plan.named else set()
    plan.roles = {role: name for role, name in plan.roles.items() if role not in unwanted}
    return table
