"""A simulated pool, and what its users do."""

from contextlib import contextmanager

from simulation.execute_host import CHECKPOINT_EXIT_CODE, SimStartd
from simulation.invariants import Witness, check_pool
from simulation.manager import COLLECTOR, NEGOTIATOR, SimCollector, SimNegotiator
from simulation.submit_host import Disk, SimSchedd
from simulation.world import World

from pool_daemons.jobs.status import HELD, PARALLEL, STANDARD
from pool_daemons.schedd.submissions import Submission, User
from pool_daemons.wire.message import Done
from pool_daemons.wire.requests import AddJobs

USERS = [User("ada", 1001), User("guest", 1002)]
SHELLS = {shell.kind: shell for shell in (SimCollector, SimNegotiator, SimSchedd, SimStartd)}
CALM_SECONDS = 6000
NEVER = 1e9

PLAIN = {"Cmd": "/bin/work", "Iwd": "/home", "UserLog": "log", "Checkpoints": 0}
PLAIN |= {"Requirements": ("TARGET.Cpus >= RequestCpus",)}
SELF_CHECKPOINTING = {"Checkpoints": 2, "SuccessCheckpointExitCode": CHECKPOINT_EXIT_CODE}
RELINKED = {"JobUniverse": STANDARD, "ShouldTransferFiles": "YES"}


def parallel(nodes, cpus=1, waits=True):
    policy = {"ParallelShutdownPolicy": "WAIT_FOR_ALL"} if waits else {}
    return {"JobUniverse": PARALLEL, "MinHosts": nodes, "RequestCpus": cpus, "RequestMemory": 1024} | policy


class Acknowledgement:
    def __init__(self, action):
        self.send = lambda _: action()


class SimPool:
    def __init__(self, seed, hosts=3, cpus=4, gathering_seconds=NEVER):
        """By default parallel jobs never give up the slots that they have gathered, so that a deadlock shows."""
        self.world = World(seed)
        self.random = self.world.random
        self.cpus, self.gathering_seconds = cpus, gathering_seconds
        self.witness = Witness()
        self.disks = {"submit0": Disk(), "submit1": Disk()}
        self.workers = [f"worker{number}" for number in range(hosts)]
        self.daemons = {}
        schedds, startds = (f"schedd@{host}" for host in self.disks), (f"startd@{host}" for host in self.workers)
        for name in COLLECTOR, NEGOTIATOR, *schedds, *startds:
            self.start(name)

    def start(self, name):
        kind, _, host = name.partition("@")
        self.daemons[name] = SHELLS[kind](self, host)

    @property
    def schedds(self):
        return [self.daemons[f"schedd@{host}"] for host in self.disks]

    @property
    def schedd(self):
        return self.schedds[0]

    @property
    def startds(self):
        return {host: self.daemons[f"startd@{host}"] for host in self.workers}

    def submit(self, count, user, attributes, durations, host=0):
        """What `attributes` leaves open is drawn at random."""
        schedd, choose = self.schedds[host], self.random.choice
        if not schedd.alive:
            return
        drawn = {
            "ShouldTransferFiles": choose(["YES", "NO"]),
            "RequestCpus": choose([1, 1, 2, 4]),
            "RequestMemory": choose([128, 1024, 2048]),
            "JobPrio": choose([0, 0, 1]),
            "JobLeaseDuration": choose([20, 60]),
            "KeepClaimIdle": choose([0, 0, 3]),
        } | choose([{}, {}, {"JobMaterializeLimit": 2}])
        jobs = [{"Seconds": choose(durations)} for _ in range(count)]

        def commit():
            submission = Submission(user, schedd.core.settings, schedd.core.queue)
            cluster = submission.new_cluster()
            submission.add(AddJobs(cluster, jobs, PLAIN | drawn | attributes), schedd.core.now)
            schedd.core.starts.admit(*submission.take())
            names = [f"{cluster}.{proc}" for proc in range(count)]
            schedd.core.logs.tell_when_written(user.name, Acknowledgement(lambda: schedd.disk.accepted.update(names)))

        schedd.feed(commit)

    def act(self):
        choose = self.random.choice
        if not (busy := [schedd for schedd in self.schedds if schedd.alive and list(schedd.core.queue)]):
            return
        schedd = choose(busy)
        core, jobs = schedd.core, list(schedd.core.queue)
        job = choose([job for job in jobs if job.run] * 5 + jobs)

        def remove():
            core.actions.remove(job, "a whim")
            core.send(Acknowledgement(lambda: schedd.disk.removed.add(str(job))), Done())

        def force_out():
            self.witness.forced_out.add((schedd.host, str(job)))
            remove()
            core.actions.force_remove(job)

        deeds = {
            "remove": remove,
            "force out": force_out,
            "hold": lambda: core.actions.hold(job, "a whim", 1),
            "hold and release": lambda: core.actions.hold(job, "a whim", 1) and core.actions.release(job, "another"),
            "edit": lambda: core.actions.edit(job, {"JobPrio": self.random.randint(-1, 2)}),
            "vacate": lambda: core.actions.steer(job, "vacate"),
            "checkpoint all": lambda: [core.actions.steer(each, "checkpoint") for each in jobs],
        }
        deed = choose(list(deeds))
        self.world.note(schedd.name, f"a user: {deed} {job}")
        schedd.feed(deeds[deed])

    def release_all(self):
        def release(core):
            for job in [job for job in core.queue if job.status == HELD and job.lookup("holdreasoncode") == 1]:
                core.actions.release(job, "at last")

        for schedd in self.schedds:
            schedd.later(0, schedd.feed, release, schedd.core)

    def is_empty(self):
        return all(schedd.alive and not schedd.core.queue.clusters for schedd in self.schedds)

    def calm(self, seconds=CALM_SECONDS, afterwards=130):
        """Returns when the queues were found empty."""
        world = self.world
        world.traps.clear()
        self.release_all()
        world.run_until(world.time + seconds, self.is_empty)
        emptied = world.time
        world.run_until(emptied + afterwards)
        return emptied

    def check(self):
        check_pool(self)

    @contextmanager
    def explained(self, replay):
        try:
            yield self
        except Exception as error:
            error.add_note("\n".join([f"To replay: {replay}", "Its last events:", *self.world.journal[-60:]]))
            raise
