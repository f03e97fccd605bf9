import json
import subprocess
import sys
from pathlib import Path

import tiny

from slim3d.model.folder import save_network


def test_the_command_serves_32_clients_the_answers_of_find(tmp_path):
    save_network(tiny.network(), tmp_path, {})
    script = Path(__file__).parents[2] / "benchmarks" / "serving.py"
    command = [sys.executable, script, "--model", tmp_path, "--requests", "320", "--json"]
    result = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True, timeout=300).stdout)
    assert (result["requests"], result["errors"], result["different_answers"]) == (320, 0, 0)
