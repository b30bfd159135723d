import contextlib
import random
import shutil
import sqlite3

import msgpack
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pools import ABORTED, EXECUTING, HELD, SUBMITTED, TERMINATED, until

from pool_daemons.classad import Ad
from pool_daemons.errors import PoolError
from pool_daemons.schedd.job import Cluster, Job
from pool_daemons.schedd.queue import Changes
from pool_daemons.schedd.salvage import salvage
from pool_daemons.schedd.store import Store, rows_for

PAGE = 4096
CLUSTERS, PROCS = 30, 20
ALL_JOBS = {(cluster, proc) for cluster in range(1, CLUSTERS + 1) for proc in range(PROCS)}


@contextlib.contextmanager
def opened(path):
    store = Store(str(path))
    try:
        yield store
    finally:
        store.tally.close()


@pytest.fixture(scope="module")
def crashed(tmp_path_factory):
    """A spool as a killed schedd leaves it. Its last five clusters are only in the write-ahead log."""
    live, copy = tmp_path_factory.mktemp("live"), tmp_path_factory.mktemp("copy")
    with opened(live / "queue.db") as store:
        store.load()
        for number in range(1, CLUSTERS + 1):
            cluster = Cluster(number, 2001, Ad({"Owner": "ada", "TotalSubmitProcs": PROCS, "JobStatus": 1}))
            jobs = {Job(cluster, proc, {"Args": f"{number} {proc} " * 30}): False for proc in range(PROCS)}
            store.stage(rows_for(Changes([cluster], jobs)))
            store.commit()
            store.count_commit()
            if number == CLUSTERS - 5:
                store.consolidate()
        shutil.copytree(live, copy, dirs_exist_ok=True)
    return copy


def scribble(path, start, length=PAGE):
    with path.open("r+b") as file:
        file.seek(start)
        file.write(random.Random(start).randbytes(length))


def truncate(path, share):
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * share)])


def contents(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir() if path.name in ("queue.db", "queue.db-wal")}


def sound_jobs(path):
    with opened(path) as store:
        recovered = store.load()
    jobs = [job for cluster in recovered.clusters for job in cluster.jobs.values() if job not in recovered.damaged]
    return {(job.cluster.id, job.proc): job.own for job in jobs}


DAMAGE = {
    "truncated": (lambda db, wal: truncate(db, 0.5), 300),
    "emptied": (lambda db, wal: truncate(db, 0), 100),
    "missing": (lambda db, wal: db.unlink(), 100),
    "no header": (lambda db, wal: (scribble(db, 0), wal.unlink()), 500),
    "a bad page": (lambda db, wal: scribble(db, 12 * PAGE), 550),
    "no log": (lambda db, wal: wal.unlink(), 500),
    "half a log": (lambda db, wal: truncate(wal, 0.5), 520),
    "a bad log": (lambda db, wal: scribble(wal, 0, 32), 500),
}


@pytest.mark.parametrize("kind", DAMAGE)
def test_a_damaged_queue_is_refused_untouched_and_salvage_keeps_the_rest(crashed, tmp_path, kind):
    spoil, at_least = DAMAGE[kind]
    shutil.copytree(crashed, spool := tmp_path / "spool")
    spoil(spool / "queue.db", spool / "queue.db-wal")
    before = contents(spool)
    with pytest.raises(PoolError, match=r"is damaged.*poolctl salvage"):
        sound_jobs(spool / "queue.db")
    assert before.items() <= contents(spool).items()
    said = salvage(spool / "queue.db")
    jobs = sound_jobs(spool / "queue.db")
    assert len(jobs) >= at_least and f"Kept {len(jobs)} queued" in said[0]
    assert all(own["Args"] == f"{number} {proc} " * 30 for (number, proc), own in jobs.items())
    assert before.items() <= contents(next(spool.glob("queue.db-damaged-2*"))).items()


@settings(derandomize=True, deadline=None, max_examples=20)
@given(st.lists(st.integers(0, 40), min_size=1, max_size=4))
def test_bad_pages_never_shorten_the_queue_unannounced(crashed, tmp_path_factory, pages):
    shutil.copytree(crashed, spool := tmp_path_factory.mktemp("spool"), dirs_exist_ok=True)
    for page in pages:
        scribble(spool / "queue.db", page * PAGE)
    try:
        assert sound_jobs(spool / "queue.db").keys() == ALL_JOBS
    except PoolError:
        said = " ".join(salvage(spool / "queue.db"))
        assert sound_jobs(spool / "queue.db").keys() == ALL_JOBS or "could not be read" in said


def test_salvage_makes_no_empty_queue(crashed, tmp_path):
    shutil.copytree(crashed, tmp_path, dirs_exist_ok=True)
    (tmp_path / "queue.db-wal").unlink()
    truncate(tmp_path / "queue.db", 0)
    with pytest.raises(PoolError, match="no job can be read"):
        salvage(tmp_path / "queue.db")
    assert contents(tmp_path) == {"queue.db": b""}


@contextlib.contextmanager
def schedd_off(pool):
    pool.run("condor_off", "-schedd")
    until(lambda: not pool.processes("condor_schedd"))
    yield pool.root / "spool/queue.db"
    pool.run("condor_on", "-schedd")


