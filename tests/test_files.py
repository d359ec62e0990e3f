import os
from pathlib import Path

import pytest

from fusionerr.display.files import write_whole


def test_text_is_written_as_utf_8_and_no_draft_stays(tmp_path):
    write_whole(tmp_path / "a.txt", "σ")
    assert [(path.name, path.read_bytes()) for path in tmp_path.iterdir()] == [
        ("a.txt", b"\xcf\x83")
    ]


@pytest.mark.parametrize("failure", [OSError(28, "No space left on device"), KeyboardInterrupt()])
def test_a_failed_write_leaves_the_old_file(tmp_path, monkeypatch, failure):
    target = tmp_path / "a.txt"
    target.write_text("old")

    def write_half(path, data):
        path.write_text("ha")
        raise failure

    monkeypatch.setattr(Path, "write_bytes", write_half)
    with pytest.raises(type(failure)):
        write_whole(target, "half")
    assert list(tmp_path.iterdir()) == [target]
    assert target.read_text() == "old"


def test_a_failure_names_the_file_that_was_asked_for(tmp_path):
    with pytest.raises(FileNotFoundError) as failure:
        write_whole(tmp_path / "missing" / "a.txt", "text")
    assert failure.value.filename == str(tmp_path / "missing" / "a.txt")


@pytest.mark.skipif(os.name != "posix", reason="needs links and modes")
def test_a_link_stays_a_link_and_a_private_file_private(tmp_path):
    target, link = tmp_path / "a.txt", tmp_path / "link.txt"
    target.write_text("old")
    target.chmod(0o600)
    link.symlink_to(target)
    write_whole(link, "new")
    assert (link.is_symlink(), target.read_text()) == (True, "new")
    assert target.stat().st_mode & 0o777 == 0o600
