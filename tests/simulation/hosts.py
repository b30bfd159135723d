"""The real cores in simulated shells, with stand-ins for procd, shadows, starters and users' disks."""

import itertools
import signal
from collections import Counter
from functools import partial

from simulation.world import EPOCH, Process, as_received

from pool_daemons.classad import Ad
from pool_daemons.collector.core import Directory
from pool_daemons.daemon.advertiser import Advertiser, advertisements
from pool_daemons.daemon.core import PROCD, HangUp, Helper
from pool_daemons.negotiator.core import Matchmaker, Policy
from pool_daemons.schedd.core import Schedd
from pool_daemons.schedd.settings import Settings as ScheddSettings
from pool_daemons.schedd.store import rows_for
from pool_daemons.startd.core import Startd
from pool_daemons.startd.host import Machine, SlotPlan
from pool_daemons.startd.settings import Settings as StartdSettings
from pool_daemons.wire import files, matching, processes
from pool_daemons.wire.address import Address
from pool_daemons.wire.identity import ROLES, Peer
from pool_daemons.wire.runs import Attach

CPUS, MEMORY = 4, 4096


class SimCollector(Process):
    def __init__(self, pool):
        super().__init__(pool.world, "manager")
        self.directory, self.subscribers = Directory(), []

    def receive(self, end, message):
        if isinstance(message, matching.Subscribe):
            self.subscribers.append(end)
            self.push([end], self.directory.snapshot(), [])
        else:
            peer = Peer(end.other.process.host, (), ROLES)
            self.push(self.subscribers, self.directory.apply(end, peer, message.changes, EPOCH), message.settled)

    def disconnected(self, end):
        self.push(self.subscribers, self.directory.forget(end), [])

    def push(self, subscribers, changes, settled):
        for end, message in itertools.product(subscribers, advertisements(changes, settled)):
            end.send(message)


class SimNegotiator(Process):
    def __init__(self, pool):
        super().__init__(pool.world, "manager")
        self.core = Matchmaker(Policy(), f"{self.world.time:.6f}")
        self.alarm = None
        subscribe = lambda end: end.send(matching.Subscribe())  # noqa: E731
        self.dial(lambda: pool.collector, self.receive, subscribe, lambda end: end and self.core.collector_lost())

    def receive(self, end, message):
        {
            matching.Advertise: lambda: self.core.advertise(message),
            matching.Demands: lambda: self.core.demands(end, message),
            matching.Declined: lambda: self.core.declined(end, message),
            matching.Regrouped: lambda: self.core.regrouped(end),
        }[type(message)]()
        self.decide()

    def disconnected(self, end):
        if end in self.core.schedds:
            self.core.schedd_lost(end)
            self.decide()

    def decide(self):
        now = EPOCH + self.world.time
        for end, message in self.core.decide(now):
            end.send(message)
        wake = self.core.next_wake()
        if wake is not None and (self.alarm is None or wake < self.alarm or self.alarm <= now):
            self.alarm = max(wake, now) + 1e-3
            self.later(self.alarm - now, lambda alarm=self.alarm: alarm == self.alarm and self.decide())


class SimDriver(Process):
    """Feeds a Core, and plays its helpers. Each helper answers in order, and may be killed."""

    def __init__(self, pool, host):
        super().__init__(pool.world, host)
        self.pool = pool
        self.settling, self.alarm = False, None
        self.helpers = {}

    def clocks(self):
        return EPOCH + self.world.time + self.pool.clock_errors[self.host], self.world.time

    def feed(self, handler, *arguments):
        self.core.now, self.core.uptime = self.clocks()
        handler(*arguments)
        if not self.settling:
            self.settling = True
            self.later(0, self._settle)

    def _settle(self):
        self.settling = False
        self.settle()
        self.pool.journal += [f"{self.world.time:10.3f} {self.host}: {note}" for note in self.core.notes]
        self.core.notes = []
        wake = self.core.next_wake()
        if wake is not None and (self.alarm is None or wake < self.alarm):
            self.alarm = wake
            self.later(max(0, wake - self.world.time) + 1e-6, self._ring, wake)

    def _ring(self, alarm):
        if alarm == self.alarm:
            self.alarm = None
            self.feed(self.core.wake)

    def deliver(self, messages):
        for to, message in messages:
            if to is PROCD:
                self.procd(as_received(message))
            elif not isinstance(to, Helper):
                to.close() if isinstance(message, HangUp) else to.send(message)
            elif not to.lost:
                self.in_order(to, self.play_helper, to, as_received(message))

    def in_order(self, helper, action, *arguments):
        due = self.helpers[helper] = max(self.helpers.get(helper, 0) + 1e-6, self.world.time + self.world.delay())
        self.later(due - self.world.time, lambda: helper.lost or action(*arguments))

    def answer(self, helper, message):
        self.in_order(helper, self.feed, self.from_helper[type(message)], helper, message)

    def kill_a_helper(self):
        if living := [helper for helper in self.helpers if not helper.lost]:
            helper = self.world.random.choice(living)
            helper.lost = True
            self.feed(self.helper_lost, helper, "it was killed")


