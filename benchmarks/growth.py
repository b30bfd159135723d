#!/usr/bin/env python3
"""Gives each kind of input to the real command at its usual size and at ten times that, and compares the costs."""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

BIN = Path(sys.executable).parent
FACTOR = 10
WORST_GROWTH = 20  # a cost that is quadratic grows a hundredfold; caches and the collector explain up to this
NOISE_SECONDS, NOISE_MIB = 0.02, 1.0
JOB = "executable = /bin/true\n"
MAP = "from pool_daemons.keys.mapping import read_map; assert read_map('main').find('u0@example.org')"
TRANSFER = """
import os
from pool_daemons.transfer.packing import pack
from pool_daemons.transfer.staging import Staging
from pool_daemons.transfer.unpacking import Scratch, unpack
from pool_daemons.wire.files import Placement, Source
inputs = [Source(name, name) for name in os.listdir(b".")]
unpack(pack(inputs), Scratch(os.path.abspath(b"scratch")))
outputs = Staging(Placement(os.path.abspath(b"back")), "1-0")
unpack(pack([Source(b"scratch", b"")]), outputs)
outputs.commit()
assert len(os.listdir("back")) == len(inputs)
"""
CONFIG = ["condor_config_val", "-dump", "-expand"]
SUBMIT = ["condor_submit", "-dry-run", "/dev/null", "main"]
DAG = ["condor_submit_dag", "-no_submit", "main"]
EVALUATE = ["classad_eval", "-quiet", "-file", "main", "X"]
EVENT = "{code} (001.{{n:03}}.000) 2030-01-01 00:00:00 {text}\n...\n"
EVENTS = EVENT.format(code="000", text="Job submitted") + EVENT.format(code="009", text="Job was aborted.")


class Case(NamedTuple):
    name: str
    usual: int
    command: list[str]
    make: Callable[[int], str | dict[str, str]]  # the file `main`, or several


def each(size: int, text: str, joint: str = "") -> str:
    return joint.join(text.format(n=n, next=n + 1) for n in range(size))


def nodes(size: int) -> str:
    return each(size + 1, 'JOB n{n} job.sub\nVARS n{n} seed="{n}"\n')


