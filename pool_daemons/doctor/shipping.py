"""Runs the probe on a host, from memory: it needs nothing of the installation there, and leaves no file."""

import base64
import dataclasses
import json
import subprocess
import sys
import time
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import msgspec

from pool_daemons.doctor.facts import Facts, Request
from pool_daemons.errors import PoolError

PACKAGE = Path(__file__).resolve().parents[1]
SHIPPED = """
    __init__.py errors.py classad/**/*.py config/**/*.py doctor/__init__.py doctor/facts.py doctor/probe/*.py
    wire/__init__.py wire/address.py wire/claims.py wire/knock.py wire/list_files.py
"""
PROBE_SECONDS = 90
OWN_PYTHON = sys.executable
# Any python3 can read this. Its input is sudo's password, if sudo left that unread, and then one line of ours.
BOOTSTRAP = """
import base64, glob, importlib.util, json, os, signal, sys, zlib
if sys.version_info < (3, 11):
    newer = [path for path in glob.glob("/usr/bin/python3.[1-9][0-9]") if path[-2:] >= "11"]
    os.execv(max(newer), [max(newer), "-IBc", sys.argv[1], sys.argv[1]]) if newer else sys.exit("it has no Python 3.11")
sources, request, seconds = json.loads(zlib.decompress(base64.b64decode(sys.stdin.buffer.readlines()[-1])))
signal.alarm(seconds)
class Shipped:
    def find_spec(self, name, *_):
        return importlib.util.spec_from_loader(name, self, is_package=True) if name in sources else None
    def create_module(self, spec):
        return None
    def exec_module(self, module):
        exec(compile(sources[module.__name__], module.__name__, "exec"), vars(module))
sys.meta_path.insert(0, Shipped())
importlib.import_module("pool_daemons.doctor.probe.main").main(request)
"""

Run = Callable[[list[str], bytes, float], tuple[int, bytes, bytes]]  # a command, its input and its time limit


@dataclass
class Examined:
    name: str
    facts: Facts
    clock_offset: tuple[float, float] = (0, 0)  # the least and the most that its clock can be ahead of ours


def own_sources() -> dict[str, str]:
    paths = [path for pattern in SHIPPED.split() for path in PACKAGE.glob(pattern)]
    return {
        ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__"): path.read_text(
            "utf-8"
        )
        for path in paths
    }


def examine(name: str, run: Run, request: Request, sources: Mapping[str, str], python: str = OWN_PYTHON) -> Examined:
    payload = json.dumps([sources, dataclasses.asdict(request), PROBE_SECONDS + 5]).encode()
    asked = time.time()
    command = [python, "-IBc", BOOTSTRAP, BOOTSTRAP]
    status, stdout, stderr = run(command, base64.b64encode(zlib.compress(payload, 1)) + b"\n", PROBE_SECONDS)
    answered = time.time()
    if status:
        said = (stderr.decode(errors="replace").strip().splitlines() or [f"status {status}"])[-1][:300]
        raise PoolError(f"the probe failed: {said}", "It needs Python 3.11 or newer there, which site.yml installs.")
    try:
        # msgspec's own parser would refuse a file name that is not UTF-8.
        facts = msgspec.convert(json.loads(stdout.strip().rpartition(b"\n")[2]), Facts)
    except (ValueError, RecursionError, msgspec.ValidationError):
        raise PoolError("its answer is not the probe's", "Check that this account can run commands there.") from None
    return Examined(name, facts, (facts.ended - answered, facts.started - asked))


def run_here(command: list[str], stdin: bytes, timeout: float) -> tuple[int, bytes, bytes]:
    try:
        done = subprocess.run(command, input=stdin, capture_output=True, timeout=timeout)
    except subprocess.TimeoutExpired:
        raise PoolError(f"no answer within {timeout:g} s", "Look for a file system that hangs.") from None
    except FileNotFoundError:
        return 127, b"", f"{command[0]}: not found".encode()
    return done.returncode, done.stdout, done.stderr
