"""Any table, and any path into records, gives an ensemble or a refusal of our own."""

import json

import pytest
from hypothesis import example, given, strategies as st

from fusionerr.analysis.reading.source import read
from tests.texts import pieces, result_or_refusal, texts

NAMES = ["truth", "gold", "id", "item", "worker", "label", "a", "b", "a_0", "a_1", "answers"]
NAME = st.sampled_from(NAMES) | pieces(*NAMES)
CELL = st.sampled_from(["0", "1", "x"]) | pieces(
    "x", "X", "0,5", '"', '"x"', '"x\ny"', "#", "Total", "NA", "|", "---", "[1]"
)
PATH = st.lists(NAME, min_size=1, max_size=3).map(".".join)
PATH |= st.builds(str.__add__, PATH, st.sampled_from(["[*]", "[*][0]", ".*", "[?a]", "[", "[::0]"]))
ROLES = ["truth", "item", "member", "label", "answers", "correct", "keep"]
OPTIONS = st.dictionaries(st.sampled_from(ROLES), PATH, max_size=2)
SETTINGS = st.fixed_dictionaries(
    {},
    optional={
        "normalize": st.booleans(),
        "missing": st.lists(CELL, max_size=2),
        "ignore": st.lists(NAME, max_size=1),
    },
)
VALUE = st.recursive(
    CELL | st.none() | st.booleans() | st.integers() | st.floats(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAME, inner, max_size=3),
    max_leaves=5,
)
RECORD = st.builds(
    dict.__or__,
    st.fixed_dictionaries({"gold": CELL, "answers": st.lists(CELL | VALUE, max_size=3)})
    | st.just({}),
    st.dictionaries(NAME, VALUE, max_size=2),
)


@st.composite
def tables(draw):
    known = st.sampled_from([["truth", "a", "b"], ["item", "worker", "label", "truth"], []])
    header = draw(known) + draw(st.lists(NAME, max_size=2))
    row = st.lists(CELL, min_size=len(header), max_size=len(header))
    rows = draw(st.lists(st.one_of(row, row, row, st.lists(CELL, max_size=5)), max_size=5))
    gap, end = draw(st.sampled_from(",,;\t| ")), draw(st.sampled_from(["\n", "\r\n", "\r"]))
    text = end.join(map(gap.join, [header, *rows])) + draw(st.sampled_from(["", end]))
    return text.encode(draw(st.sampled_from(["utf-8"] * 5 + ["utf-16"])), "surrogatepass")


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return tmp_path_factory.mktemp("any") / "votes"


def check(source, **options):
    with result_or_refusal():
        ensemble = read(source, **options)
        assert ensemble.N == len(ensemble.truth) > 0
        assert max(ensemble.votes.max(), ensemble.truth.max()) < len(ensemble.labels)


@given(data=tables() | st.binary(max_size=30), options=st.just({}) | OPTIONS, settings=SETTINGS)
def test_any_table_is_read_or_refused(file, data, options, settings):
    file.write_bytes(data)
    check(file, **options, **settings)


@given(records=st.lists(RECORD, min_size=1, max_size=3), options=OPTIONS, settings=SETTINGS)
def test_any_path_into_any_records_is_followed_or_refused(file, records, options, settings):
    file.write_text("\n".join(map(json.dumps, records)))
    check(file, **options, **settings)
    check(records, **options, **settings)


@given(name=texts("a", "/", ".csv", ".."))
@example(name="~$votes")
@example(name="~\0")
@example(name="\ud800")
def test_any_name_of_a_file_is_opened_or_refused(name):
    check(f"{name}.csv")
    check([[0, 1]], truth=name)


@given(st.lists(st.text("abc", min_size=1, max_size=2), min_size=1, max_size=6))
def test_a_path_reaches_what_was_nested_under_it(keys):
    record = ["x", "y", "x"]
    for key in reversed(keys):
        record = {"other": ["y"], key: record}
    ensemble = read([record | {"gold": "x"}], answers=".".join(keys))
    assert (ensemble.labels, ensemble.votes.tolist()) == (("x", "y"), [0, 1, 0])


SIGNS = [
    "doc_id resps filtered_resps target filter acc arguments",
    "id epoch scores target output",
    "eval samples",
    "predicted_answer generation expected_answer symbolic_correct",
    "completions agg_scores scores answer",
    "annotations data",
    "id annotator lead_time label gold",
    "HITId WorkerId Answer.a.b Answer.a.c gold AssignmentStatus",
    "OUTPUT:a ASSIGNMENT:worker_id INPUT:a GOLDEN:a",
]


@given(data=st.data(), signs=st.sampled_from(SIGNS), truth=st.sampled_from([None, False]))
def test_anything_under_a_tools_names_is_read_or_refused(data, signs, truth):
    names = signs.split()
    fields, optional = dict.fromkeys(names[:3], VALUE), dict.fromkeys(names[3:], VALUE)
    record = st.fixed_dictionaries(fields, optional=optional)
    log = data.draw(st.lists(record | RECORD, min_size=1, max_size=2))
    check(log, truth=truth, normalize=True)
