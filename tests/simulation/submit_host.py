"""The real schedd core and store, with stand-ins for shadows and users' disks."""

from functools import partial

from simulation.driver import SimDriver
from simulation.manager import NEGOTIATOR

from pool_daemons.schedd.core import Schedd
from pool_daemons.schedd.settings import Settings
from pool_daemons.schedd.store import Store, rows_for
from pool_daemons.wire import checkpoints, files

SPOOL = "/spool"
NO_PROGRESS = b"0"


class Disk:
    """What outlives a schedd: its host's files, and what its users have been told."""

    def __init__(self):
        self.store = Store(":memory:")
        self.user_log = []
        self.outputs = {}  # by job
        self.saved = {}  # checkpoints, by directory
        self.accepted, self.removed = set(), set()


class SimSchedd(SimDriver):
    kind, helper_kind = "schedd", "shadow"

    def __init__(self, pool, host):
        super().__init__(pool, host)
        self.disk = pool.disks[host]
        self.disk.store.roll_back()
        settings = Settings(host, f"<{host}:9618?alias={host}>", "test", personal=True)
        settings.spool, settings.gathering_seconds = SPOOL, pool.gathering_seconds
        self.core = core = Schedd(settings, self.disk.store.load(), *self.clocks())
        self.from_helper, self.helper_lost = core.from_shadow, core.helper_lost
        self.committing, self.followed, self.receiving = False, set(), {}
        self.listed = set()  # shadows that have told what the spool holds
        self.dial(
            NEGOTIATOR,
            lambda _, message: self.feed(core.from_negotiator[type(message)], message),
            partial(self.feed, core.groups.connected),
            lambda _: core.groups.disconnected(),
        )
        self.later(0, self.feed, lambda: None)

    def settle(self):
        if self.committing:
            return
        changes, messages = self.core.take()
        self.committing = True
        if changes:
            self.pool.witness.storing(self.host, changes)
            self.disk.store.stage(rows_for(changes))
            self.later(self.world.delay(), self.commit, messages)
        else:
            self.committed(messages, stored_something=False)
        for worker in self.core.workers.by_address.values():
            if worker not in self.followed:
                self.follow(worker)

    def commit(self, messages):
        self.step()
        self.disk.store.commit()
        self.step()
        self.later(self.world.delay() / 10, self.committed, messages)

    def committed(self, messages, stored_something=True):
        self.committing = False
        self.deliver(messages)
        if stored_something:
            self.feed(lambda: None)

    def follow(self, worker):
        workers = self.core.workers
        self.followed.add(worker)

        def receive(end, message):
            self.feed(self.core.from_startd[type(message)], end, message)

        self.dial(
            f"startd@{worker.host}",
            receive,
            partial(self.feed, workers.connected, worker),
            lambda _: self.feed(workers.disconnected, worker),
            lambda: workers.by_address.get(worker.address) is worker,
        )

    def play_helper(self, shadow, message):
        disk = self.disk
        if shadow not in self.listed:
            self.listed.add(shadow)
            mine = f"{SPOOL}/users/{shadow.account}/".encode()
            self.answer(shadow, files.Spooled([path.split(b"/")[-2] for path in disk.saved if path.startswith(mine)]))
        match message:
            case files.AppendEvents():
                self.append(shadow, message)
            case files.SendInputs(saved=path) | checkpoints.SendSet(directory=path):
                assert not path or path in disk.saved, f"the checkpoint {path} is missing"
                self.answer(shadow, files.Chunk(message.stream, disk.saved.get(path, NO_PROGRESS)))
            case files.ReceiveOutputs(fresh=False):
                self.receiving[shadow, message.stream] = disk.outputs, message.label.partition("-")[2]
            case files.ReceiveOutputs(placement=files.Placement(directory=path)) | checkpoints.ReceiveSet(_, path):
                disk.saved.pop(path, None)
                self.receiving[shadow, message.stream] = disk.saved, path
            case files.Cancel():
                self.receiving.pop((shadow, message.stream), None)
            case files.Chunk() if (shadow, message.stream) in self.receiving:
                place, name = self.receiving.pop((shadow, message.stream))
                place[name] = message.data
                self.answer(shadow, files.Received(message.stream, len(message.data)))
            case files.RemoveSpooled(path=gone):
                for path in [path for path in disk.saved if gone in (path, path.rpartition(b"/")[0])]:
                    del disk.saved[path]

    def append(self, shadow, message):
        log = self.disk.user_log
        for text in message.entries.values():
            written = set(log) if message.check else ()
            for event in text.decode(errors="replace").split("...\n")[:-1]:
                if event not in written:
                    log.append(event)
                    self.helper_step(shadow)
        self.answer(shadow, files.EventsSafe([message.id]))
