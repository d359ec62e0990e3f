import gzip
import io
import os
import pickle
import zipfile

import numpy as np
import openpyxl
import pytest

from fusionerr.analysis.reading import limits
from fusionerr.analysis.reading.loading import files
from fusionerr.analysis.reading.source import read

PROFILES = np.array([[[0.9, 0.1], [0.3, 0.7]], [[0.2, 0.8], [0.4, 0.6]]])


def npz(*unnamed, **arrays):
    file = io.BytesIO()
    np.savez_compressed(file, *unnamed, **arrays)
    return file.getvalue()


def xlsx(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        page = book.create_sheet(title)
        for row in rows:
            page.append(row)
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


def zipped(entries):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in entries.items():
            archive.writestr(name, data)
    return file.getvalue()


def test_a_workbook_is_read_past_its_notes_title_and_margin(save, decoded):
    rows = [
        ["Results"],
        [],
        [None, "a", "b", "Truth"],
        [None, 7, "7", 7.0],
        [],
        [None, "NA", None, 1],
    ]
    ensemble = read(save(xlsx(Notes=[["Read me"]], Votes=rows), "votes.xlsx"))
    assert decoded(ensemble) == [("7", ["7", "7"]), ("1", ["NA", None])]
    assert "the other sheets: 'Notes'" in ensemble.notes.dropped


@pytest.mark.parametrize(
    "contents",
    [
        npz(profiles=PROFILES, truth=[0, 1]),
        npz(PROFILES, [0, 1]),
        npz(outs=PROFILES, y=[0, 1], seed=3),
        npz(probs=PROFILES, labels=[[1, 0], [0, 1]]),
        npz(predictions=[[0, 1], [1, 1]], truth=[0, 1]),
    ],
    ids=range(5),
)
def test_the_arrays_of_an_npz_are_found(contents, save, decoded):
    assert decoded(read(save(contents, "a.npz"))) == [("0", ["0", "1"]), ("1", ["1", "1"])]


def test_an_npz_may_name_its_classes_members_and_items(save, decoded):
    names = {"classes": ["no", "yes"], "members": ["m", "n"], "ids": [5, 9]}
    ensemble = read(save(npz(profiles=PROFILES, truth=["no", "no"], **names), "a.npz"))
    assert decoded(ensemble) == [("no", ["no", "yes"]), ("no", ["yes", "yes"])]
    assert (ensemble.members, ensemble.items.tolist()) == (("m", "n"), ["5", "9"])


def test_outputs_and_truths_may_be_two_npy_files(tmp_path):
    np.save(tmp_path / "p.npy", PROFILES)
    np.save(tmp_path / "t.npy", [0, 1])
    assert read(tmp_path / "p.npy", tmp_path / "t.npy").right.tolist() == [True, False, True, True]


def test_nothing_is_unpickled(save, tmp_path):
    class Witness:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "unpickled"),)

    for contents in (pickle.dumps(Witness()), npz(profiles=PROFILES, truth=[Witness()] * 2)):
        with pytest.raises(ValueError, match="never loaded"):
            read(save(contents, "a.npz"))
    assert not (tmp_path / "unpickled").exists()


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (xlsx(A=[["a", "truth"], ["=1+1", 2]]), "cell A2 holds a formula"),
        (xlsx(A=[["a", "truth"], [1, 1], [1, 1, 1], [2, 2]]), "row 3 has 3 cells.*no header"),
        (xlsx(A=[]), "empty"),
        (xlsx(A=[["a"]])[:-40], "cut off or damaged"),
        (zipped({"[Content_Types].xml": "<"}), "damaged"),
        (zipped({"[Content_Types].xml": '<!DOCTYPE a [<!ENTITY b "c">]><a/>'}), "entities"),
        (zipped({"a.csv": "a,truth"}), "neither"),
        (zipped({"truth.npy": "junk"}), "damaged header"),
        (npz(profiles=PROFILES), "no truth found"),
        (npz(p=PROFILES, q=PROFILES, truth=[0, 1]), "--answers"),
        (npz(profiles=PROFILES, truth=[0, 1], members=["m"]), "1 member for outputs of shape"),
    ],
    ids=range(11),
)
def test_a_broken_archive_is_refused(contents, message, save):
    with pytest.raises(ValueError, match=message):
        read(save(contents, "archive"))


@pytest.mark.parametrize(("shape", "message"), [((10**6,) * 3, "limit"), ((10**4,) * 2, "cut off")])
def test_a_shape_is_checked_before_memory_is_taken(shape, message, save):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        header, {"descr": "<f8", "fortran_order": False, "shape": shape}
    )
    with pytest.raises(ValueError, match=message):
        read(save(zipped({"profiles.npy": header.getvalue()}), "a.npz"))


TABLE = b"a,b,truth\n" + b"1,1,1\n" * 2000


@pytest.mark.parametrize(
    ("limit", "most", "contents"),
    [
        ("BYTES", 10_000, TABLE),
        ("BYTES", 10_000, gzip.compress(TABLE)),
        ("BYTES", 10_000, gzip.compress(TABLE) + gzip.compress(b"1,1,1\n")),
        ("BYTES", 10_000, npz(profiles=np.zeros((1000, 2, 2)), truth=np.zeros(1000))),
        ("WORKBOOK_BYTES", 10_000, xlsx(A=[["a", "truth"], [1, 1]])),
        ("CELLS", 5000, TABLE),
        ("CELLS", 2, b'{"gold": 1, "answers": [1, 2, 3]}'),
        ("ROWS", 1000, TABLE),
        ("COLUMNS", 2, TABLE),
        ("LINE", 8, TABLE),
        ("RECORD", 10, b'{"gold": 1, "answers": [1, 2, 3]}'),
        ("RECORD", 20, b'{"gold": 1, "answers": [1, 2, 3]}'),
    ],
    ids=range(12),
)
def test_input_past_a_limit_is_refused(limit, most, contents, save, monkeypatch):
    path = save(contents)
    assert read(path).N
    monkeypatch.setattr(limits, limit, getattr(limits, limit)._replace(most=most))
    with pytest.raises(ValueError, match=f"past the limit of {most:,}"):
        read(path)


def test_many_records_may_together_pass_the_limit_on_one(save, monkeypatch):
    monkeypatch.setattr(limits, "RECORD", limits.RECORD._replace(most=40))
    lines = "".join(f'{{"gold": {i}, "answers": [{i}]}}\n' for i in range(50))
    assert read(save(lines)).right.tolist() == [True] * 50


@pytest.mark.parametrize("depth", [64, 100_000])
def test_deep_nesting_is_refused(depth, save):
    with pytest.raises(ValueError, match="line 1 is past the limit of 64 levels"):
        read(save('{"gold": 1, "answers": [1], "x": ' + "[" * depth + "]" * depth + "}"))


def test_an_endless_label_is_refused(save):
    with pytest.raises(ValueError, match="past the limit of 100,000 characters"):
        read(save("a,truth\n" + "x" * 200_000 + ",x\n"))


def test_a_large_gzip_is_measured_before_it_is_kept(save, monkeypatch):
    monkeypatch.setattr(files, "_KEPT_UNMEASURED", 100)
    path = save(gzip.compress(TABLE) + gzip.compress(b"1,1,1\n"))
    assert read(path).N == 2001
    monkeypatch.setattr(limits, "BYTES", limits.BYTES._replace(most=10_000))
    with pytest.raises(ValueError, match="past the limit of 10,000"):
        read(path)
