import re

import pytest
from pools import until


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
