import csv
import gzip
import io
import random
import sys

import pytest

from fusionerr.analysis.reading.loading import delimited
from fusionerr.analysis.reading.source import read

CLEAN = "id,tree,svm,truth\n1,café,dog,café\n2,dog,,dog\n3,NA,None,None\n"
ITEMS = [("café", ["café", "dog"]), ("dog", ["dog", None]), ("None", ["NA", "None"])]
QUOTED = "".join(f'"{line}"\n' for line in CLEAN.replace(",", '","').splitlines())


@pytest.fixture(autouse=True, params=["small", "large"])
def route(request, monkeypatch):
    """A large file goes to another parser, which must read it alike."""
    if request.param == "large":
        monkeypatch.setattr(delimited, "_LARGE", 0)


SAVED = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 unmarked": CLEAN.encode("utf-16-le"),
    "utf-16 big-endian": CLEAN.encode("utf-16-be"),
    "windows-1252": CLEAN.encode("cp1252"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "cr cr lf": CLEAN.replace("\n", "\r\r\n"),
    "spaces": CLEAN.replace(",", " , "),
    "no-break spaces": CLEAN.replace(",", "\xa0,"),
    "decomposed accent": CLEAN.replace("é", "e\u0301", 1),
    "header case": CLEAN.replace("id", "ID").replace("truth", "Ground Truth"),
    "blank lines": "\n\n" + CLEAN.replace("\n", "\n \n"),
    "empty cells": CLEAN.replace("\n", "\n,,,\n"),
    "title": "Results\n\n" + CLEAN,
    "padded title": "Results,,,\nrun,3,,\n,,,\n" + CLEAN,
    "title as wide as a row": "Cats, dogs, run 3, final\n" + CLEAN,
    "title with a usual name": "Model, second try\ntruth,from the vet\n" + CLEAN,
    "title with a comma over semicolons": "Cats, dogs\n" + CLEAN.replace(",", ";"),
    "excel hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "trailing separator in rows": CLEAN.replace("\n", ",\n").replace(",\n", "\n", 1),
    "margin": "".join(f",{line}\n" for line in CLEAN.splitlines()),
    "quoted": QUOTED,
    "no last line break": CLEAN.rstrip(),
    "repeated header": CLEAN.replace("\n3", "\nid,tree,svm,truth\n3"),
    "unnamed index": CLEAN.removeprefix("id"),
    "row names of R": CLEAN.removeprefix("id,"),
    "totals": CLEAN + "Total,2,1,3\n",
    "code fence": f"```csv\n{CLEAN}```\n",
    "gzip": gzip.compress(CLEAN.encode("utf-16"), mtime=0),
}


@pytest.mark.parametrize("contents", SAVED.values(), ids=SAVED)
def test_a_file_as_people_save_it_reads_like_the_clean_one(contents, save, decoded):
    ensemble = read(save(contents))
    assert decoded(ensemble) == ITEMS
    assert ensemble.members == ("tree", "svm")
    assert ensemble.items.tolist() == ["1", "2", "3"]


def test_none_and_na_are_labels_and_a_gap_leaves_7_as_it_is(save, decoded):
    ensemble = read(save("truth,a,b,c\nNone,None,NA,None\n7,7,,\n"))
    assert decoded(ensemble) == [("None", ["None", "NA", "None"]), ("7", ["7", None, None])]


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("alphabet", ["0369", "Ac", "1z", "+-"])
def test_cells_of_one_character_give_only_the_labels_that_occur(alphabet, separator, save, decoded):
    rows = [random.Random(seed).choices(alphabet, k=4) for seed in range(60)]
    lines = [separator.join(row) for row in [["x", "w", "v", "truth"], *rows]]
    ensemble = read(save("\n".join(lines) + "\n"))
    assert decoded(ensemble) == [(row[3], row[:3]) for row in rows]
    assert (sorted(ensemble.labels), ensemble.notes.warnings) == (sorted(alphabet), [])


def test_a_row_as_long_as_those_of_single_characters_may_have_other_cells(save, decoded):
    ensemble = read(save("a,b,truth\n1,2,2\n12,,1\n1,1,1\n"))
    assert decoded(ensemble) == [("2", ["1", "2"]), ("1", ["12", None]), ("1", ["1", "1"])]


