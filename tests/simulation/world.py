"""Simulated time and connections. Everything that varies comes from one seed."""

import functools
import heapq
import itertools
import random

from pool_daemons.wire.link import KEEPALIVE_SECONDS, SILENCE_SECONDS, decoder_for, encode

EPOCH = 1_800_000_000
decoder = functools.cache(decoder_for)


def as_received(message):
    return decoder(type(message))(encode(message))


class World:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.time = 0.0
        self.agenda = []
        self.order = itertools.count()
        self.cut_off = set()  # hosts that no packet reaches or leaves
        self.links = []

    def after(self, seconds, action, *arguments):
        heapq.heappush(self.agenda, (self.time + seconds, next(self.order), action, arguments))

    def delay(self):
        """Usually a millisecond or so, and now and then long enough for much to happen meanwhile."""
        return self.random.expovariate(1000) if self.random.random() < 0.98 else self.random.uniform(0, 2)

    def run_until(self, deadline, done=lambda: False):
        while self.agenda and self.agenda[0][0] <= deadline and not done():
            self.time, _, action, arguments = heapq.heappop(self.agenda)
            action(*arguments)

    def partition(self, host, seconds):
        """Each end finds out by itself, and only by the silence."""
        self.cut_off.add(host)
        self.after(seconds, self.cut_off.discard, host)
        self.links = [end for end in self.links if end.is_open]
        for end in self.links:
            if (end.process.host == host) != (end.other.process.host == host):
                end.is_cut = True
                self.after(self.random.uniform(0, SILENCE_SECONDS + KEEPALIVE_SECONDS), end.ended)


class Process:
    """One life of a daemon. Nothing reaches it once it has died."""

    def __init__(self, world, host):
        self.world, self.host = world, host
        self.alive = True
        self.ends = []

    def later(self, seconds, action, *arguments):
        self.world.after(seconds, lambda: self.alive and action(*arguments))

    def die(self):
        self.alive = False
        for end in self.ends:
            end.close()

    def dial(self, find_server, receive, opened, lost, wanted=lambda: True):
        """Keep a link to whichever process `find_server` gives, as the real shell does."""

        def closed(end):
            lost(end)
            self.later(self.world.random.uniform(0.02, 2), attempt)

        def attempt():
            server = find_server()
            if not wanted():
                return
            if not server.alive or (server.host != self.host and {server.host, self.host} & self.world.cut_off):
                closed(None)
                return
            near, far = End(self, receive, closed), End(server, server.receive, server.disconnected)
            near.other, far.other = far, near
            opened(near)

        self.later(self.world.delay(), attempt)


class End:
    """One end of an ordered connection, which may lose its last messages when it closes."""

    def __init__(self, process, receive, closed):
        self.process, self.receive, self.closed = process, receive, closed
        self.is_open, self.is_cut = True, False
        self.clear_at = 0.0
        process.ends = [end for end in process.ends if end.is_open] + [self]
        process.world.links.append(self)

    def send(self, message):
        if self.is_open:
            self._carry(self.other.arrive, as_received(message))

    def close(self):
        if self.is_open:
            world = self.process.world
            if world.random.random() < 0.5:
                self.clear_at = 0.0
            self._carry(self.other.ended)
            world.after(0, self.ended)

    def arrive(self, message):
        if self.is_open and self.process.alive:
            self.receive(self, message)

    def ended(self):
        was_open, self.is_open = self.is_open, False
        if was_open and self.process.alive:
            self.closed(self)

    def _carry(self, action, *arguments):
        world = self.process.world
        self.clear_at = max(self.clear_at + 1e-6, world.time + world.delay())
        world.after(self.clear_at - world.time, lambda: self.is_cut or action(*arguments))