CASES = [
    Case("knobs", 5000, CONFIG, lambda size: "B = 1\n" + each(size, "K{n} = $(B) + {n}\n")),
    Case("additions to one knob", 500, CONFIG, lambda size: each(size, "HOSTS = $(HOSTS), node{n}\n")),
    Case("continued lines", 200_000, CONFIG, lambda size: "HOSTS = " + each(size, "node{n}, \\\n") + "end\n"),
    Case(
        "included files",
        1000,
        CONFIG,
        lambda size: {f"f{n}": f"K{n} = 1\n" for n in range(size)} | {"main": each(size, "include : f{n}\n")},
    ),
    Case("jobs of one statement", 2000, SUBMIT, lambda size: f"{JOB}output = $(Process).out\nqueue {size}"),
    Case("queue statements", 500, SUBMIT, lambda size: JOB + each(size, "arguments = {n}\nqueue\n")),
    Case(
        "... each with a new macro",
        500,
        SUBMIT,
        lambda size: JOB + each(size, "m{n} = 1\narguments = $(m{n})\nqueue\n"),
    ),
    Case(
        "rows of items",
        2000,
        SUBMIT,
        lambda size: f"{JOB}arguments = $(a)$(b)\nqueue a, b from (\n{each(size, '{n}, x' + chr(10))})",
    ),
    Case(
        "matching files",
        2000,
        SUBMIT,
        lambda size: {f"{n}.in": "" for n in range(size)} | {"main": f"{JOB}input = $(Item)\nqueue matching *.in"},
    ),
    Case("custom attributes", 2000, SUBMIT, lambda size: JOB + each(size, "+A{n} = {n}\n") + "queue"),
    Case("arguments", 10_000, SUBMIT, lambda size: f'{JOB}arguments = "{each(size, "{n}", " ")}"\nqueue'),
    Case("variables", 5000, SUBMIT, lambda size: f'{JOB}environment = "{each(size, "V{n}=1", " ")}"\nqueue'),
    Case(
        "input files",
        2000,
        SUBMIT,
        lambda size: (
            {f"f{n}": "" for n in range(size)}
            | {"main": f"{JOB}transfer_input_files = {each(size, 'f{n}', ',')}\nqueue"}
        ),
    ),
    Case("DAG nodes in a chain", 5000, DAG, lambda size: nodes(size) + each(size, "PARENT n{n} CHILD n{next}\n")),
    Case("DAG nodes in a fan", 5000, DAG, lambda size: nodes(size) + each(size, "PARENT n0 CHILD n{next}\n")),
    Case(
        "DAG nodes, all to all",
        5000,
        DAG,
        lambda size: (
            nodes(size) + each(size, "JOB m{n} job.sub\n") + f"PARENT {each(size, 'n{n} ')} CHILD {each(size, 'm{n} ')}"
        ),
    ),
    Case("splices", 1000, DAG, lambda size: {"main": each(size, "SPLICE s{n} part\n"), "part": nodes(5)}),
    Case("attributes of an ad", 5000, EVALUATE, lambda size: each(size, "A{n} = B + {n}\n")),
    Case("ads in a file", 2000, EVALUATE, lambda size: each(size, '[X = {n}; Name = "slot{n}"]\n')),
    Case("items of a list", 4000, EVALUATE, lambda size: f"X = member(-1, {{{each(size, '{n}', ',')}}})"),
    Case("alternatives", 2000, EVALUATE, lambda size: "X = " + each(size, 'Name == "n{n}"', " || ")),
    Case(
        "PBS directives",
        1000,
        ["condor_qsub", "--dry-run", "main"],
        lambda size: each(size, "#PBS -v V{n}=1\n") + "true",
    ),
    Case("tasks of a PBS array", 2000, ["condor_qsub", "--dry-run", "main"], lambda size: f"#PBS -t 1-{size}\ntrue"),
    Case(
        "lines of a map file",
        5000,
        ["python", "-c", MAP],
        lambda size: each(size, "u{n}@example.org a\n*@s{n}.org b\n"),
    ),
    Case("jobs in a user log", 5000, ["condor_wait", "main"], lambda size: each(size, EVENTS)),
    Case("files of a transfer", 1000, ["python", "-c", TRANSFER], lambda size: {f"f{n}": "" for n in range(size)}),
]
# A process's peak memory starts at that of its parent, so a small one starts each command.
MEASURE = """
import os, sys
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(f"\\n{usage.ru_utime + usage.ru_stime} {usage.ru_maxrss / 1024}")
sys.exit(bool(status))
"""


def cost(case: Case, size: int) -> tuple[float, float]:
    """Seconds of CPU, and peak MiB."""
    made = case.make(size)
    environment = os.environ | {"CONDOR_CONFIG": "main" if case.command is CONFIG else "ONLY_ENV"}
    with tempfile.TemporaryDirectory() as directory:
        for name, text in (({"main": made} if isinstance(made, str) else made) | {"job.sub": JOB}).items():
            Path(directory, name).write_text(text)
        command = [sys.executable, "-S", "-c", MEASURE, str(BIN / case.command[0]), *case.command[1:]]
        done = subprocess.run(command, cwd=directory, env=environment, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{case.name}: {done.stderr[-2000:]}")
    seconds, mebibytes = map(float, done.stdout.splitlines()[-1].split())
    return seconds, mebibytes


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="run only the cases whose names hold one of these")
    words, missed = parser.parse_args().words, False
    print("Costs are beyond those of the smallest input.")
    print(f"{'input':36} {'s of CPU':>8} {'at x10':>7} {'growth':>6} {'MiB':>6} {'at x10':>7} {'growth':>6}")
    for case in CASES:
        if words and not any(word in case.name for word in words):
            continue
        base, usual, large = (cost(case, size) for size in (1, case.usual, case.usual * FACTOR))
        row, is_worse = f"{case.usual:7,} {case.name:28} ", False
        for index, noise in enumerate((NOISE_SECONDS, NOISE_MIB)):
            before, after = usual[index] - base[index], large[index] - base[index]
            growth = after / max(before, noise)
            is_worse |= growth > WORST_GROWTH
            row += f"{before:7.2f} {after:7.2f} {growth:6.1f} "
        print(row + "MISSED" * is_worse, flush=True)
        missed |= is_worse
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
