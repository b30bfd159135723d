import asyncio
import os
import subprocess
import sys
import time

import pytest
import uvloop
from pools import is_alive, until

from pool_daemons.classad import Ad, evaluate
from pool_daemons.startd.host import ProbeReports, activity, benchmarks, watch_host


class Watch:
    def __init__(self, configure):
        self.configure = configure
        self.ad, self.updates, self.log, self.reports = Ad(), [], [], ProbeReports()

    def publish(self, changes):
        self.updates.append(changes)
        for name, value in changes.items():
            self.ad.pop(name)
            if value is not None:
                self.ad[name] = value

    def run(self, text, until, job_load=0.0):
        async def watch():
            config = self.configure(f"POLLING_INTERVAL = 0.1\n{text}")
            task = asyncio.create_task(
                watch_host(config, lambda: job_load, self.publish, self.log.append, self.reports)
            )
            async with asyncio.timeout(60):
                await asyncio.sleep(0)
                while not until() and not task.done():
                    await asyncio.sleep(0.005)
            task.cancel()
            with pytest.raises(asyncio.CancelledError):
                await task

        uvloop.run(watch())

    def history(self, name):
        return [update[name] for update in self.updates if name in update]


@pytest.fixture
def watch(configure):
    return Watch(configure)


def probe(path, **knobs):
    knobs = {"EXECUTABLE": path, "PERIOD": "0.02s"} | knobs
    lines = [f"STARTD_CRON_{path.name}_{knob} = {value}\n" for knob, value in knobs.items()]
    return f"STARTD_CRON_JOBLIST = $(STARTD_CRON_JOBLIST) {path.name}\n" + "".join(lines)


def test_only_changes_are_published_and_jobs_are_never_more_than_the_whole_load(watch, monkeypatch):
    loads = iter([1.0, 1.0, 3.0])
    monkeypatch.setattr(os, "getloadavg", lambda: (next(loads, 3.0), 0, 0))
    watch.run("", lambda: watch.ad.get("LoadAvg") == 3, job_load=2.0)
    assert watch.history("TotalLoadAvg") == [1, 3]
    assert watch.history("CondorLoadAvg") == [1, 2]
    assert watch.ad["ClockDay"] in (int(time.strftime("%w", time.localtime(time.time() - ago))) for ago in (0, 60))
    assert "Mips" not in watch.ad


def test_a_periodic_probe_sets_changes_and_withdraws_attributes(watch, script):
    body = """echo x >> runs; echo "Runs = $(wc -l < runs)"; printf 'Said = "%s/%s"\\r\\n' "$1" "$WORD"
        [ -e seen ] || echo 'First = true'; touch seen; echo 'not an attribute'; echo grumble >&2"""
    text = probe(script("p", body), PREFIX="my_", ARGS="\"'a b'\"", ENV="\"WORD='c d'\"")
    watch.run(text, lambda: watch.ad.get("my_Runs", 0) >= 3)
    assert watch.history("my_Runs")[:3] == [1, 2, 3]
    assert watch.history("my_Said") == ["a b/c d"]
    assert watch.history("my_First") == [True, None]
    assert [sum(clue in line for line in watch.log) for clue in ("not an attribute", "grumble")] == [1, 1]


def test_a_continuous_probe_reports_for_some_slots_and_dies_with_the_watch(watch, script):
    body = """printf 'V = 1\\nSlotId = 1\\n- one\\nV = 2\\nSlotMergeConstraint = TARGET.Cpus > 4\\n-two update:true\\n'
        sleep 300 & printf 'V = 10\\nChild = %s\\n-\\n' $!; wait"""
    text = probe(script("p", body), MODE="WaitForExit") + probe(script("q", "echo W = 1"), SLOTS="2, 3")
    watch.run(text, lambda: "Child" in watch.ad and "W" in watch.ad)
    slots = [Ad({"SlotID": number, "Cpus": cpus}) for number, cpus in [(1, 1), (2, 8), (3, 1)]]
    assert [evaluate(watch.ad["V"], slot) for slot in slots] == [1, 2, 10]
    assert [evaluate(watch.ad["W"], slot) == 1 for slot in slots] == [False, True, True]
    until(lambda: not is_alive(watch.ad["Child"]), 20)


def test_a_reconfiguration_keeps_reruns_or_drops_a_probes_attributes(watch, script):
    def counter(name, **knobs):
        return probe(
            script(name, f"echo x >> {name}.runs; echo {name} = $(wc -l < {name}.runs)"), MODE="OneShot", **knobs
        )

    kept = counter("once") + counter("again", RECONFIG_RERUN=True, CONDITION="TotalCpus == 4")
    kept += counter("never", CONDITION="TotalCpus > 4")
    watch.run(kept + counter("dropped"), lambda: len(watch.reports.finished) == 4)
    watch.run(kept, lambda: watch.ad["again"] == 2)
    assert [watch.ad.get(name) for name in ("once", "again", "never", "dropped")] == [1, 2, None, None]


