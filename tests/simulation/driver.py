"""The simulated shell round a schedd's or a startd's core."""

from simulation.world import Interrupted, Process, as_received

from pool_daemons.daemon.core import PROCD, HangUp, Helper


class SimDriver(Process):
    """Feeds a Core, and plays its helpers. Each helper answers in order, and may be killed."""

    helper_kind = ""

    def __init__(self, pool, host):
        super().__init__(pool, host)
        self.settling, self.alarm = False, None
        self.helpers = {}
        self.acting = None  # the helper that took the latest step

    def clocks(self):
        return self.world.clock(self.host), self.world.time

    def feed(self, handler, *arguments):
        self.step()
        self.core.now, self.core.uptime = self.clocks()
        handler(*arguments)
        if not self.settling:
            self.settling = True
            self.later(0, self._settle)

    def _settle(self):
        self.settling = False
        for note in self.core.notes:
            self.world.note(self.name, note)
        self.core.notes = []
        self.settle()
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
            self.step()
            if to is PROCD:
                self.procd(as_received(message))
            elif not isinstance(to, Helper):
                to.close() if isinstance(message, HangUp) else to.send(message)
            elif not to.lost:
                self.in_order(to, self.play_helper, to, as_received(message))

    def in_order(self, helper, action, *arguments):
        def act():
            self.helper_step(helper)
            action(*arguments)

        due = self.helpers[helper] = max(self.helpers.get(helper, 0) + 1e-6, self.world.time + self.world.delay())
        self.later(due - self.world.time, lambda: helper.lost or act())

    def helper_step(self, helper):
        self.acting = helper
        self.world.step(f"{self.helper_kind}@{self.host}")
        if helper.lost or not self.alive:
            raise Interrupted

    def answer(self, helper, message):
        self.in_order(helper, self.feed, self.from_helper[type(message)], helper, message)

    def kill_helper(self):
        if (helper := self.acting) and not helper.lost:
            helper.lost = True
            self.feed(self.helper_lost, helper, "it was killed")
