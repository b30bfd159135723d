"""A parallel job's run: one run for each node, which start together and end as one.

The job's own Run has no worker. Each node is a stand-in Job that is in no queue, so that claims, leases and file
transfer treat it like any other.
"""

from __future__ import annotations

import errno
import json
import secrets
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from msgspec.structs import replace as changed

from pool_daemons.classad import WireAd, to_wire
from pool_daemons.errors import PoolError
from pool_daemons.jobs import events, holds, values
from pool_daemons.jobs.launch import NULL
from pool_daemons.jobs.status import NODE_MARK, REMOVED
from pool_daemons.schedd.job import Job
from pool_daemons.schedd.runs import ACTIVE, Run, provisioned, record_usage, wants_transfer
from pool_daemons.schedd.substitution import PREFIX, substitute
from pool_daemons.wire.address import Address
from pool_daemons.wire.files import Trouble
from pool_daemons.wire.processes import Usage
from pool_daemons.wire.runs import Ended, Paused, Progress, Ready, Start, Started

if TYPE_CHECKING:
    from pool_daemons.schedd.claims import Claim
    from pool_daemons.schedd.core import Schedd

FILE_NAMES = ("Cmd", "Iwd", "In", "Out", "Err", "TransferInput", "TransferOutput", "TransferOutputRemaps")
GRACE_SECONDS = 5  # for the other nodes, once the job's end is decided


@dataclass(eq=False)
class Gang:
    run: Run  # the job's own
    nodes: dict[Run, int] = field(default_factory=dict)  # those that have not ended, with their numbers
    ready: set[Run] = field(default_factory=set)
    usage: dict[int, Usage] = field(default_factory=dict)
    verdict: Ended | None = None
    trouble: Trouble | None = None


