"""The real schedd and gridmanager cores with a model of Slurm, while both crash and the cluster misbehaves."""

import itertools
import random
from collections import Counter

import pytest

from pool_daemons.classad import parse
from pool_daemons.daemon.core import Helper
from pool_daemons.grid.core import SCHEDD, Gridmanager
from pool_daemons.grid.tasks import Fetch, InDoubt, NotSent, Refused, Sighting, Submit, Survey
from pool_daemons.jobs.status import COMPLETED, GRID, HELD, REMOVED, VANILLA
from pool_daemons.schedd.core import Schedd
from pool_daemons.schedd.settings import GridRoute, GridSettings, Settings
from pool_daemons.schedd.store import Store, rows_for
from pool_daemons.schedd.submissions import Submission, User
from pool_daemons.wire.grid import Briefing, Cleared, Forward, StopRun
from pool_daemons.wire.requests import AddJobs, Selection
from pool_daemons.wire.runs import Forget

CALL_SECONDS, JOBS = 5, 6


class ModelSlurm:
    def __init__(self, chance):
        self.chance, self.numbers = chance, itertools.count(1)
        self.jobs, self.directories, self.arriving, self.accepted = {}, {}, [], Counter()

    def running(self):
        return [name for name, state in self.jobs.values() if state == "RUNNING"]

    def accept(self, name):
        self.accepted[name] += 1
        self.jobs[number := str(next(self.numbers))] = [name, "PENDING"]
        return number

    def step(self, now):
        while self.arriving and self.arriving[0][0] <= now:
            self.accept(self.arriving.pop(0)[1])
        for number, (name, state) in list(self.jobs.items()):
            record = self.directories.get(name, {"claimed": True})
            if state == "PENDING" and self.chance(0.3):
                self.jobs[number][1] = "FAILED" if "claimed" in record else "RUNNING"
                record |= {} if "claimed" in record else {"claimed": True, "started": number}
            elif state == "RUNNING" and self.chance(0.2):
                self.jobs[number][1], record["ended"] = "COMPLETED", True
            elif state in ("COMPLETED", "CANCELLED", "FAILED") and self.chance(0.3):
                del self.jobs[number]

    def survey(self, survey):
        for name in survey.bar:
            self.directories.get(name, {})["claimed"] = True
        for number in survey.cancel:
            if self.jobs.get(number, ["", ""])[1] in ("PENDING", "RUNNING"):
                self.jobs[number][1] = "CANCELLED"
        for name in survey.discard:
            self.directories.pop(name, None)
        seen = {name: Sighting(has_directory=True) for name in self.directories}
        for name, record in self.directories.items():
            if "started" in record:
                seen[name].slurm_id, seen[name].node, seen[name].started_ago = record["started"], "node", 0
            seen[name].ended_ago = 0 if "ended" in record else None
        for number, (name, state) in self.jobs.items():
            seen.setdefault(name, Sighting()).states[number] = state
        return seen


