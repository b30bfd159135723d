#!/usr/bin/env python3
"""Runs the outside benchmark beside tuned HTCondor, and judges each target. Run it as root, on idle cores."""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import chart

CHECKOUT = Path(__file__).resolve().parents[1]
PEERS = CHECKOUT.parent / "shared/peers"
# How many times better than HTCondor each figure should be at full scale, and what the chart calls it.
TARGETS = {
    "throughput: 8 slots": (20, "trivial jobs"),
    "throughput-transfer: 8 slots": (40, "jobs with file transfer"),
    "latency: claim released": (2, "one job, submit to finish"),
    "submit: queue 10000": (10, "queue 10000"),
    "query: condor_q": (10, "condor_q, 100,000 jobs"),
    "query: condor_q -nobatch": (2, "condor_q -nobatch"),
    "query: condor_q -constraint -af": (2, "condor_q -constraint"),
    "query: condor_rm -all, queue empty": (3, "condor_rm -all"),
    "dag-chain: 30 nodes": (30, "DAG, a chain of 30"),
    "dag-fan: 200 nodes": (10, "DAG, a fan of 200"),
    "match: 5000 shapes x 1000 slots": (5, "matching 5,000 kinds of job"),
    "transfer: one 500 MB input": (2, "one 500 MB input"),
    "transfer: 2000 inputs of 4 kB": (3, "2,000 small inputs"),
    "memory-idle: per idle job": (4, "memory per idle job"),
    "memory-running: per running job": (30, "memory per running job"),
    "restart: whole pool after SIGKILL": (2, "restart, 100,000 jobs"),
    "start: first job finished": (1.5, "start to the first job"),
}
MOST_START_UPS = 3  # of a bare Python, for a command with little to report
MOST_EMPTY_MEGABYTES = 150

Figures = dict[str, dict[str, tuple[float, str]]]  # by name and engine


def install(directory: Path) -> Path:
    """A plain install that every account can read, since the benchmark gives up root."""
    directory.chmod(0o755)
    subprocess.run([sys.executable, "-m", "venv", directory], check=True, umask=0o022)
    pip = [f"{directory}/bin/pip", "install", "--quiet", "--constraint", "requirements.lock", "."]
    subprocess.run(pip, cwd=CHECKOUT, check=True, umask=0o022)
    return directory / "bin"


def run(ours: Path, htcondor: Path, scale: str, only: list[str]) -> Figures:
    with tempfile.NamedTemporaryFile() as report:
        engines = ["--engine", f"htcondor={htcondor}/bin:{PEERS}/htcondor-tuned.conf", "--engine", f"ours={ours}"]
        print(f"\n--scale {scale}", flush=True)
        subprocess.run(
            ["/usr/bin/python3", PEERS / "bench.py", *engines, *only, "--scale", scale, "--json", report.name]
        )
        results = json.load(report)["results"]
    figures: Figures = {}
    for result in results:
        for figure in result["figures"]:
            name = f"{result['case']}: {figure['name']}"
            figures.setdefault(name, {})[result["engine"]] = figure["value"], figure["unit"]
    return figures


def bare_start_ms(python: Path) -> float:
    def once() -> float:
        began = time.perf_counter()
        subprocess.run([python, "-c", "pass"], check=True)
        return (time.perf_counter() - began) * 1000

    return statistics.median(once() for _ in range(60))


def judge(figures: Figures, python: Path) -> dict[str, float]:
    """Prints each target, and returns the ratios by their labels."""

    def show(label: str, found: str, wanted: str, is_met: bool) -> None:
        print(f"{label:40} {found:>9}  {wanted:>9}  {'' if is_met else 'MISSED'}")

    print(f"\n{'at full scale':40} {'found':>9}  {'target':>9}")
    ratios = {}
    for name, (target, label) in TARGETS.items():
        if len(pair := figures.get(name, {})) == 2:
            (theirs, unit), (ours, _) = pair["htcondor"], pair["ours"]
            ratio = ratios[label] = ours / theirs if unit.endswith("/s") else theirs / ours
            show(label, f"{ratio:.1f}x", f"{target}x", ratio >= target)
    bare = bare_start_ms(python)
    for name, pair in figures.items():
        value = pair.get("ours", (float("inf"),))[0]
        if name.startswith("commands: "):
            show(name, f"{value:.0f} ms", f"{MOST_START_UPS * bare:.0f} ms", value <= MOST_START_UPS * bare)
        elif name == "memory-idle: empty pool":
            show(name, f"{value:.0f} MB", f"{MOST_EMPTY_MEGABYTES} MB", value <= MOST_EMPTY_MEGABYTES)
    return ratios


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--htcondor", type=Path, default="/opt/htcondor", help="installed there if it is missing")
    parser.add_argument("--scale", choices=["small", "full"], help="only this one")
    parser.add_argument("--only", metavar="CASE,...")
    parser.add_argument("--chart", type=Path, help="draw the ratios in this SVG file")
    options = parser.parse_args()
    subprocess.run([PEERS / "install-htcondor", options.htcondor], check=True)
    with tempfile.TemporaryDirectory() as directory:
        ours = install(Path(directory))
        for scale in [options.scale] if options.scale else ["small", "full"]:
            figures = run(ours, options.htcondor, scale, ["--only", options.only] if options.only else [])
        ratios = judge(figures, ours / "python") if scale == "full" else {}
    if options.chart:
        options.chart.write_text(chart.draw(ratios))
    return 0


if __name__ == "__main__":
    sys.exit(main())