class Parallel:
    def __init__(self, core: Schedd) -> None:
        self.core = core
        self.gangs: dict[Job, Gang] = {}

    def start(self, job: Job, claims: list[Claim]) -> bool:
        """False if the job was held instead."""
        core = self.core
        claims = sorted(claims, key=lambda claim: (claim.worker.host, values.text(claim.slot, "name")))
        try:
            nodes = [node_of(job, number, claim) for number, claim in enumerate(claims)]
        except PoolError as error:
            core.actions.hold(job, str(error), holds.FAILED_TO_START)
            return False
        if core.starts.has_missed_its_time(job):
            return False
        slots = [values.text(claim.slot, "name") for claim in claims]
        gang = self.gangs[job] = Gang(core.runs.begin(job, None, slots[0], claims[0].worker.address))
        job.own |= provisioned(claims[0].slot) | {"RemoteHosts": ",".join(slots), "CurrentHosts": len(claims)}
        core.spool.empty_outputs(job)
        everyone: WireAd = {
            "CurrentHosts": len(claims),
            "NodeHosts": ",".join(claim.worker.host for claim in claims),
            "NodeAddresses": ",".join(Address.parse(claim.worker.address).ip for claim in claims),
            "NodeCpus": ",".join(str(values.integer(claim.slot, "cpus")) for claim in claims),
            "NodeSecret": secrets.token_hex(16),  # not stored, so no query can show it
        }
        for number, (claim, (node, own)) in enumerate(zip(claims, nodes, strict=True)):
            run = self._add(gang, node, number, claim.worker.address, wants_transfer(node, claim, core.settings))
            run.claim, claim.run, claim.is_last_job, claim.runs_started = claim, run, True, 1
            start = Start(run.id, claim.id, job.differences() | own | everyone, job.cluster.ad.to_wire(), None)
            start.waits = True
            core.workers.tell(claim.worker, start)
            if run.transfers:
                core.transfers.send_inputs(run, start)
        self._save(gang)
        return True

    def recover(self, job: Job) -> Run:
        stored = json.loads(values.text(job, "runnodes"))
        run = job.run = Run(f"{job}.{values.integer(job, 'numshadowstarts')}", job, None)
        run.lease = values.number(job, "runleaseduration")
        gang = self.gangs[job] = Gang(run, trouble=stored["trouble"] and Trouble(*stored["trouble"]))
        if verdict := stored["verdict"]:
            gang.verdict = Ended(run.id, verdict[0], status=verdict[1], reason=verdict[2])
            gang.verdict.hold = verdict[3] and (verdict[3][0], verdict[3][1])
        elif not run.has_started:
            gang.verdict = Ended(run.id, "unstarted", reason="the schedd restarted")
        for number, address, transfers, names in stored["nodes"]:
            own = job.own | job.cluster.respelled({PREFIX + name: to_wire(text) for name, text in names.items()})
            node = self._add(gang, Job(job.cluster, job.proc, own), number, address, transfers)
            assert node.worker
            self.core.workers.start_lease(node, node.worker)
        return run

    def _add(self, gang: Gang, node: Job, number: int, address: str, transfers: bool) -> Run:
        worker, node.status = self.core.workers.at(address), gang.run.job.status
        run = node.run = Run(f"{gang.run.id}n{number}", node, worker, transfers=transfers, lease=gang.run.lease)
        run.gang, gang.nodes[run], worker.runs[run.id] = gang, number, run
        return run

    def _save(self, gang: Gang) -> None:
        """With the job goes all that the next schedd needs to carry on."""
        verdict, trouble = gang.verdict, gang.trouble
        stored = {
            "nodes": [
                (number, node.worker and node.worker.address, node.transfers, file_names(node.job))
                for node, number in gang.nodes.items()
            ],
            "verdict": verdict and (verdict.how, verdict.status, verdict.reason, verdict.hold),
            "trouble": trouble and (trouble.cause, trouble.errno),
        }
        gang.run.job.own["RunNodes"] = json.dumps(stored)
        self.core.queue.save(gang.run.job)

    def steer(self, gang: Gang, action: str) -> None:
        job = gang.run.job
        if job.status not in ACTIVE or action in ("vacate", "kill"):
            gang.verdict = gang.verdict or Ended(gang.run.id, "evicted", reason="it was vacated")
            self._save(gang)
        for node in list(gang.nodes):
            node.job.status = job.status
            if job.status == REMOVED and action == "kill":  # by force, so without waiting for the workers
                self.core.runs.lost(node, "it was removed by force")
            else:
                self.core.runs.steer(node, action)

    # From the nodes' workers

    def reattached(self, gang: Gang, node: Run) -> None:
        if gang.verdict or gang.run.job.status not in ACTIVE:
            self.core.runs.steer(node, "kill")
        elif gang.run.has_started:
            self.core.runs.steer(node, "go")  # the first may have been lost
            self.core.transfers.stream_outputs(node)
        else:
            self._decide(gang, Ended(node.id, "unstarted", reason=f"the link to node {gang.nodes[node]} broke"))

    def ready(self, node: Run, _: Ready) -> None:
        core, gang = self.core, node.gang
        if gang is None or gang.verdict or gang.run.has_started:
            return
        core.streams.drop(node.route)
        node.route = None
        gang.ready.add(node)
        if len(gang.ready) == len(gang.nodes):
            job = gang.run.job
            for number, slot in enumerate(values.names(job, "remotehosts")):
                core.logs.add(job, events.NODE_EXECUTE, f"Node {number} executing on host: {events.line(slot)}\n")
            core.runs.started(gang.run, Started(gang.run.id, int(core.now), scratch=""))
            self.steer(gang, "go")

    def progress(self, gang: Gang, node: Run, message: Progress) -> None:
        gang.usage[gang.nodes[node]] = message.usage
        if gang.nodes[node] == 0:
            self.core.runs.progress(gang.run, changed(message, usage=total(gang)))

    def paused(self, gang: Gang, node: Run, message: Paused) -> None:
        if node is next(iter(gang.nodes)):
            self.core.runs.paused(gang.run, message)

    def before_files(self, gang: Gang, node: Run, ending: Ended) -> None:
        """A node that was stopped because the job had finished still brings back what it wrote."""
        if ending.how == "checkpointed" or (ending.how == "evicted" and gang.verdict and gang.verdict.how == "exited"):
            ending.how = "exited"
        elif ending.how == "evicted":
            ending.has_files = False  # the nodes' files could not be saved as one consistent set

    def ended(self, gang: Gang, node: Run, ending: Ended, trouble: Trouble | None) -> None:
        core, number, job = self.core, gang.nodes.pop(node), gang.run.job
        core.runs.leave_worker(node)
        gang.usage[number] = ending.usage
        gang.run.input_bytes += node.input_bytes
        gang.run.output_bytes += node.output_bytes
        if trouble and not (number and trouble.errno == errno.ENOENT):  # often only node 0 writes the listed outputs
            gang.trouble = gang.trouble or Trouble(f"on node {number}, {trouble.cause}", trouble.errno)
        waits = values.text(job, "parallelshutdownpolicy").upper() == "WAIT_FOR_ALL"
        if ending.how == "exited" and not gang.verdict:
            core.logs.add(job, events.NODE_TERMINATED, events.node_terminated(node.job, number, ending.status))
        if ending.how != "exited":
            self._decide(gang, changed(ending, reason=f"node {number}: {ending.reason}"))
        elif ending.status or not gang.nodes or not (waits or number):
            self._decide(gang, ending)
        self._save(gang)
        if not gang.nodes:
            self._conclude(gang)

    def _decide(self, gang: Gang, verdict: Ended) -> None:
        def stop(action: str) -> None:
            for node in gang.nodes:
                self.core.runs.steer(node, action)

        if gang.verdict is None:
            gang.verdict = verdict
            stop("vacate")
            self.core.after(GRACE_SECONDS, lambda: stop("kill"))

    def _conclude(self, gang: Gang) -> None:
        assert gang.verdict
        job = gang.run.job
        del self.gangs[job], job.own["RunNodes"]
        job.own["LastRemoteHosts"], job.own["CurrentHosts"] = job.own.pop("RemoteHosts"), 0
        record_usage(job, total(gang), gang.verdict.disk_kb)
        self.core.outcomes.conclude(gang.run, changed(gang.verdict, at=0), gang.trouble)


def node_of(job: Job, number: int, claim: Claim) -> tuple[Job, WireAd]:
    """The job as that node runs it, and how that differs. Raises PoolError if its slot lacks something."""
    node = Job(job.cluster, job.proc, dict(job.own))
    own = substitute(node, claim.slot)
    for name, value in (job.to_wire() | own).items():
        if type(value) is str and NODE_MARK in value:
            own[name] = value.replace(NODE_MARK, str(number))
    for name in ("Out", "Err"):  # nodes that shared one file would overwrite each other
        path = values.text(job, name.lower(), NULL)
        if number and path != NULL and NODE_MARK not in path + values.text(job, "iwd"):
            own[name] = to_wire(f"{own.get(name, path)}.{number}")
    node.own |= job.cluster.respelled(own | {PREFIX + name: value for name, value in own.items()})
    return node, own | {"Node": number}


def file_names(node: Job) -> dict[str, str]:
    return {name: text for name in FILE_NAMES if (text := values.text(node, (PREFIX + name).lower()))}


def total(gang: Gang) -> Usage:
    """Time adds up. Memory is the largest node's, since that is what a request must cover."""
    usages = gang.usage.values()
    peak = max((usage.peak_memory_bytes for usage in usages), default=0)
    return Usage(sum(each.user_seconds for each in usages), sum(each.system_seconds for each in usages), peak, peak)