def test_a_column_of_numbers_or_booleans_keeps_its_spelling(save, decoded):
    ensemble = read(save("a,b,truth\n07,TRUE,7\n7.0,false,7\n"), normalize=False)
    assert decoded(ensemble) == [("7", ["07", "TRUE"]), ("7", ["7.0", "false"])]


def test_decimal_commas_match_the_points_of_another_file(save, decoded):
    votes, truth = save("a;b\n0,5;1,5\n2;0,5\n"), save("truth\n0.5\n2\n", "truth.csv")
    assert decoded(read(votes, truth)) == [("0.5", ["0.5", "1.5"]), ("2", ["2", "0.5"])]


@pytest.mark.parametrize("labels", [("1,000", "7"), ("1,2", "1.2"), ("1,2", "(1,2)")])
def test_a_comma_that_may_not_be_decimal_stays(labels, save):
    assert set(read(save("a\tb\ttruth\n{}\t{}\t7\n".format(*labels))).labels) == {*labels, "7"}


def test_columns_aligned_by_spaces_are_read(save, decoded):
    assert decoded(read(save("a   b   truth\n1   2   1\n2   2   2\n")))[0] == ("1", ["1", "2"])


def test_a_first_row_of_votes_is_not_taken_for_a_header(save, decoded):
    ensemble = read(save("true,false,true\nfalse,false,false\ntrue,true,true\n"), "3")
    assert decoded(ensemble)[0] == ("true", ["true", "false"])
    assert "looks like data" in ensemble.notes.warnings[0]


def test_the_header_that_pandas_gives_an_array_is_a_header(save, decoded):
    ensemble = read(save("0,1,2\n0,1,2\n2,1,1\n"), ["0", "1"])
    assert decoded(ensemble) == [("0", ["0", "1", "2"]), ("1", ["2", "1", "1"])]


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize("seed", range(5))
def test_what_the_csv_module_writes_is_read_back(separator, seed, save, decoded):
    rng = random.Random(seed)
    labels = ["a,b", 'say "x"', "x;y", "two\nlines", "\\frac{1}{2}", "=1+1", "t\tab", "#", "x"]
    rows = [[rng.choice([*labels, None]) for _ in "abc"] + [rng.choice(labels)] for _ in range(30)]
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([["a", "b", "c", "truth"], *rows])
    found = read(save(text.getvalue()), normalize=False)
    assert decoded(found) == [(row[3], row[:3]) for row in rows]