class World:
    def __init__(self, seed):
        self.random, self.now, self.is_rough = random.Random(seed), 0.0, True
        self.store, self.slurm = Store(":memory:"), ModelSlurm(lambda odds: self.random.random() < odds)
        route = GridRoute("out", "batch slurm", parse("true"), after_seconds=2, recall_seconds=20, most_idle=2)
        grid = GridSettings(call_seconds=CALL_SECONDS, probe_seconds=2, routes={"out": route})
        self.settings = Settings("submit", "<submit:9618>", personal=True, grid=grid)
        self.start_schedd()
        for universe in (GRID, VANILLA):
            submission = Submission(User("ada", 2001), self.settings, self.schedd.queue)
            ad = {"JobUniverse": universe, "GridResource": "batch slurm"}
            submission.add(AddJobs(submission.new_cluster(), [{}] * JOBS, ad), 0)
            self.schedd.starts.admit(*submission.take())
        self.commit()

    def fault(self, odds):
        return self.is_rough and self.random.random() < odds

    def start_schedd(self):
        self.schedd, self.helper = Schedd(self.settings, self.store.load(), self.now, self.now), None
        self.manager, self.to_manager, self.to_schedd, self.tasks = Gridmanager(), [], [], []

    def commit(self):
        changes, messages = self.schedd.take()
        self.store.stage(rows_for(changes))
        self.store.commit()
        for to, message in messages:
            if isinstance(to, Helper) and to.kind == "gridmanager" and not to.lost:
                if to is not self.helper:
                    self.helper, self.manager, self.to_manager, self.to_schedd, self.tasks = (
                        to,
                        Gridmanager(),
                        [],
                        [],
                        [],
                    )
                self.to_manager.append(message)

    def some_of(self, queue):
        return [queue.pop(0) for _ in range(self.random.randint(0, len(queue)) if self.is_rough else len(queue))]

    def step(self):
        self.now += 0.5
        self.slurm.step(self.now)
        schedd, manager = self.schedd, self.manager
        schedd.now = schedd.uptime = manager.uptime = self.now
        schedd.wake()
        acts = {Briefing: manager.brief, Forward: manager.forward, Cleared: manager.cleared, StopRun: manager.stop}
        if self.helper and not self.helper.lost:
            for message in self.some_of(self.to_manager):
                (acts | {Forget: manager.forget})[type(message)](message)
            self.random.shuffle(self.tasks)
            for task in self.some_of(self.tasks):
                task()
            manager.dispatch()
            while manager.outbox:
                to, message = manager.outbox.pop(0)
                self.to_schedd.append(message) if to is SCHEDD else self.tasks.append(lambda m=message: self.work(m))
            for message in self.some_of(self.to_schedd):
                schedd.grid.handlers[type(message)](self.helper, message)
        self.meddle()
        self.start_schedd() if self.fault(0.02) else self.commit()
        if self.helper and not self.helper.lost and self.fault(0.02):
            self.helper.lost = True
            self.schedd.helper_lost(self.helper, "it ended")

    def work(self, task):
        """Does it now, and answers later."""
        manager, slurm = self.manager, self.slurm
        if isinstance(task, Survey) and self.fault(0.2):
            self.tasks.append(lambda: manager.survey_failed(task, "no answer"))
        elif isinstance(task, Survey):
            seen = slurm.survey(task)
            self.tasks.append(lambda: manager.surveyed(task, seen))
        elif isinstance(task, Fetch):
            self.tasks.append(lambda: manager.fetched(task, "no answer" if self.fault(0.2) else ""))
        else:
            assert isinstance(task, Submit)
            slurm.directories.setdefault(name := task.order.run, {})
            if self.fault(0.2):
                slurm.arriving += [(self.now + CALL_SECONDS, name)] * self.random.randint(0, 1)
                outcome = InDoubt("timed out")
            elif self.fault(0.1):
                outcome = NotSent("full") if task.order.may_wait or self.fault(0.8) else Refused("no", 0)
            else:
                outcome = slurm.accept(name), 0
            self.tasks.append(lambda: manager.submitted(task, outcome))

    def meddle(self):
        actions = self.schedd.actions
        for job in self.schedd.queue:
            if self.fault(0.01):
                actions.hold(job, "asked", 1)
            elif self.fault(0.002):
                actions.remove(job, "asked")
            elif self.fault(0.01):
                actions.steer(job, "vacate")
            elif job.status == HELD:
                assert job.own["HoldReason"] == "asked"
                if self.random.random() < 0.3:
                    actions.release(job, "asked")

    def check(self):
        running = Counter(name.rpartition(".")[0] for name in self.slurm.running())
        assert max(running.values(), default=0) <= 1, "a job runs twice at once"
        assert max(self.slurm.accepted.values(), default=0) <= 1, "a run was submitted twice"
        in_pool = {str(job) for job in self.schedd.queue if job.group}
        assert not in_pool & running.keys(), "a job that runs in Slurm could be matched"


@pytest.mark.parametrize("seed", range(65, 90))
def test_each_job_ends_once_and_nothing_is_left(seed):
    world = World(seed)
    for step in range(1100):
        world.is_rough = step < 150
        world.step()
        world.check()
    ended = {str(job): job.status for job in world.store.history(Selection(), "", True)}
    refused = [job for job in world.schedd.queue if job.own.get("FailedRoutes") == "out" and job.group]
    assert len(ended) + len(refused) == 2 * JOBS == len(list(world.store.history(Selection(), "", True))) + len(refused)
    assert set(ended.values()) <= {COMPLETED, REMOVED} and not world.slurm.running()
