"""Simulated time, processes and connections. Everything that varies comes from one seed."""

import functools
import heapq
import itertools
import random
from collections import Counter

from pool_daemons.daemon.service import FIRST_RETRY_SECONDS, LAST_RETRY_SECONDS, RETRY_GROWTH
from pool_daemons.wire import matching, runs
from pool_daemons.wire.link import KEEPALIVE_SECONDS, SILENCE_SECONDS, decoder_for, encode

EPOCH = 1_800_000_000
NOTICE_SECONDS = SILENCE_SECONDS + KEEPALIVE_SECONDS
# A connection never repeats a message, but the cores are written to shrug these off.
REPEATABLE = {runs.Claim, runs.Claimed, runs.Unclaimed, runs.Release, runs.Start, runs.Ready, runs.Started}
REPEATABLE |= {runs.Paused, runs.Steer, runs.Ended, runs.Forget, matching.Demands, matching.Declined}
REPEATABLE |= {matching.HandBack, matching.Disband}
decoder = functools.cache(decoder_for)


def as_received(message):
    return decoder(type(message))(encode(message))


class Interrupted(Exception):
    """Unwinds whatever a process was doing when it died."""


class World:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.time = 0.0
        self.agenda = []
        self.order = itertools.count()
        self.cut_off = Counter()  # hosts that no packet reaches or leaves, each for that many reasons
        self.clock_errors = Counter()
        self.links = []
        self.lateness = 0.02  # the share of messages and syncs that take seconds
        self.repetition = 0.0
        self.steps = Counter()  # taken so far under each name
        self.traps = {}  # what happens just before (name, number of the step)
        self.journal = []

    def after(self, seconds, action, *arguments):
        heapq.heappush(self.agenda, (self.time + seconds, next(self.order), action, arguments))

    def delay(self):
        """Usually a millisecond or so, and now and then long enough for much to happen meanwhile."""
        return self.random.uniform(0, 2) if self.random.random() < self.lateness else self.random.expovariate(1000)

    def clock(self, host):
        return EPOCH + self.time + self.clock_errors[host]

    def note(self, who, text):
        self.journal.append(f"{self.time:10.3f} {who}: {text}")

    def step(self, name):
        self.steps[name] += 1
        if trap := self.traps.pop((name, self.steps[name]), None):
            trap()

    def run_until(self, deadline, done=lambda: False):
        while self.agenda and self.agenda[0][0] <= deadline and not done():
            self.time, _, action, arguments = heapq.heappop(self.agenda)
            try:
                action(*arguments)
            except Interrupted:
                continue

    def open_ends(self):
        self.links = [end for end in self.links if end.is_open]
        return self.links

    def partition(self, host, seconds):
        """Each end finds out by itself, and only by the silence."""
        self.cut_off[host] += 1
        self.after(seconds, self.cut_off.subtract, [host])
        for end in self.open_ends():
            if (end.process.host == host) != (end.other.process.host == host):
                end.cut(self.random.uniform(0, NOTICE_SECONDS))

    def reset(self, end, unnoticed=0):
        """What is on its way is lost. The far end may hear of the next connection before it misses this one."""
        end.cut(0)
        end.other.cut(unnoticed)


class Process:
    """One life of a daemon. Nothing reaches it once it has died."""

    kind = ""

    def __init__(self, pool, host):
        self.pool, self.world, self.host = pool, pool.world, host
        self.name = f"{self.kind}@{host}"
        self.alive = True
        self.ends = []

    def step(self):
        """A point at which it may die: before each event and each message, and on both sides of a commit."""
        self.world.step(self.name)
        if not self.alive:
            raise Interrupted

    def later(self, seconds, action, *arguments):
        self.world.after(seconds, lambda: self.alive and action(*arguments))

    def die(self):
        self.alive = False
        for end in self.ends:
            end.close()

    def dial(self, name, receive, opened, lost, wanted=lambda: True):
        """Keep a link to whichever process has that name, as the real shell does."""
        world, pause, began = self.world, FIRST_RETRY_SECONDS, 0.0

        def closed(end):
            nonlocal pause
            lost(end)
            if end and world.time - began > LAST_RETRY_SECONDS:
                pause = FIRST_RETRY_SECONDS
            self.later(pause + world.delay(), attempt)
            pause = min(pause * RETRY_GROWTH, LAST_RETRY_SECONDS)

        def attempt():
            nonlocal began
            server, began = self.pool.daemons[name], world.time
            is_cut = server.host != self.host and (world.cut_off[server.host] or world.cut_off[self.host])
            if not wanted():
                return
            if is_cut or not server.alive:
                closed(None)
                return
            near, far = End(self, receive, closed), End(server, server.receive, server.disconnected)
            near.other, far.other = far, near
            opened(near)

        self.later(world.delay(), attempt)


class End:
    """One end of an ordered connection, which may lose its last messages when it closes."""

    def __init__(self, process, receive, closed):
        self.process, self.world, self.receive, self.closed = process, process.world, receive, closed
        self.is_open, self.is_cut = True, False
        self.clear_at = 0.0
        process.ends = [end for end in process.ends if end.is_open] + [self]
        self.world.links.append(self)

    def send(self, message):
        is_repeated = type(message) in REPEATABLE and self.world.random.random() < self.world.repetition
        for _ in range(self.is_open * (1 + is_repeated)):
            self._carry(self.other.arrive, as_received(message))

    def close(self):
        if self.is_open:
            if self.world.random.random() < 0.5:
                self.clear_at = 0.0
            self._carry(self.other.ended)
            self.world.after(0, self.ended)

    def cut(self, unnoticed):
        self.is_cut = True
        self.world.after(unnoticed, self.ended)

    def arrive(self, message):
        if self.is_open and self.process.alive:
            self.receive(self, message)

    def ended(self):
        was_open, self.is_open = self.is_open, False
        if was_open and self.process.alive:
            self.closed(self)

    def _carry(self, action, *arguments):
        world = self.world
        self.clear_at = max(self.clear_at + 1e-6, world.time + world.delay())
        world.after(self.clear_at - world.time, lambda: self.is_cut or action(*arguments))
