"""The real collector and negotiator cores in simulated shells."""

import itertools

from simulation.world import EPOCH, Process

from pool_daemons.collector.core import Directory
from pool_daemons.daemon.advertiser import advertisements
from pool_daemons.negotiator.core import Matchmaker, Policy
from pool_daemons.wire import matching
from pool_daemons.wire.identity import ROLES, Peer

COLLECTOR, NEGOTIATOR = "collector@manager", "negotiator@manager"


class SimCollector(Process):
    kind = "collector"

    def __init__(self, pool, host):
        super().__init__(pool, host)
        self.directory, self.subscribers = Directory(), []

    def receive(self, end, message):
        self.step()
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
            self.step()
            end.send(message)


class SimNegotiator(Process):
    kind = "negotiator"

    def __init__(self, pool, host):
        super().__init__(pool, host)
        self.core = Matchmaker(Policy(), f"{self.world.time:.6f}")
        self.alarm = None
        subscribe = lambda end: end.send(matching.Subscribe())  # noqa: E731
        self.dial(COLLECTOR, self.receive, subscribe, lambda end: end and self.core.collector_lost())

    def receive(self, end, message):
        self.step()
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
        now = self.world.clock(self.host)
        for end, message in self.core.decide(now):
            self.step()
            self.world.note(self.name, f"to {end.other.process.host}: {message}")
            end.send(message)
        wake = self.core.next_wake()
        if wake is not None and (self.alarm is None or wake < self.alarm):
            self.alarm = wake
            self.later(max(wake - now, 0) + 1e-3, self.ring, wake)

    def ring(self, alarm):
        if alarm == self.alarm:
            self.alarm = None
            self.decide()
