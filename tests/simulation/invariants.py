"""What must hold whatever the seed: of programs as they start, and of the pool once faults have stopped."""

from collections import Counter, defaultdict

from pool_daemons.jobs.status import COMPLETED, PARALLEL, REMOVED
from pool_daemons.wire.requests import Selection

SUBMITTED, TERMINATED, ABORTED = 0, 5, 9


def identify(run):
    """Run 12.0.3n1 of host h is node 1 in the third attempt at job (h, "12.0")."""
    attempt, _, node = run.id.partition("n")
    name, _, number = attempt.rpartition(".")
    return (run.schedd.host, name), int(number), int(node or 0)


class Witness:
    """Sees every program of the pool, which no daemon can."""

    def __init__(self):
        self.live = defaultdict(set)  # each job's (attempt, node)
        self.placed, self.succeeded = defaultdict(set), defaultdict(set)  # the nodes of each (job, attempt)
        self.forced_out = set()  # without waiting for their workers
        self.starts = Counter()
        self.safe_progress = Counter()

    def prepared(self, run):
        job, attempt, node = identify(run)
        self.placed[job, attempt].add(node)

    def started(self, run, progress):
        job, attempt, node = identify(run)
        live = self.live[job]
        assert all(other == attempt and peer != node for other, peer in live), f"two live runs: {run.id} and {live}"
        live.add((attempt, node))
        if run.waits:
            nodes = run.job.lookup("currenthosts")
            assert len(self.placed[job, attempt]) == nodes, f"{run.id} started before all its nodes had a place"
        assert progress >= self.safe_progress[job], f"{run.id} has lost a checkpoint"
        if run.transfers:  # a program carries on only from a checkpoint that the schedd has committed
            self.safe_progress[job] = progress
        self.starts[job] += not node and not run.started

    def storing(self, host, changes):
        """A job that its schedd may start again, or calls finished, must be dead already."""
        for job in *changes.jobs, *changes.finished:
            if (name := (host, str(job))) not in self.forced_out and (live := self.live.get(name)):
                attempt = job.run and job.lookup("numshadowstarts")
                assert {other for other, _ in live} == {attempt}, f"the schedd has let go of {job}, which still runs"

    def ended(self, run, status):
        job, attempt, node = identify(run)
        self.live[job].remove((attempt, node))
        if status == 0:
            self.succeeded[job, attempt].add(node)


def check_pool(pool):
    for schedd in pool.schedds:
        core = schedd.core
        stuck = [(str(job), job.status, job.run and job.run.id) for job in core.queue]
        assert not stuck, f"jobs are stuck on {schedd.host}: {stuck}"
        check_endings(schedd.host, schedd.disk, pool.witness)
        assert not schedd.disk.store.load().events and not core.claims.by_id and not core.streams.routes
        assert not any(core.queue.bytes_of.values()), "jobs that have left still count against their owner"
        assert not core.parallel.gangs and not any(worker.runs for worker in core.workers.by_address.values())
    assert not any(pool.witness.live.values())
    for startd in pool.startds.values():
        core = startd.core
        assert not core.claims.by_id and not core.streams.routes and not core.runs.by_scratch, f"{startd.host} is busy"


def check_endings(host, disk, witness):
    history = list(disk.store.history(Selection(), "", forwards=True))
    names = set(map(str, history))
    assert len(names) == len(history), "a job is in history twice"
    assert disk.accepted <= names, f"acknowledged jobs were lost: {sorted(disk.accepted - names)}"
    stories = defaultdict(list)
    for event in disk.user_log:
        code, job = event.split()[:2]
        stories[".".join(str(int(part)) for part in job.strip("()").split(".")[:2])].append(int(code))
    assert stories.keys() == names
    for job in history:
        story, ending = stories[str(job)], {COMPLETED: TERMINATED, REMOVED: ABORTED}[job.status]
        decisive = [code for code in story if code in (SUBMITTED, TERMINATED, ABORTED)]
        assert decisive == [SUBMITTED, ending] == [story[0], story[-1]], f"the log of {job} has the events {story}"
        if job.status == COMPLETED:
            assert str(job) not in disk.removed, f"{job} completed after its removal was acknowledged"
            check_result(job, disk, witness.succeeded[(host, str(job)), job.lookup("numshadowstarts")])


def check_result(job, disk, succeeded):
    """It is that of the job's last run, which succeeded."""
    run = f"{job}.{job.lookup('numshadowstarts')}"
    is_parallel = job.cluster.universe == PARALLEL
    needed = set(range(job.lookup("minhosts"))) if job.lookup("parallelshutdownpolicy") else {0}
    assert needed <= succeeded and job.lookup("exitcode") == 0, f"{run} completed, but only {succeeded} succeeded"
    if job.lookup("shouldtransferfiles") == "YES":
        for name, writer in [(f"{run}n{node}",) * 2 for node in needed] if is_parallel else [(str(job), run)]:
            assert disk.outputs.get(name, b"").endswith(f" {writer}:0".encode()), f"{name} has the wrong output"
