import re

import pytest
from pools import until

from pool_daemons.shadow.user_logs import UserLogs
from pool_daemons.wire.files import AppendEvents


@pytest.mark.parametrize("zeros", [0, 934, 200_000])
@pytest.mark.parametrize("written", [0, 5, 16, 20, 32])
def test_the_zeros_that_a_power_cut_leaves_in_a_log_are_replaced(tmp_path, written, zeros):
    log, text = tmp_path / "log", b"000 (1.0.0)\n...\n001 (1.0.0)\n...\n"
    log.write_bytes(text[:written] + bytes(zeros))
    logs = UserLogs()
    logs.add(AppendEvents(1, {bytes(log): text}, check=True, urgent=True))
    assert logs.work().ids == [1]
    assert log.read_bytes() == text


def test_a_new_shadow_clears_the_spool_of_ended_jobs_and_of_nothing_else(start_pool):
    pool = start_pool()
    pool.submit("executable = /bin/true").wait()
    pool.submit("executable = /bin/true\nhold = true")
    [spool] = (pool.root / "spool/users").iterdir()
    for name in "1.0", "1.uploads", "1.1", "2.0", "2.uploads", "9.0", "notes":
        (spool / name).mkdir()
    pool.kill("condor_shadow")
    pool.submit("executable = /bin/true").wait()
    until(lambda: {path.name for path in spool.iterdir()} == {"1.1", "2.0", "2.uploads", "9.0", "notes"})


@pytest.mark.slow
def test_a_daemon_that_is_killed_again_and_again_is_not_taken_for_broken(start_pool):
    pool = start_pool()
    for _ in range(6):
        until(lambda: pool.processes("condor_negotiator"))
        pool.kill("condor_negotiator")
    pool.submit("executable = /bin/true").wait()
    pauses = re.findall(r"Starting it again in (\d+) s", (pool.root / "log/MasterLog").read_text())
    assert len(pauses) == 6 and max(map(int, pauses)) <= 1
