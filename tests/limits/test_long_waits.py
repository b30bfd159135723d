"""The time limits that take minutes, sat out in full."""

import time

import pytest
from access.callers import COMMIT, NEW_CLUSTER, NEW_JOB, SET, SPOOLING_JOB
from clients.cedar_client import MANAGE_QUEUE, Client, honestly
from pools import until

from pool_daemons.wire.cedar.expressions import spell


def submit_for_upload(pool):
    with Client(pool.port) as client:
        client.begin(MANAGE_QUEUE, honestly)
        client.ask(NEW_JOB, cluster := client.ask(NEW_CLUSTER).integer())
        for name, value in SPOOLING_JOB.items():
            client.ask(SET, cluster, -1, spell(value), name)
        assert client.ask(COMMIT).integer() == 0
    return cluster


@pytest.mark.slow
@pytest.mark.waits
@pytest.mark.timeout(4000)
def test_a_silent_caller_and_a_job_without_its_inputs_are_given_up_on_in_time(start_pool):
    pool, began = start_pool(), time.monotonic()
    cluster = submit_for_upload(pool)
    with Client(pool.port) as silent:
        silent.begin(MANAGE_QUEUE, honestly)
        silent.socket.settimeout(700)
        assert silent.is_dropped() and time.monotonic() - began >= 300
    time.sleep(began + 3590 - time.monotonic())
    assert pool.rows("condor_q", cluster, "-af", "JobStatus") == [["5"]]
    reason = until(lambda: pool.out("condor_history", cluster, "-af", "RemoveReason"), 100)
    assert "never uploaded" in reason
