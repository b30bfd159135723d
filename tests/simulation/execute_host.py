"""The real startd core, with stand-ins for procd, starters and the jobs' programs.

A program counts its checkpoints, in its scratch directory. That count is all that its files hold, with a last word that
tells which run wrote them and how it ended.
"""

import signal
from collections import Counter

from simulation.driver import SimDriver
from simulation.manager import COLLECTOR

from pool_daemons.classad import Ad
from pool_daemons.daemon.advertiser import Advertiser
from pool_daemons.startd.core import Startd
from pool_daemons.startd.host import Machine, SlotPlan
from pool_daemons.startd.settings import Settings
from pool_daemons.wire import checkpoints, files, processes
from pool_daemons.wire.address import Address
from pool_daemons.wire.runs import Attach

MEMORY_PER_CPU = 1024
CHECKPOINT_EXIT_CODE = 85
ACCOUNTS = {"ada": (1001, "/home/ada"), "nobody": (65534, "/")}


class SimStartd(SimDriver):
    kind, helper_kind = "startd", "starter"

    def __init__(self, pool, host):
        super().__init__(pool, host)
        facts = Ad({"Machine": host, "FileSystemDomain": "test", "MachineResources": "Cpus Memory Disk"})
        facts.update({"CheckpointPlatform": "any", "HasCheckpointing": True})
        count = 2 if host.endswith("1") else 1  # static slots, or a partitionable one
        amounts = {"Cpus": pool.cpus // count, "Memory": pool.cpus * MEMORY_PER_CPU // count, "Disk": 10**6}
        plans = [SlotPlan(number + 1, 1, count == 1, dict(amounts)) for number in range(count)]
        settings = Settings(Machine(facts, plans, {}), host, uid_domain="test", poll_seconds=20)
        self.core = core = Startd(settings, f"{self.world.time:.3f}", ACCOUNTS.get, *self.clocks())
        self.from_helper, self.helper_lost = core.from_starter, core.runs.starter_lost
        self.running, self.preparing = {}, {}
        self.progress, self.last_words = {}, {}  # by scratch directory
        self.is_broken = False  # every program fails there at once
        self.advertiser = Advertiser(Address(host, 9618, host))
        self.dial(COLLECTOR, None, self.advertiser.attach, lambda _: self.advertiser.attach(None))
        self.later(0, self.feed, lambda: None)

    def receive(self, end, message):
        if isinstance(message, Attach):
            self.feed(self.core.attach, end, end.other.process.host, message)
        else:
            self.feed(self.core.from_schedd[type(message)], end, message)

    def disconnected(self, end):
        self.feed(self.core.link_lost, end)

    def die(self):
        super().die()
        for number in list(self.running):
            self.end_process(number, -signal.SIGKILL)

    def settle(self):
        ads, settled = self.core.take_ads()
        messages, self.core.outbox = self.core.outbox, []
        self.deliver(messages)
        if ads or settled:
            self.step()
            self.advertiser.publish("Machine", ads, settled)

    def procd(self, message):
        match message:
            case processes.Spawn():
                self.spawn(message)
            case processes.Signal(number=signal.SIGKILL):
                self.later(0, self.end_process, message.id, -signal.SIGKILL)
            case processes.Signal(number=signal.SIGTERM):
                self.later(self.world.random.choice([0, 0, 5]), self.end_process, message.id, -signal.SIGTERM)
            case processes.Signal(number=signal.SIGTSTP):
                self.later(self.world.delay(), self.end_process, message.id, -signal.SIGUSR2)

    def spawn(self, message):
        run = self.running[message.id] = self.core.runs.alive[message.id]
        progress = self.progress[run.scratch]
        self.pool.witness.started(run, progress)
        used = Counter()
        for each in self.running.values():
            used.update(cpus=each.spawn.cpus, memory=each.spawn.memory_bytes >> 20)
        cpus = self.pool.cpus
        assert used["cpus"] <= cpus and used["memory"] <= cpus * MEMORY_PER_CPU, f"{self.host} is over-committed"
        assert len({each.claim.slot for each in self.running.values()}) == len(self.running), "a slot runs two jobs"
        self.from_procd(processes.Spawned(message.id, message.id))
        status = CHECKPOINT_EXIT_CODE if progress < run.job.lookup("checkpoints") else 0
        seconds, status = (0.001, 1) if self.is_broken else (run.job.lookup("seconds"), status)
        self.later(seconds, self.end_process, message.id, status)

    def end_process(self, number, status):
        if run := self.running.pop(number, None):
            self.pool.witness.ended(run, status)
            self.progress[run.scratch] += status in (CHECKPOINT_EXIT_CODE, -signal.SIGUSR2)
            self.last_words[run.scratch] = f"{run.id}:{status}"
            self.from_procd(processes.Exited(number, int(status), processes.Usage()))

    def from_procd(self, message):
        self.later(0, self.feed, self.core.from_procd[type(message)], message)

    def play_helper(self, starter, message):
        match message:
            case files.Prepare(stream=None):
                self.prepared(starter, message.scratch, 0)
            case files.Prepare():
                self.preparing[message.stream] = message.scratch
            case files.Chunk():
                self.prepared(starter, self.preparing.pop(message.stream), int(message.data.split()[0]))
            case files.Finish(scratch=scratch):
                has_image = self.last_words[scratch].endswith(f":{-signal.SIGUSR2}")
                self.answer(starter, files.Finished(scratch, has_image=has_image))
            case files.Pack(scratch=scratch) | checkpoints.PackSet(scratch=scratch):
                data = f"{self.progress[scratch]} {self.last_words[scratch]}"
                self.answer(starter, files.Chunk(message.stream, data.encode()))
            case files.Discard():
                self.progress.pop(message.scratch, None)

    def prepared(self, starter, scratch, progress):
        self.progress[scratch] = progress
        if run := self.core.runs.by_scratch.get(scratch):
            self.pool.witness.prepared(run)
        self.answer(starter, files.Prepared(scratch))