def execute(path, statement, *parameters):
    with contextlib.closing(sqlite3.connect(path)) as database, database:
        assert database.execute(statement, parameters).rowcount


@pytest.mark.slow
@pytest.mark.ci
def test_commands_name_the_damage_and_a_running_job_outlives_the_salvage(start_pool):
    pool = start_pool()
    job = pool.submit_script("await go")
    job.event(EXECUTING)
    assert "is in use" in pool.run("poolctl", "salvage", check=False).stderr
    with schedd_off(pool) as queue:
        scribble(queue, 0)
    for command in (["condor_q"], ["condor_submit", "job.sub"]):
        said = pool.run(*command, check=False)
        assert said.returncode == 1 and "is damaged" in said.stderr and "poolctl salvage" in said.stderr
    pool.write("go")
    assert "Kept 1 queued job" in pool.out("poolctl", "salvage")
    pool.run("condor_on", "-schedd")
    assert job.wait().story() == [SUBMITTED, EXECUTING, TERMINATED]
    assert pool.submit_script("true").wait().id > job.id


def test_one_bad_row_holds_one_job_for_good(start_pool):
    pool = start_pool()
    done = pool.submit_script("true").wait()
    jobs, other = (pool.submit_script("true", "hold = true\nqueue 2") for _ in range(2))
    with schedd_off(pool) as queue:
        execute(queue, "UPDATE jobs SET ad = x'c1ff' WHERE cluster = ? AND proc = 0", jobs.id)
        execute(queue, "UPDATE clusters SET ad = x'c1' WHERE id = ?", other.id)
        execute(queue, "UPDATE history SET ad = 7")
    assert "its record in the queue is damaged" in jobs.event(HELD, proc=0)
    assert "job 2.0: b'\\xc1\\xff'" in (pool.root / "spool/queue.db-damaged-records").read_text()
    pool.run("condor_release", "-all", check=False)
    jobs.event(TERMINATED, proc=1)
    assert jobs.queued("ProcId", "JobStatus") == [["0", "5"]] and other.queued("JobStatus") == [["5"], ["5"]]
    assert done.history()["Quarantined"] == "damage"
    pool.run("condor_rm", "-all")
    jobs.event(ABORTED, proc=0)
    assert not pool.out("condor_q", "-af", "ProcId")


@pytest.mark.parametrize(
    ("attribute", "size"),
    [("PeriodicRemove", 1), pytest.param("Requirements", 30, marks=pytest.mark.slow)],
)
def test_jobs_that_crash_the_schedd_are_held_and_the_others_run(start_pool, attribute, size):
    """No known ad does that, so one is planted with an expression that condor_submit would have refused."""
    pool = start_pool()
    bad, good = (pool.submit_script("true", f"hold = true\nqueue {count}") for count in (size, 1))
    with schedd_off(pool) as queue:
        record = msgpack.packb({"JobStatus": 1, attribute: ["((("]})
        execute(queue, "UPDATE jobs SET ad = ? WHERE cluster = ?", record, bad.id)
    assert "met a bug in handling job 1." in bad.event(HELD, size)
    pool.run("condor_release", good)
    good.wait()
    pool.run("condor_qedit", bad, attribute, str(attribute == "Requirements"))
    pool.run("condor_release", bad)
    bad.wait()


@pytest.mark.slow
def test_damaged_accounts_are_kept_and_matching_goes_on_with_what_could_be_read(start_pool):
    pool = start_pool()
    for name, factor in (("ada", 11), ("bob", 22), ("cyd", 33)):
        pool.run("condor_userprio", "-setfactor", f"{name}@test", factor)
    path = pool.root / "spool/accounts.json"
    path.write_bytes(damaged := path.read_bytes().replace(b'"factor":11', b"\0\xff")[:-2])
    pool.kill("condor_negotiator")
    pool.submit_script("true").wait()
    factors = dict(pool.rows("condor_userprio", "-allusers", "-af", "Name", "PriorityFactor"))
    assert [float(factors[f"{name}@test"]) for name in ("ada", "bob", "cyd")] == [11, 22, 33]
    assert [kept.read_bytes() for kept in path.parent.glob("accounts.json-damaged-*")] == [damaged]
    assert "accounts.json is damaged" in (pool.root / "log/NegotiatorLog").read_text()


@pytest.mark.slow
def test_a_killed_schedd_notices_a_lost_log_and_root_salvages_as_condor(site):
    site.up()
    kept = site.queue("ada", "executable = /bin/true\nhold = true")
    site.stop()
    site.up()
    site.queue("ada", "executable = /bin/true\nhold = true")
    (site.files / "pool/spool/queue.db-wal").unlink()
    site.kill("condor_schedd")
    assert "queue.db-wal is missing or damaged" in site.refusal("ada", "condor_q")
    assert "with sudo" in site.attempt("ada", "poolctl", "salvage").stderr
    assert "Up to 1 of the latest commits" in site.run("root", "poolctl", "salvage")
    site.run("root", "condor_on", "-schedd")
    assert site.queued("ada", "ClusterId") == [kept]
    site.assert_serves("bob")
