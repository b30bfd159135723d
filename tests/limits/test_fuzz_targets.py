"""The targets in fuzz/. Each runs in a process of its own, as their confinement cannot be undone."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

FUZZ = Path(__file__).parents[2] / "fuzz"
TARGETS = sorted(path.stem for path in FUZZ.glob("targets/[!_]*.py"))
# Needs no atheris: the seeds, then seeded changes to them.
MUTATE = """
import importlib, pathlib, random, sys, confinement
target = importlib.import_module("targets." + sys.argv[1])
check, dice = confinement.confined(target.check, pathlib.Path(sys.argv[2])), random.Random(1)
inputs = list(target.SEEDS)
for _ in range(100):
    seed, word = dice.choice(inputs), dice.choice([dice.choice(target.WORDS).encode(), dice.randbytes(1), b""])
    at = dice.randrange(len(seed) + 1)
    inputs.append(seed[:at] + word + seed[at + dice.randrange(3) :])
for data in inputs:
    print(data, flush=True)
    check(data)
"""
ESCAPE = """
import pathlib, sys, confinement
from targets import config
outside = pathlib.Path(sys.argv[1])
check = confinement.confined(config.check, outside / "scratch")
for line in (f"include command : touch {outside}/made", "include : ../secret", f"include : {outside}/secret"):
    check(line.encode())
    print(confinement.refused[0].split()[0])
"""


def python(*argv):
    done = subprocess.run([sys.executable, *map(str, argv)], cwd=FUZZ, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-1000:] + done.stderr[-3000:]
    return done.stdout


@pytest.mark.parametrize("target", TARGETS)
def test_a_targets_properties_hold_for_changed_seeds(target, tmp_path):
    path = f"import sys; sys.path.insert(0, {str(FUZZ)!r})"  # the current directory is about to change
    assert len(python("-c", path + MUTATE, target, tmp_path).splitlines()) > 100


def test_fuzzed_input_runs_nothing_and_reads_nothing_outside(tmp_path):
    (tmp_path / "secret").write_text("A = 1\n")
    assert python("-c", ESCAPE, tmp_path).split() == ["subprocess.Popen", "open", "open"]
    assert not (tmp_path / "made").exists()


@pytest.mark.slow
@pytest.mark.ci
@pytest.mark.parametrize("target", TARGETS)
def test_a_short_run_finds_nothing(target, tmp_path):
    if not os.environ.get("CI"):
        pytest.importorskip("atheris")
    row = python("run.py", target, "--seconds", 2, "--seed", 1, "--keep", tmp_path).splitlines()[-1].split()
    assert row[0] == target and row[1] != "0" and row[2] == "none"
