import os
import signal
import subprocess
import sys

import pytest

from pool_daemons.procd import procfs
from pool_daemons.procd.hierarchy import existing_cgroups
from pool_daemons.procd.settings import Settings
from pool_daemons.wire.processes import Exited, Signal

MB = 1024 * 1024
WAIT_FOR_PID = "until [ -s {0} ]; do sleep 0.01; done"


def daemon(name, prefix=""):
    """Shell text that leaves behind a process with no parent, session or environment, and its pid in `name`."""
    inner = f"{prefix} echo $$ > {name}; exec /bin/sleep 300"
    return f"(setsid env -i /bin/bash -c '{inner}' &); {WAIT_FOR_PID.format(name)}"


def python(code):
    return (sys.executable, "-I", "-S", "-c", code)


def test_each_job_takes_its_own_daemon_with_it(procd, startd):
    first = startd.start(f"{WAIT_FOR_PID.format('b')}; {daemon('a')}; sleep 300")
    second = startd.start(f"{daemon('b')}; sleep 300")
    a, b = procd.pid_in("a"), procd.pid_in("b")
    startd.send(Signal(first.id, signal.SIGTERM))
    startd.receive(Exited, first.id)
    assert (procd.alive(a), procd.alive(b)) == (False, True)
    startd.send(Signal(second.id, signal.SIGKILL))
    startd.receive(Exited, second.id)
    assert not procd.alive(b)


def test_a_daemon_that_shed_its_mark_survives_other_jobs_but_not_its_own(procd, startd):
    other = startd.start("sleep 300")
    owner = startd.start(f"{daemon('a', 'ulimit -x 5;')}; sleep 300")
    pid = procd.pid_in("a")
    for job, survives in ((other, True), (owner, False)):
        startd.send(Signal(job.id, signal.SIGTERM))
        startd.receive(Exited, job.id)
        assert procd.alive(pid) == survives


def test_stop_and_continue_reach_the_whole_tree(procd, startd):
    job = startd.start(f"{daemon('a')}; exec sleep 300")
    pids = [job.pid, procd.pid_in("a")]
    # A shell that is stopped within vfork shows as waiting, not as stopped.
    procd.until(lambda: all(procfs.read(f"/proc/{pid}/comm") == b"sleep\n" for pid in pids))

    def stopped():
        return {b"T (stopped)" in procfs.read(f"/proc/{pid}/status") for pid in pids}

    startd.send(Signal(job.id, signal.SIGSTOP))
    procd.until(lambda: stopped() == {True})
    startd.send(Signal(job.id, signal.SIGCONT))
    procd.until(lambda: stopped() == {False})
    procd.until(lambda: startd.measure()[job.id].processes == 2)


def test_a_new_supervisor_waits_for_the_old_ones_jobs_and_spares_the_other_daemons(procd, startd):
    local = procd.supervise("schedd").start("sleep 300")
    job = startd.start(f"{daemon('a')}; sleep 300")
    pids = [job.pid, procd.pid_in("a")]
    startd.close()
    procd.supervise()
    assert not any(map(procd.alive, pids))
    assert procd.alive(local.pid)


def test_only_the_masters_end_ends_procd_and_everything_with_it(procd, startd):
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        procd.process.send_signal(number)
    job = startd.start(f"{daemon('a')}; sleep 300")
    pids = [job.pid, procd.pid_in("a")]
    assert procfs.read(f"/proc/{procd.process.pid}/cmdline").startswith(b"condor_procd")
    assert b"CONDOR_CONFIG=/a/config" in procfs.read(f"/proc/{procd.process.pid}/environ")
    assert procd.stop() == 0
    assert not any(map(procd.alive, pids))
    assert existing_cgroups(Settings(**procd.settings).pool_id) == []


@pytest.mark.parametrize("confinement", ["tree", "cgroup"])
def test_a_killed_procds_jobs_die_before_the_next_one_serves(start_procd, confinement):
    old = start_procd(confinement)
    job = old.supervise().start(f"{daemon('a')}; sleep 300")
    pids = [job.pid, old.pid_in("a")]
    ours, neighbour = (
        subprocess.Popen(["/bin/sleep", "300"], env={"_CONDOR_SCRATCH_DIR": f"{old.root}/{name}/dir_1"})
        for name in ("execute", "execute2")
    )
    try:
        old.process.kill()
        old.process.wait()
        assert all(map(old.alive, pids))
        start_procd(confinement).supervise()
        assert not any(map(old.alive, [*pids, ours.pid]))
        assert old.alive(neighbour.pid)
    finally:
        for process in (ours, neighbour):
            process.kill()
            process.wait()


def test_usage_is_the_jobs_own(startd):
    busy = startd.run(*python("import time\nheld = b'x' * (80 << 20)\nwhile time.process_time() < 0.15: pass")).usage
    assert 80 * MB < busy.peak_memory_bytes < 110 * MB
    assert 0.1 < busy.user_seconds + busy.system_seconds < 1
    tiny = startd.run("/bin/true").usage
    assert tiny.peak_memory_bytes < 4 * MB
    assert tiny.user_seconds + tiny.system_seconds < (busy.user_seconds + busy.system_seconds) / 3


def test_shared_pages_count_once_and_mapped_files_not_at_all(procd, startd):
    if "tmpfs" in file_system_of(procd.work):
        pytest.skip("files in tmpfs are memory")
    code = """
import mmap, os, time
held = b'x' * (20 << 20)
with open('big', 'w+b') as file:
    file.truncate(60 << 20)
    mapped = mmap.mmap(file.fileno(), 0)
sum(mapped[::4096])
if os.fork() and os.fork():
    print(os.getpid(), flush=True)
time.sleep(300)
"""
    job = startd.request(*python(code))
    procd.pid_in("out")
    usage = startd.measure()[job]
    assert usage.processes == 3
    assert 20 * MB < usage.memory_bytes < 40 * MB
    startd.send(Signal(job, signal.SIGKILL))
    assert 20 * MB < startd.receive(Exited, job).usage.peak_memory_bytes < 40 * MB


def file_system_of(path):
    return subprocess.check_output(["stat", "-f", "-c", "%T", path], text=True)


def test_the_memory_limit_kills_and_says_so(start_procd):
    startd = start_procd("cgroup").supervise()
    hog = startd.run(*python("b'x' * (200 << 20)"), memory_bytes=50 * MB, cpus=1.0)
    assert (hog.status, hog.out_of_memory) == (-signal.SIGKILL, True)
    assert hog.usage.peak_memory_bytes >= 50 * MB
    killed = startd.run("/bin/sh", "-c", "kill -KILL $$", memory_bytes=50 * MB, cpus=1.0)
    assert (killed.status, killed.out_of_memory) == (-signal.SIGKILL, False)


def test_a_limit_too_small_to_start_in_does_not_hurt_procd(start_procd):
    startd = start_procd("cgroup").supervise()
    for nice in (0, 1):
        assert startd.run(*python("b'x' * (20 << 20)"), memory_bytes=4096, nice=nice).out_of_memory
    assert startd.run("/bin/true").status == 0


def test_a_cgroup_is_reused_unless_a_job_left_memory_in_it(start_procd, tmp_path):
    startd = start_procd("cgroup").supervise()
    litter = f"/dev/shm/{tmp_path.name}-{os.getpid()}"
    try:
        seen = [
            startd.shell(f"{work} cat /proc/self/cgroup", memory_bytes=100 * MB)
            for work in ("", f"head -c 20M /dev/zero > {litter};", "")
        ]
    finally:
        os.unlink(litter)
    assert seen[0] == seen[1] != seen[2]
