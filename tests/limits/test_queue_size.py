"""One user's queued jobs may take only so much of the schedd's memory."""

import pytest
from limits.conftest import capped
from pools import until

from pool_daemons.dagman.outline import STATES

pytestmark = [pytest.mark.slow, pytest.mark.ci]

LIMIT_MB, KNOB = 48, "POOL_MAX_QUEUE_MB_PER_OWNER"
HELD_JOB = "executable = /bin/true\nhold = true\n"
BULK = {
    "texts": f'+Note = "$(Process){"x" * 100_000}"\nqueue 50',
    "shared texts": f'+Note = "{"x" * 900_000}"\nqueue',
    "expressions": f"+Sum = size({{$(Cluster){',-A' * 30_000}}})\nqueue",
    "attributes": "".join(f"+A{n} = $(Process)\n" for n in range(500)) + "queue 200",
    "latent jobs": "max_materialize = 1\nqueue 20000",
}


@pytest.fixture
def pool(tmp_path):
    pool = capped(tmp_path, f"{KNOB} = {LIMIT_MB}")
    pool.start()
    yield pool
    pool.stop()


def fill(pool, bulk):
    """Returns how many submissions were accepted."""
    pool.write("bulk.sub", f"{HELD_JOB}{bulk}\n")
    for accepted in range(100):
        if (done := pool.run("condor_submit", "bulk.sub", check=False)).returncode:
            assert f"would take over {LIMIT_MB} MiB, which is {KNOB}" in done.stderr
            return accepted
    raise AssertionError("nothing was refused")


def schedd_mb(pool):
    return pool.processes("condor_schedd")[0].memory_info().rss >> 20


@pytest.mark.parametrize("kind", BULK)
def test_the_limit_bounds_memory_and_outlasts_a_restart(pool, kind):
    before = schedd_mb(pool)
    accepted = fill(pool, BULK[kind])
    assert accepted > 1 and schedd_mb(pool) - before < 2 * LIMIT_MB
    pool.kill("condor_schedd")
    until(lambda: not pool.run("condor_q", "-totals", check=False).returncode)
    assert fill(pool, BULK[kind]) <= 1
    pool.run("condor_rm", "-all")
    assert fill(pool, BULK[kind]) == accepted


def test_edits_count_and_may_always_shrink_a_job(pool):
    cluster = pool.submit(f"{HELD_JOB}queue 400")
    long = f'"{"x" * 100_000}"'
    pool.run("condor_qedit", cluster, "First", long)
    assert KNOB in pool.run("condor_qedit", cluster, "Second", long, check=False).stderr
    assert fill(pool, "queue") == 0
    pool.run("condor_qedit", cluster, "First", "0")
    pool.submit("executable = /bin/true").wait()


def test_a_dag_carries_on_when_its_owner_passes_the_limit(pool):
    pool.script("node.sh", 'touch "$WORK/started"; await "$1"')
    pool.write("node.sub", "executable = node.sh\narguments = go\nqueue\n")
    pool.write("job.dag", "JOB only node.sub\n")
    pool.run("condor_submit_dag", "job.dag")
    until((pool.work / "started").exists)
    cluster = pool.submit(f"{HELD_JOB}queue 600")
    assert KNOB in pool.run("condor_qedit", cluster, "Note", f'"{"x" * 100_000}"', check=False).stderr
    pool.run("condor_qedit", "1", STATES, "0")  # so that its next edit is longer
    pool.write("go")
    assert until(lambda: pool.rows("condor_history", "1", "-af", "ExitCode")) == [["0"]]
    assert "cannot show this DAG's progress" in pool.read("job.dag.dagman.out")
