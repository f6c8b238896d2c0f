"""What several test files share."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SHARED = ROOT.parent / "shared"
needs_shared = pytest.mark.skipif(not SHARED.exists(), reason="the reference data in ../shared is absent")

QUICK = {"epochs": 8, "n_trees": 10, "bandwidths": [0.2, 0.6], "random_state": 0}
"""Settings for tests that are not about accuracy."""


def reference_networks():
    path = SHARED / "reference" / "partitions.jsonl"
    return [json.loads(line) for line in path.read_text().splitlines()]


def shell(script, folder):
    """Run commands as a user of this environment would."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    # Pipelines that run at once must not share QIIME 2's cache, or one deletes the other's recycle pool.
    with tempfile.TemporaryDirectory() as own:
        environment = {**os.environ, "PATH": path, "TMPDIR": own}
        done = subprocess.run(["bash", "-euc", script], cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, f"{script}\n{done.stdout}\n{done.stderr}"
    return done