@pytest.mark.parametrize("longest", [1, 9, 30, 60])
def test_cells_of_any_length_are_told_apart_in_a_long_file(longest, save, decoded):
    rng = random.Random(longest)
    labels = ["7" * size + end for size in range(longest) for end in ("1", "é")]
    # The longer labels first appear far down the file.
    rows = [rng.choices(labels[: 1 + i // 30], k=3) for i in range(4000)]
    lines = [f"{i:040},{','.join(row)}" for i, row in enumerate(rows)]
    ensemble = read(save("\r\n".join(["id,a,b,truth", *lines])))
    assert decoded(ensemble) == [(row[2], row[:2]) for row in rows]
    assert ensemble.items[-1] == f"{3999:040}"


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ("", "empty"),
        ("a,b,truth\n", "no rows under the header on line 1"),
        ("a,b,c\n1,1,1\n", "no truth found.*'a', 'b', 'c'.*--truth"),
        ("a,truth,gold\n1,1,1\n", "any of 'truth', 'gold' could be the truth"),
        ("a,truth,truth\n1,1,2\n", "more than one column is named 'truth'"),
        ("truth,a,b\n1,1,1\n\n2,2", "line 4 has 2 cells where the header has 3: it is cut off"),
        ("Title\ntruth,a,b\n1,1\n2,2,2\n3,3,3\n", "line 3 has 2 cells"),
        ("truth,a,b,checked\nx,x,y\ny,y,y\n", "line 2 has 3 cells"),
        ("truth,a,b\n1,1,1,1\n2,2,2\n", "line 2 has 4 cells"),
        ("truth,a,b\n" + "1,1,1\n" * 500 + "2,2,2,2\n1,1\n", "line 502 has 4 cells"),
        ('truth,a,b\n1,1,1\n1,"1,1\n2,2,2\n', "line 3 .*quote"),
        ('truth,a,b\n1,1,1\n1,1,"1', "line 3 opens a quote that is never closed"),
        ("id,a,b,truth\n1,x,x,x\n2,x,x,x\n1,x,x,y\n", r"'x' \(line 2\) and 'y' \(line 4\)"),
        ("a,b,truth\nx,x,\n", "no item with votes has a truth"),
        ("a,truth\n" * 30 + "x\0,x\n", "line 31 holds a zero byte"),
        ("a,truth\né,é\n".encode() + "é,é\n".encode("cp1252"), "line 3 is not UTF-8"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], "cut off or damaged"),
        (b"PAR1....", "Parquet"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_broken_file_gets_one_line_with_the_cause_and_place(contents, message, save):
    with pytest.raises(ValueError, match=f"^votes.csv: .*{message}") as refusal:
        read(save(contents))
    assert "\n" not in str(refusal.value)


def test_windows_1252_has_signs_where_latin_1_has_control_codes(save):
    found = read(save(b"a,b,truth\n5 \x80,c\x9cur,it\x92s\n"))
    assert found.labels == ("5 €", "cœur", "it’s")


def test_a_row_of_thousands_of_cells_is_refused(save):
    with pytest.raises(ValueError, match="line 3 has 18,001 cells"):
        read(save('truth,a,b\n"1",1,1\n1' + "," * 18_000 + "1\n1,1,1\n"))


def test_escape_codes_in_a_file_do_not_reach_a_message(save):
    notes = read(save("\x1b[2J\na,b,truth\n\x1b[1mX,\x1b[1mx,y\n")).notes
    notes = notes.read + notes.dropped + notes.warnings
    assert sum("x1b" in line for line in notes) == 3
    assert all(line.isprintable() for line in notes)


@pytest.mark.parametrize("spell", ["{}", '"{}"', "the long label number {}"])
def test_ids_and_labels_survive_being_coded_in_blocks(tmp_path, monkeypatch, spell):
    monkeypatch.setattr(delimited, "_HEAD", 2000)
    rows = [[f"q{i}", *(spell.format(n) for n in (i % 3, i % 140, i, i % 7))] for i in range(400)]
    path = tmp_path / "many.csv"
    path.write_text("\n".join(map(",".join, [["id", "a", "b", "c", "truth"], *rows])))
    found = read(path, ignore="c")
    cells = [[cell.strip('"') for cell in row] for row in rows]
    assert found.items.tolist() == [row[0] for row in cells]
    assert [[found.labels[v] for v in row] for row in found.table] == [row[1:3] for row in cells]
    assert [found.labels[code] for code in found.truth] == [row[4] for row in cells]


def test_a_table_is_read_without_the_data_extra(save, decoded, monkeypatch):
    for package in ("pandas", "pyarrow"):
        monkeypatch.setitem(sys.modules, package, None)
    assert decoded(read(save(CLEAN))) == ITEMS


def test_a_quote_may_follow_a_space(save, decoded):
    assert decoded(read(save('a,b,truth\nx, "y",x\n "x",y,y\n')))[0] == ("x", ["x", "y"])


def test_an_empty_line_keeps_the_lines_below_it_in_place(save):
    with pytest.raises(ValueError, match=r"line 2.*line 5"):
        read(save("id,a,b,truth\n1,x,x,x\n\n2,x,x,x\n1,x,x,y\n"))


@pytest.mark.parametrize("end", ["", " "])
def test_two_spaces_hold_a_blank_where_single_ones_separate(end, save, decoded):
    path = save(f"a b c truth\nx  y x{end}\n y y y{end}\nx y x x{end}\n")
    expected = [("x", ["x", None, "y"]), ("y", [None, "y", "y"]), ("x", ["x", "y", "x"])]
    assert decoded(read(path)) == expected


def test_a_file_that_is_parsed_in_parts_keeps_its_rows_in_order(save, monkeypatch):
    monkeypatch.setattr(delimited, "_HEAD", 2000)
    rows = "".join(f"q{i},{i % 7},{i % 5}\n" for i in range(2000))
    found = read(save("Title\n\nid,a,truth\n" + rows + "\n"))
    assert found.items.tolist() == [f"q{i}" for i in range(2000)]
    assert found.right.tolist() == [i % 7 == i % 5 for i in range(2000)]
