import re

import pytest
from pools import until


@pytest.mark.slow
def test_a_daemon_that_is_killed_again_and_again_is_not_taken_for_broken(start_pool):
    pool = start_pool()
    for _ in range(6):
        until(lambda: pool.processes("condor_negotiator"))
        pool.kill("condor_negotiator")
    pool.submit("executable = /bin/true").wait()
    pauses = re.findall(r"Starting it again in (\d+) s", (pool.root / "log/MasterLog").read_text())
    assert len(pauses) == 6 and max(map(int, pauses)) <= 1
