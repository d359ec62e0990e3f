import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

MAKE = shutil.which("make")
pytestmark = pytest.mark.skipif(not MAKE or os.name != "posix", reason="needs make and a shell")


def planned(tmp_path, **versions):
    """What make would run, where the path holds only Pythons that claim these versions."""
    folder = tmp_path / "my tools"
    folder.mkdir()
    for name, version in versions.items():
        claim = f"import sys; sys.version_info = {version}"
        (folder / name).write_text(f'#!/bin/sh\nexec "{sys.executable}" -S -c "{claim}; $2"\n')
        (folder / name).chmod(0o755)
    return subprocess.run(
        [MAKE, "--dry-run", f"VENV={tmp_path / 'venv'}", f"{tmp_path / 'venv'}/bin/python"],
        cwd=Path(__file__).parents[1],
        env={"PATH": f"{tmp_path / 'missing'}:{folder}"},
        capture_output=True,
        text=True,
    )


@pytest.mark.parametrize("name", ["python", "python3.11", "python3.13", "python3.27"])
def test_any_python_that_is_new_enough_is_found(tmp_path, name):
    old = {"python3": (3, 10), "python3.10": (3, 10)}
    run = planned(tmp_path, **old, **{name: (3, int(name[8:] or 12))})
    assert f"my tools/{name}' -m venv" in run.stdout


def test_without_one_the_way_out_is_named(tmp_path):
    run = planned(tmp_path, python3=(3, 10), **{"python3.13-config": (3, 13)})
    assert (run.returncode, "name one with PYTHON=" in run.stderr) == (2, True)
