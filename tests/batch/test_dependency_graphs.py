"""Dependencies in the schedd's core, against the plain meaning of each kind, with restarts in between."""

from hypothesis import given, settings
from hypothesis import strategies as st

from pool_daemons.jobs.status import COMPLETED, HELD, REMOVED
from pool_daemons.schedd.core import Schedd
from pool_daemons.schedd.settings import Settings
from pool_daemons.schedd.store import Store, rows_for
from pool_daemons.schedd.submissions import Submission, User
from pool_daemons.wire.requests import AddJobs, Selection
from pool_daemons.wire.runs import Ended


class Desk:
    def __init__(self):
        self.store, self.settings = Store(":memory:"), Settings("submit", "<submit:9618>", personal=True)
        self.restart()

    def restart(self):
        self.core = Schedd(self.settings, self.store.load(), 0, 0)
        self.commit()

    def commit(self):
        self.store.stage(rows_for(self.core.take()[0]))
        self.store.commit()

    def submit(self, dependencies, size=1):
        submission = Submission(User("ada", 2001), self.settings, self.core.queue)
        submission.add(AddJobs(submission.new_cluster(), [{}] * size, {"JobDependencies": dependencies}), 0)
        self.core.starts.admit(*submission.take())
        self.commit()

    def run_one(self, codes):
        if job := next((job for job in self.core.queue if job.group), None):
            run = self.core.runs.begin(job, None, "slot", "<submit:9618>")
            self.core.outcomes.conclude(run, Ended(run.id, "exited", status=codes[job.cluster.id][job.proc]))
            self.commit()
        return job

    def history(self):
        return list(self.store.history(Selection(), "", True))


conditions = st.lists(st.tuples(st.sampled_from(["afterok", "afternotok", "afterany"]), st.integers(0, 99)), max_size=3)
clusters = st.tuples(st.lists(st.integers(0, 1), min_size=1, max_size=3), conditions, st.sampled_from(",?"))


@settings(derandomize=True, deadline=None, max_examples=80)
@given(st.lists(st.tuples(clusters, st.integers(0, 3), st.booleans()), max_size=7))
def test_exactly_the_jobs_whose_conditions_hold_run(plan):
    desk, codes, runs = Desk(), {}, {}
    for number, ((codes[len(codes) + 1], wishes, joint), steps, restarts) in enumerate(plan, 1):
        wishes = [(kind, pick % (number - 1) + 1) for kind, pick in wishes if number > 1]
        succeeded = {parent: runs[parent] and not any(codes[parent]) for parent in runs}
        met = [kind == "afterany" or succeeded[parent] == (kind == "afterok") for kind, parent in wishes]
        runs[number] = not wishes or (all if joint == "," else any)(met)
        desk.submit(joint.join(f"{kind}:{parent}" for kind, parent in wishes), len(codes[number]))
        for _ in range(steps):
            desk.run_one(codes)
        if restarts:
            desk.restart()
    while desk.run_one(codes):
        pass
    ended = {(job.cluster.id, job.proc): job.status for job in desk.history()}
    assert ended == {(n, proc): COMPLETED if runs[n] else REMOVED for n in codes for proc in range(len(codes[n]))}


def test_one_failure_removes_a_long_chain():
    desk = Desk()
    for number in range(1500):
        desk.submit(f"afterok:{number}" if number else "")
    desk.run_one({1: [1]})
    assert [job.status for job in desk.history()] == [COMPLETED] + [REMOVED] * 1499


def test_large_parents_are_read_over_several_turns(monkeypatch):
    monkeypatch.setattr("pool_daemons.schedd.dependencies.WORK_PER_TURN", 2)
    desk = Desk()
    for _ in range(3):
        desk.submit("", size=3)
    while desk.run_one({1: [0] * 3, 2: [0] * 3, 3: [0] * 3}):
        pass
    desk.submit("afterok:1,afterok:2,afterok:3")
    job = desk.core.queue.find(4, 0)
    assert not job.group and desk.core.next_wake() == 0
    desk.commit()
    desk.commit()
    assert job.group


def test_an_unknown_job_holds_its_dependent_until_that_is_put_right():
    desk = Desk()
    desk.submit("")
    desk.submit("afterok:1.7")
    job = desk.core.queue.find(2, 0)
    assert job.status == HELD and "no earlier job 1.7" in job.own["HoldReason"]
    desk.core.actions.edit(job, {"JobDependencies": ""})
    desk.core.actions.release(job, "mended")
    assert job.group
