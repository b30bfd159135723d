"""A simulated pool under random work and faults, and what must hold of it whatever the seed."""

from collections import Counter, defaultdict

from simulation.hosts import SimCollector, SimNegotiator, SimSchedd, SimStartd
from simulation.world import World

from pool_daemons.jobs.status import COMPLETED, HELD, NODE_MARK, PARALLEL, REMOVED
from pool_daemons.schedd.store import Store
from pool_daemons.schedd.submissions import Submission, User
from pool_daemons.wire.message import Done
from pool_daemons.wire.requests import AddJobs, Drain, Selection, VacateSlots

USERS = [User("ada", 1001), User("guest", 1002)]
STORMY_SECONDS = 300
CALM_SECONDS = 3000


class Acknowledgement:
    def __init__(self, action):
        self.send = lambda _: action()


class SimPool:
    def __init__(self, seed, hosts=3):
        self.world = World(seed)
        self.random = self.world.random
        self.store = Store(":memory:")
        self.journal, self.user_log, self.outputs = [], [], {}
        self.accepted, self.removed, self.transferring = set(), set(), set()
        self.live, self.succeeded = set(), set()
        self.starts = Counter()
        self.clock_errors = defaultdict(float)
        self.collector, self.negotiator, self.schedd = SimCollector(self), SimNegotiator(self), SimSchedd(self)
        self.startds = {}
        for number in range(hosts):
            self.start_startd(f"worker{number}")

    def start_startd(self, host):
        self.startds[host] = SimStartd(self, host, partitionable=not host.endswith("1"))

    def process_started(self, job):
        """A node of a parallel job is named as in 12.0n3."""
        assert job not in self.live, f"two live runs of job {job}"
        self.live.add(job)
        self.starts[job.removesuffix("n0")] += "n" not in job.removesuffix("n0")

    def process_ended(self, job, status):
        self.live.remove(job)
        if status == 0:
            self.succeeded.add(job.removesuffix("n0"))

    # Users

    def submit(self, count=None, user=None, attributes=None, durations=(0.001, 0.001, 1, 10, 150)):
        schedd, choose = self.schedd, self.random.choice
        if not schedd.alive:
            return
        user, transfer = user or choose(USERS), choose(["YES", "NO"])
        submission = Submission(user, schedd.core.settings, schedd.core.queue)
        cluster = submission.new_cluster()
        names = [f"{cluster}.{proc}" for proc in range(count or self.random.randint(1, 8))]
        shared = {
            "Cmd": "/bin/work",
            "Iwd": "/home",
            "UserLog": "log",
            "ShouldTransferFiles": transfer,
            "RequestCpus": choose([1, 1, 2, 4]),
            "RequestMemory": choose([128, 1024, 2048]),
            "JobPrio": choose([0, 0, 1]),
            "JobLeaseDuration": choose([20, 60]),
            "KeepClaimIdle": choose([0, 0, 3]),
            "Requirements": ("TARGET.Cpus >= RequestCpus",),
        } | choose([{}, {}, {"JobMaterializeLimit": 2}])
        shared |= attributes or {}
        node = ""
        if attributes is None and self.random.random() < 0.2:
            shared |= {"JobUniverse": PARALLEL, "MinHosts": choose([1, 2, 4]), "RequestCpus": choose([1, 2])}
            shared |= {"RequestMemory": 1024, "ParallelShutdownPolicy": choose(["WAIT_FOR_ALL", ""])}
            node, names = f"n{NODE_MARK}", names[:3]
        jobs = [{"Args": f"{name}{node} {choose(durations)}"} for name in names]

        def accept():
            self.accepted.update(names)
            self.transferring.update(names if transfer == "YES" and not node else ())

        def commit():
            submission.add(AddJobs(cluster, jobs, shared), schedd.core.now)
            schedd.core.starts.admit(*submission.take())
            schedd.core.logs.tell_when_written(user.name, Acknowledgement(accept))

        schedd.feed(commit)

    def act(self):
        core = self.schedd.core
        if not self.schedd.alive or not (jobs := list(core.queue)):
            return
        job = self.random.choice([job for job in jobs if job.run] * 5 + jobs)

        def remove():
            core.actions.remove(job, "a whim")
            core.send(Acknowledgement(lambda: self.removed.add(str(job))), Done())

        deeds = [
            remove,
            lambda: core.actions.hold(job, "a whim", 1),
            lambda: core.actions.hold(job, "a whim", 1) and core.actions.release(job, "another"),
            lambda: core.actions.edit(job, {"JobPrio": self.random.randint(-1, 2)}),
            lambda: core.actions.steer(job, "vacate"),
        ]
        self.schedd.feed(self.random.choice(deeds))

    def release_all(self):
        core = self.schedd.core
        self.schedd.feed(lambda: [core.actions.release(job, "at last") for job in core.queue if job.status == HELD])

    # Faults

    def fault(self):
        world, choose = self.world, self.random.choice
        host, outage = choose(list(self.startds)), choose([0.05, 3, 40, 130])
        startd = self.startds[host]

        def crash(process, restart):
            if process.alive:
                process.die()
                world.after(outage, restart)

        def drain():
            startd.feed(startd.core.order_drain, Drain(resume=True))

        faults = {
            "schedd": lambda: crash(self.schedd, lambda: setattr(self, "schedd", SimSchedd(self))),
            "collector": lambda: crash(self.collector, lambda: setattr(self, "collector", SimCollector(self))),
            "negotiator": lambda: crash(self.negotiator, lambda: setattr(self, "negotiator", SimNegotiator(self))),
            "startd": lambda: crash(startd, lambda: self.start_startd(host)),
            "partition": lambda: world.partition(choose([host, host, "submit", "manager"]), outage),
            "shadow": lambda: self.schedd.alive and self.schedd.kill_a_helper(),
            "starter": lambda: startd.alive and startd.kill_a_helper(),
            "clock": lambda: self.clock_errors.update({choose([host, "submit"]): self.random.uniform(-4000, 4000)}),
            "vacate": lambda: startd.alive and startd.feed(startd.core.vacate, VacateSlots()),
            "drain": lambda: startd.alive and drain(),
        }
        name = choose(list(faults))
        self.journal.append(f"{world.time:10.3f} fault: {name} ({host}, {outage} s)")
        faults[name]()

    def storm(self, submits=10, acts=12, faults=12):
        """Faults fall just after work as often as not, when the most is in flight."""
        moments = [self.random.uniform(1, STORMY_SECONDS) for _ in range(submits)]
        for moment in moments:
            self.world.after(moment, self.submit)
        for action in [self.act] * acts + [self.fault] * faults:
            soon = self.random.choice(moments) + self.random.expovariate(50)
            self.world.after(self.random.choice([soon, self.random.uniform(1, STORMY_SECONDS)]), action)
        self.world.run_until(STORMY_SECONDS + 135)

    def calm(self, seconds=CALM_SECONDS):
        self.release_all()
        deadline = self.world.time + seconds
        while self.schedd.core.queue.clusters and self.world.time < deadline:
            self.world.run_until(self.world.time + 30)
        self.world.run_until(self.world.time + 130)

    # What must hold

    def check(self):
        core = self.schedd.core
        assert not list(core.queue), f"jobs are stuck: {[(str(job), job.status, job.run) for job in core.queue]}"
        history = list(self.store.history(Selection(), "", forwards=True))
        statuses = {str(job): job.status for job in history}
        assert len(statuses) == len(history), "a job is in history twice"
        assert self.accepted <= statuses.keys(), f"acknowledged jobs were lost: {self.accepted - statuses.keys()}"
        stories = defaultdict(list)
        for event in self.user_log:
            code, job = event.split()[:2]
            stories[".".join(str(int(part)) for part in job.strip("()").split(".")[:2])].append(int(code))
        assert stories.keys() == statuses.keys()
        for job, status in statuses.items():
            story = stories[job]
            assert [code for code in story if code in (0, 5, 9)] == [0, {COMPLETED: 5, REMOVED: 9}[status]], (
                job,
                story,
            )
            assert story[0] == 0 and story[-1] in (5, 9), (job, story)
            assert status == REMOVED or (job in self.succeeded and job not in self.removed), job
            if status == COMPLETED and job in self.transferring:
                assert self.outputs[job] == f"{job}: 0"
        assert not self.live
        assert not self.store.load().events and not core.claims.by_id and not core.streams.routes
        for startd in self.startds.values():
            assert not startd.core.claims.by_id and not startd.core.streams.routes


def simulate(seed):
    pool = SimPool(seed)
    try:
        pool.storm()
        pool.calm()
        pool.check()
    except Exception as error:
        error.add_note("\n".join([f"Seed {seed}; its last events:", *pool.journal[-40:]]))
        raise
    return pool