class SimSchedd(SimDriver):
    def __init__(self, pool):
        super().__init__(pool, "submit")
        settings = ScheddSettings("submit", "<submit:9618?alias=submit>", "test", personal=True)
        self.core = core = Schedd(settings, pool.store.load(), *self.clocks())
        self.from_helper, self.helper_lost = core.from_shadow, core.helper_lost
        self.committing, self.followed, self.receiving = False, set(), {}
        self.dial(
            lambda: pool.negotiator,
            lambda _, message: self.feed(core.from_negotiator[type(message)], message),
            partial(self.feed, core.groups.connected),
            lambda _: core.groups.disconnected(),
        )
        self.feed(lambda: None)

    def settle(self):
        if self.committing:
            return
        changes, messages = self.core.take()
        self.committing = True
        self.later(self.world.delay() if changes else 0, self.commit, rows_for(changes), messages)
        for worker in self.core.workers.by_address.values():
            if worker not in self.followed:
                self.follow(worker)

    def commit(self, rows, messages):
        self.pool.store.stage(rows)
        self.pool.store.commit()
        self.later(self.world.delay() / 10, self.committed, messages, any(parameters for _, parameters in rows))

    def committed(self, messages, stored_something):
        self.committing = False
        self.deliver(messages)
        if stored_something or self.core.outbox or self.core.queue.changes or self.has_news:
            self.feed(lambda: None)
        self.has_news = False

    def feed(self, handler, *arguments):
        self.has_news = self.committing
        super().feed(handler, *arguments)

    def follow(self, worker):
        workers = self.core.workers
        self.followed.add(worker)

        def receive(end, message):
            self.feed(self.core.from_startd[type(message)], end, message)

        self.dial(
            lambda: self.pool.startds[worker.host],
            receive,
            partial(self.feed, workers.connected, worker),
            lambda _: self.feed(workers.disconnected, worker),
            lambda: workers.by_address.get(worker.address) is worker,
        )

    def play_helper(self, shadow, message):
        if isinstance(message, files.AppendEvents):
            for text in message.entries.values():
                events = text.decode(errors="replace").split("...\n")[:-1]
                self.pool.user_log += [event for event in events if not (message.check and event in self.pool.user_log)]
            self.answer(shadow, files.EventsSafe([message.id]))
        elif isinstance(message, files.SendInputs):
            self.answer(shadow, files.Chunk(message.stream, b"inputs"))
        elif isinstance(message, files.ReceiveOutputs):
            self.receiving[shadow, message.stream] = message.label.partition("-")[2]
        elif isinstance(message, files.Cancel):
            self.receiving.pop((shadow, message.stream), None)
        elif isinstance(message, files.Chunk) and (job := self.receiving.pop((shadow, message.stream), None)):
            self.pool.outputs[job] = message.data.decode()
            self.answer(shadow, files.Received(message.stream, len(message.data)))


class SimStartd(SimDriver):
    def __init__(self, pool, host, partitionable):
        super().__init__(pool, host)
        facts = Ad({"Machine": host, "FileSystemDomain": "test", "MachineResources": "Cpus Memory Disk"})
        count = 1 if partitionable else 2
        amounts = {"Cpus": CPUS // count, "Memory": MEMORY // count, "Disk": 10**6}
        plans = [SlotPlan(number + 1, 1, partitionable, dict(amounts)) for number in range(count)]
        settings = StartdSettings(Machine(facts, plans, {}), host, uid_domain="test", poll_seconds=20)
        find_account = {"ada": (1001, "/home/ada"), "nobody": (65534, "/")}.get
        self.core = core = Startd(settings, f"{self.world.time:.3f}", find_account, *self.clocks())
        self.from_helper, self.helper_lost = core.from_starter, core.runs.starter_lost
        self.running, self.preparing, self.results = {}, {}, {}
        self.is_broken = False  # every program fails there at once
        self.advertiser = Advertiser(Address(host, 9618, host))
        self.dial(lambda: pool.collector, None, self.advertiser.attach, lambda _: self.advertiser.attach(None))
        self.feed(lambda: None)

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
        self.advertiser.publish("Machine", ads, settled)

    def procd(self, message):
        if isinstance(message, processes.Spawn):
            job, seconds = message.argv[1].decode(), float(message.argv[2])
            self.running[message.id] = message
            self.pool.process_started(job)
            used = Counter()
            for spawn in self.running.values():
                used.update(cpus=spawn.cpus, memory=spawn.memory_bytes >> 20)
            assert used["cpus"] <= CPUS and used["memory"] <= MEMORY, f"{self.host} is over-committed: {used}"
            self.from_procd(processes.Spawned(message.id, message.id))
            self.later(0.001 if self.is_broken else seconds, self.end_process, message.id, int(self.is_broken))
        elif isinstance(message, processes.Signal) and message.number in (signal.SIGKILL, signal.SIGTERM):
            lingering = 0 if message.number == signal.SIGKILL else self.world.random.choice([0, 0, 5])
            self.later(lingering, self.end_process, message.id, -message.number)

    def end_process(self, number, status):
        if spawn := self.running.pop(number, None):
            job = spawn.argv[1].decode()
            self.pool.process_ended(job, status)
            self.results[spawn.environment[b"_CONDOR_SCRATCH_DIR"].decode().rpartition("/")[2]] = f"{job}: {status}"
            self.from_procd(processes.Exited(number, int(status), processes.Usage()))

    def from_procd(self, message):
        self.later(0, self.feed, self.core.from_procd[type(message)], message)

    def play_helper(self, starter, message):
        if isinstance(message, files.Prepare) and message.stream is None:
            self.answer(starter, files.Prepared(message.scratch))
        elif isinstance(message, files.Prepare):
            self.preparing[message.stream] = message.scratch
        elif isinstance(message, files.Chunk):
            self.answer(starter, files.Prepared(self.preparing.pop(message.stream)))
        elif isinstance(message, files.Finish):
            self.answer(starter, files.Finished(message.scratch))
        elif isinstance(message, files.Pack):
            self.answer(starter, files.Chunk(message.stream, self.results[message.scratch].encode()))