def test_bad_probes_are_logged_and_stop_nothing(watch, script, tmp_path):
    text = probe(tmp_path / "absent") + probe(script("hung", "sleep 300"), KILL=True, PERIOD="0.1s")
    text += probe(script("endless", "exec cat /dev/zero"), PERIOD="1h") + probe(
        script("failing", "exit 3"), PERIOD="1m"
    )
    text += probe(script("wordy", "seq -f 'A%g = 1' 5000"), PERIOD=60)
    clues = [
        "absent: cannot be run",
        "hung: killed",
        "endless: cannot",
        "failing: ended with status 3",
        "1000 attributes",
    ]
    watch.run(text, lambda: all(any(clue in line for line in watch.log) for clue in clues))
    assert "A1" not in watch.ad


def test_benchmarks_run_once_for_a_processor(watch, configure, monkeypatch, tmp_path):
    monkeypatch.setattr(benchmarks, "DELAY_SECONDS", 0)
    (tmp_path / "benchmarks").write_text('Mips = 1\nKFlops = 1\nLastBenchmark = 1\nCpuModel = "another"\n')
    watch.run("RUNBENCHMARKS = LastBenchmark == 0", lambda: "Mips" in watch.ad)
    assert watch.ad["KFlops"] > watch.ad["Mips"] > 100
    monkeypatch.setattr(benchmarks, "DELAY_SECONDS", 3600)
    restarted = Watch(configure)
    restarted.run("RUNBENCHMARKS = True", lambda: "Mips" in restarted.ad)
    assert restarted.ad["Mips"] == watch.ad["Mips"]


@pytest.fixture
def terminal(monkeypatch, tmp_path):
    """A real terminal, last used long ago, on a host where nothing else shows activity."""
    keyboard, line = os.openpty()
    name = os.ttyname(line)
    os.utime(name, (1, 1))
    monkeypatch.setattr(activity.glob, "glob", lambda pattern: [name] if "pts" in pattern else [])
    monkeypatch.setattr(activity.psutil, "boot_time", lambda: time.time() - 1000)
    monkeypatch.setattr(activity, "SEATS", tmp_path)
    monkeypatch.setattr(activity, "INTERRUPTS", tmp_path / "interrupts")
    yield keyboard, line
    os.close(keyboard)
    os.close(line)


def busy(monitor):
    return {name for name, seconds in monitor.idle_attributes().items() if seconds < 500}


def test_typing_at_a_terminal_counts_and_output_does_not(configure, terminal):
    keyboard, line = terminal
    monitor = activity.Activity(configure("CONSOLE_DEVICES ="))
    os.write(line, b"output\n")
    assert busy(monitor) == set()
    os.write(keyboard, b"ls\n")
    os.read(line, 10)
    assert busy(monitor) == {"KeyboardIdle"}


def test_a_jobs_own_terminal_is_not_the_owner(configure, terminal, monkeypatch):
    keyboard, line = terminal
    code = "import setproctitle as s, subprocess as p; s.setproctitle('condor_procd'); p.run(['setsid', '-c', 'cat'])"
    with subprocess.Popen([sys.executable, "-c", code], stdin=line, stdout=subprocess.PIPE) as procd:
        try:
            monkeypatch.setattr(os, "getppid", os.getpid)
            os.write(keyboard, b"ls\n")
            assert procd.stdout.readline() == b"ls\n"
            assert busy(activity.Activity(configure("CONSOLE_DEVICES ="))) == set()
        finally:
            os.write(keyboard, b"\x04")


def test_a_desktop_is_busy_until_it_says_otherwise(configure, terminal, script, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    (tmp_path / "seat0").write_text("IS_SEAT0=1\nACTIVE=c2\nACTIVE_UID=1000\n")
    for session, expected in [
        ("Type=wayland Class=user IdleHint=no", {"KeyboardIdle", "ConsoleIdle"}),
        ("Type=x11 Class=greeter IdleHint=no", set()),
        (f"Type=x11 Class=user IdleHint=yes IdleSinceHint={int(time.time() - 600)}000000", set()),
    ]:
        script("loginctl", f'[ "$*" = "show-session c2" ] && printf "%s\\n" {session}')
        assert busy(activity.Activity(configure("CONSOLE_DEVICES ="))) == expected


def test_a_built_in_keyboard_shows_in_its_interrupts(configure, terminal, tmp_path):
    table = "  0:  {} 0  IO-APIC 2-edge  timer\n  1:  {} 0  IO-APIC 1-edge  i8042\n"
    (tmp_path / "interrupts").write_text(table.format(1, 9))
    monitor = activity.Activity(configure("CONSOLE_DEVICES ="))
    for counts, expected in [((2, 9), set()), ((2, 10), {"KeyboardIdle", "ConsoleIdle"})]:
        (tmp_path / "interrupts").write_text(table.format(*counts))
        assert busy(monitor) == expected
