import gzip
import zipfile

import numpy as np
import pytest

from fusionerr.experiments.letter import read_letters, table_5_5

RNG = np.random.default_rng(0)
LETTERS = np.array(list("TFY"))[np.arange(900) % 3]
# Each letter has a feature of its own that is high.
FEATURES = RNG.integers(4, size=(900, 16)) + 12 * np.eye(16, dtype=int)[np.arange(900) % 3]
ROWS = [[letter, *map(str, row)] for letter, row in zip(LETTERS, FEATURES, strict=True)]
HEADER = ["lettr", *(f"x{i}" for i in range(16))]


def text(rows, separator=",", end="\n"):
    return "".join(separator.join(row) + end for row in rows)


def saved(tmp_path, content):
    path = tmp_path / "letters.data"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


FORMS = {
    "plain": text(ROWS),
    "header": text([HEADER, *ROWS]),
    "Excel": text([HEADER, *ROWS], ";", "\r\n").encode("utf-8-sig"),
    "UTF-16": text(ROWS, "\t").encode("utf-16"),
    "letter last": text([*row[1:], row[0]] for row in [HEADER, *ROWS]),
    "row numbers": text([f'"{i or ""}"', *row] for i, row in enumerate([HEADER, *ROWS])),
    "remarks": text([*row, "checked"] for row in ROWS),
    "title": "Letter Recognition\n\n" + text([HEADER, *ROWS], ", ") + "\n\n",
    "gzip": gzip.compress(text(ROWS).encode()),
}


@pytest.mark.parametrize("form", FORMS)
def test_the_file_reads_alike_however_it_was_saved(tmp_path, form):
    features, letters = read_letters(saved(tmp_path, FORMS[form]))
    assert features.tolist() == FEATURES.tolist()
    assert letters.tolist() == LETTERS.tolist()


def test_the_repositorys_archive_is_read_without_unpacking(tmp_path):
    with zipfile.ZipFile(tmp_path / "letter.zip", "w") as archive:
        archive.writestr("letter-recognition.names", "About the data")
        archive.writestr("letter-recognition.data", text(ROWS))
    assert read_letters(tmp_path / "letter.zip")[1].tolist() == LETTERS.tolist()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        (text(row[:-1] for row in ROWS), "16 numbers beside its letter, got 15"),
        (text(ROWS)[:-10], "line 900 .* cut off"),
        (text([*ROWS, ["7", *ROWS[0][1:]]]), "line 901 has '7' where a letter"),
        (text([*ROWS, [*ROWS[0][:-1], "16"]]), "line 901 has '16' where a whole number"),
        (text([[*ROWS[0][:-1], "n/a"], *ROWS]), "above line 2 has a cell that is not"),
        (text(ROWS[:100]), "at least 700 rows"),
    ],
    ids=lambda value: value[:40],
)
def test_a_bad_file_is_refused_before_any_work(tmp_path, content, message):
    with pytest.raises(ValueError, match=message):
        read_letters(saved(tmp_path, content))


def test_letters_that_stand_well_apart_are_learnt_by_every_row(tmp_path):
    with pytest.warns(UserWarning, match="900 rows"):
        (listing,) = table_5_5(*read_letters(saved(tmp_path, text(ROWS))), L=3)
    assert len(listing.rows) == 7
    assert max(cell.ours for row in listing.rows for cell in row[1:]) < 0.05
