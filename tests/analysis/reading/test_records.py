import json

import pytest

from fusionerr.analysis.reading.source import read

RECORDS = [
    {"id": 0, "gold": "7", "answers": ["7", 7, "", None]},
    {"id": 1, "gold": 0.5, "answers": ["None", "0.5"]},
    {"id": 2, "gold": None, "answers": ["7"]},
    {"id": 3, "gold": "7", "answers": []},
]
ITEMS = [("7", ["7", "7", None, None]), ("0.5", ["None", "0.5"])]
LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)

SAVED = {
    "lines": LINES,
    "list": json.dumps(RECORDS, indent=2),
    "indented": "\n".join(json.dumps(record, indent=2) for record in RECORDS),
    "windows": LINES.replace("\n", "\r\n\r\n").encode("utf-16"),
    "case": LINES.replace("gold", "Gold").replace("answers", "Answers"),
    "nan": LINES.replace("null", "NaN"),
}


@pytest.mark.parametrize("contents", SAVED.values(), ids=SAVED)
def test_samples_are_read_however_the_json_is_laid_out(contents, save, decoded):
    ensemble = read(save(contents, "samples.txt"))
    assert decoded(ensemble) == ITEMS
    assert not ensemble.named
    assert ensemble.voters.tolist() == [0, 1, 2, 3, 0, 1]
    assert ensemble.notes.dropped == ["1 item without votes: '3'", "1 item without a truth: '2'"]


def test_records_in_memory_are_read_as_the_file_is(decoded):
    assert decoded(read(RECORDS)) == ITEMS


def test_a_number_in_json_keeps_its_spelling(save):
    line = '{"gold": 0.50, "answers": ["0.50", 12345678901234567890123]}'
    assert set(read(save(line)).labels) == {"0.50", "12345678901234567890123"}


def test_options_name_other_fields_and_paths(save, decoded):
    line = '{"q": "a", "key": {"v": 1}, "run": {"out": [{"final": 1}, {"final": 2}]}}'
    ensemble = read(save(line), "key.v", answers="run.out", label="final", item="q")
    assert decoded(ensemble) == [("1", ["1", "2"])]
    assert ensemble.items.tolist() == ["a"]


def test_answers_by_name_are_named_members(save, decoded):
    lines = '{"gold": 1, "answers": {"b": 1, "a": 2}}\n{"gold": 2, "answers": {"a": 2, "b": 2}}'
    ensemble = read(save(lines))
    assert decoded(ensemble) == [("1", ["2", "1"]), ("2", ["2", "2"])]
    assert (ensemble.named, ensemble.members) == (True, ("a", "b"))


def test_flat_records_are_a_table_and_may_hold_the_truths(save, decoded):
    votes = '{"item": 1, "worker": "a", "label": "x"}\n{"item": 1, "worker": "b"}'
    truth = save('{"item": 1, "truth": "x"}', "truth.jsonl")
    assert decoded(read(save(votes), truth)) == [("x", ["x", None])]


def test_half_a_surrogate_pair_can_still_be_printed(save):
    assert read(save('{"gold": "\\ud83d", "answers": ["\\ud83d"]}')).labels == ("\\ud83d",)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"gold": 1, "answers": [1, [1]]}', "line 2 has nested answers: answer 2"),
        ('{"gold": 1, "answers": [{"a": 1}]}', "line 2 has nested answers.*--label"),
        ('{"gold": [1, [2]], "answers": [1]}', "line 2 has nested values in 'gold'"),
        ('{"gold": 1, "answers": "12"}', "line 2 has '12' where a list"),
        ('{"gold": 1, "replies": [1]}', "line 2 has no field 'answers'.*--answers"),
        ('{"gold": 1, "answers": [1, "', "line 2 is cut off"),
        ('{"gold": 1, "gold": 2, "answers": [1]}', "line 2 has the field 'gold' twice"),
        ('{"id": 0, "gold": 2, "answers": [1]}', r"conflicting truths.*line 1.*line 2"),
        ("[1, 2]", "line 2 is not an object"),
    ],
)
def test_a_broken_line_is_named(line, message, save):
    with pytest.raises(ValueError, match=message):
        read(save('{"id": 0, "gold": 1, "answers": [1]}\n' + line, "samples.jsonl"))


def test_samples_without_a_truth_are_refused(save):
    with pytest.raises(ValueError, match="no truth found"):
        read(save('{"answers": [1]}'))
