#!/usr/bin/env python3
"""Fuzzes the parsers with atheris, one after another, and prints a table. The status is 1 if anything was found."""

import argparse
import importlib
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import confinement

TARGETS = sorted(path.stem for path in Path(__file__).with_name("targets").glob("[!_]*.py"))
REPORT = re.compile(r"=== Uncaught Python exception.*?(?=\n\n)", re.DOTALL)
LIBFUZZER = ["-max_len=2048", "-len_control=0", "-timeout=30", "-rss_limit_mb=1500", "-print_final_stats=1"]


def fuzz(name: str, home: Path, options: list[str]) -> None:
    """Never returns: libFuzzer ends the process."""
    import atheris

    with atheris.instrument_imports(include=["pool_daemons"], exclude=["pool_daemons.config.knobs"]):
        target = importlib.import_module(f"targets.{name}")
        for number, seed in enumerate(target.SEEDS):
            (home / "corpus" / f"seed-{number}").write_bytes(seed)
        words = "".join('"' + "".join(f"\\x{byte:02x}" for byte in word.encode()) + '"\n' for word in target.WORDS)
        (home / "words").write_text(words)
        argv = [name, *LIBFUZZER, f"-dict={home}/words", f"-artifact_prefix={home}/", *options]
        check = confinement.confined(target.check, home / "scratch")
        for seed in target.SEEDS:  # instrumenting what they import is slow, and must not use up the time
            check(seed)
        atheris.Setup(argv, check)
        atheris.Fuzz()  # inside the block, as much of the product is imported on first use


def run_child(name: str, home: Path, options: list[str]) -> tuple[int, str]:
    (home / "corpus").mkdir(parents=True, exist_ok=True)
    command = [sys.executable, __file__, name, "--keep", str(home), "--child", *options]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")
    return done.returncode, done.stdout + done.stderr


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=f"of {', '.join(TARGETS)} (default: all)")
    parser.add_argument("--seconds", type=int, default=60, help="for each target (default: %(default)s)")
    parser.add_argument("--runs", type=int, default=-1, help="stop each target after this many inputs")
    parser.add_argument("--seed", type=int, default=0, help="of the mutations (default: a new one)")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the inputs here, and go on from them next time")
    parser.add_argument("--replay", type=Path, metavar="FILE", help="run one saved input through one target")
    parser.add_argument("--child", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if unknown := set(options.targets) - set(TARGETS):
        parser.error(f"there is no target named {min(unknown)}")
    if options.child:
        fuzz(options.targets[0], options.keep, options.child)
    directory = (options.keep or Path(tempfile.mkdtemp(prefix="fuzz-"))).resolve()
    limits = [f"-max_total_time={options.seconds}", f"-runs={options.runs}", f"-seed={options.seed}"]
    failed = False
    print(f"{'target':12} {'executions':>10}  finding (all files are under {directory})")
    for name in options.targets or TARGETS:
        inputs = options.replay.resolve() if options.replay else directory / name / "corpus"
        status, said = run_child(name, directory / name, [*limits, str(inputs)])
        count = re.search(r"number_of_executed_units: (\d+)", said)
        saved = re.search(r"Test unit written to (\S+)", said)
        finding = "none" if not status else saved[1] if saved else "see below"
        print(f"{name:12} {int(count[1]) if count else 0:10,}  {finding}", flush=True)
        if status:
            failed = True
            print(report[0] if (report := REPORT.search(said)) else said[-3000:], file=sys.stderr)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
