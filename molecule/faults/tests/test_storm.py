"""The short form of storm.py: each kind of fault once."""

import subprocess
import sys
from pathlib import Path

STORM = Path(__file__).resolve().parents[1] / "storm.py"


def test_every_job_ends_once_whatever_fails(pool):
    size = ["--jobs", "300", "--faults", "14", "--workers", "2", "--longest-outage", "2"]
    assert subprocess.run([sys.executable, STORM, "--lab", pool.directory.name, *size]).returncode == 0
