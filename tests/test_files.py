"""Every file but the evaluation's journal is written through `replacing`."""

import subprocess
import sys

import pytest

from slim3d.files import read_jsonl, write_jsonl

WRITERS = {
    "rows.jsonl": "files.write_jsonl(path, range(size))",
    "room.json": "Scene.from_arrays(*np.ones((2, size, 3)), features={'3d': np.ones((size, 1))}).save(path)",
    "features.json": "Scene.from_arrays(*np.ones((2, 1, 3)), features={'3d': np.ones((1, size))}).save(path)",
}
PROGRAM = """
import pathlib, resource, signal, sys
import numpy as np
from slim3d import Scene, files
path, size = pathlib.Path(sys.argv[1]), int(sys.argv[2])
signal.signal(signal.SIGXFSZ, signal.{action})
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))
{write}
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
@pytest.mark.parametrize("action", ["SIG_IGN", "SIG_DFL"], ids=["full disk", "kill"])
@pytest.mark.parametrize("name", WRITERS)
def test_a_write_that_stops_halfway_leaves_the_earlier_files_whole(tmp_path, name, action):
    """Past the limit a write fails, or the signal kills the process."""

    def write(size):
        program = PROGRAM.format(action=action, write=WRITERS[name])
        command = [sys.executable, "-B", "-c", program, tmp_path / name, str(size)]
        return subprocess.run(command, capture_output=True).returncode

    assert write(2) == 0
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert write(200 if name == "room.json" else 5000) != 0  # whose sidecar still fits
    assert {path: path.read_bytes() for path in before} == before
    if action == "SIG_IGN":
        assert set(tmp_path.iterdir()) == set(before)


def test_rows_may_hold_any_line_break(tmp_path):
    rows = ["a\nb", "a\rb", "a\u2028b", "a\x85b"]
    write_jsonl(tmp_path / "rows.jsonl", rows)
    assert list(read_jsonl(tmp_path / "rows.jsonl")) == rows
