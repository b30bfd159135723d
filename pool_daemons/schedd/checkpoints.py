"""Standard jobs: saving each checkpoint set, handing it to the next run, and the files that follow a job.

A set is the job's saved files. It lies in the owner's spool, or on the server that LastCkptServer names.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from pool_daemons.classad import to_wire
from pool_daemons.daemon.core import Handlers, Helper
from pool_daemons.jobs import events, values
from pool_daemons.jobs.launch import raw
from pool_daemons.schedd.checkpoint_servers import Servers
from pool_daemons.schedd.job import Job
from pool_daemons.schedd.runs import ACTIVE, Run, bounded
from pool_daemons.schedd.substitution import as_run
from pool_daemons.wire import checkpoints as messages
from pool_daemons.wire.checkpoints import Holding
from pool_daemons.wire.files import Trouble
from pool_daemons.wire.runs import Ended, Start

if TYPE_CHECKING:
    from pool_daemons.schedd.core import Schedd

MAX_TEXT = 1000


def number_of(job: Job) -> int:
    return values.integer(job, "savedfilesnumber")


def server_of(job: Job) -> str:
    return values.text(job, "lastckptserver") if "LastCkptServer" in job.own else ""


def holding(job: Job, server: str, coming: int = 0) -> Holding:
    worker = job.run and job.run.worker
    return Holding(str(job), number_of(job) if server == server_of(job) else 0, coming, worker.host if worker else "")


class Checkpoints:
    def __init__(self, core: Schedd) -> None:
        self.core = core
        self.servers = Servers(core)
        self.of_run: Handlers = {
            messages.Want: self.want,
            messages.Remark: self.remarked,
            messages.SetSaved: self.saved,
        }

    def recover(self) -> None:
        stored = (job for job in self.core.queue if "LastCkptServer" in job.own)
        self.servers.begin([(server_of(job), holding(job, server_of(job))) for job in stored])

    def hand_over(self, run: Run, start: Start, shadow: Helper) -> None:
        """In place of the inputs, which the set includes."""
        assert start.inputs is not None
        job = run.job
        if server := server_of(job):
            self.core.streams.drop(run.route)
            run.route, start.stored = None, (server, number_of(job))
            self.servers.tell(server, holding(job, server))
        else:
            self.core.send(shadow, messages.SendSet(start.inputs, self.core.spool.saved_files(job)))

    def save(self, run: Run, ending: Ended) -> None:
        assert run.worker
        core, job, number = self.core, run.job, number_of(run.job) + 1
        if ending.server:
            run.ending, run.awaited_server = ending, ending.server[:MAX_TEXT]
            self.servers.tell(run.awaited_server, holding(job, run.awaited_server, number))
            core.workers.tell(run.worker, messages.SaveSet(run.id, number))
        else:
            shadow, stream = core.transfers.expect(run, ending, saves=True)
            core.send(shadow, messages.ReceiveSet(stream, core.spool.next_saved_files(job)))
            core.workers.tell(run.worker, messages.SaveSet(run.id, number, stream))

    def saved(self, run: Run, message: messages.SetSaved) -> None:
        ending, server = run.ending, run.awaited_server
        if ending is None or not server or message.number != number_of(run.job) + 1:
            return
        if message.trouble:
            self.core.transfers.abandon(run)
            self.remark(run.job, f"The checkpoint goes to the submit host, not {server}: {message.trouble.cause}")
            ending.server = ""
            self.save(run, ending)
        else:
            run.ending, run.awaited_server, run.output_bytes = None, "", bounded(message.size)
            self.arrived(run, ending, None, server)

    def arrived(self, run: Run, ending: Ended, trouble: Trouble | None, server: str = "") -> None:
        core, job = self.core, run.job
        if trouble:
            self.remark(job, f"The checkpoint was not saved: {trouble.cause}")
        else:
            core.spool.keep_saved_files(job)
            self._place(job, server)
            job.count("NumCkpts")
            job.own |= {"LastCheckpointPlatform": to_wire(ending.platform[:MAX_TEXT]), "LastCkptTime": int(core.now)}
            core.logs.add(job, events.CHECKPOINTED, events.checkpointed(job, run.output_bytes))
        run.left_checkpoint = not trouble and ending.how != "checkpointed"
        if ending.how == "checkpointed" and job.status in ACTIVE:  # even if it was not saved, the job carries on
            core.runs.steer(run, "restart")
        else:
            core.outcomes.conclude(run, ending)

    def abandon(self, run: Run) -> None:
        """Whatever was on its way for this run is no longer wanted."""
        self.core.streams.drop(run.fetch, cancel=True)
        if server := run.awaited_server:
            self.servers.tell(server, holding(run.job, server))
        run.fetch, run.awaited_server = None, ""

    def detached(self, job: Job) -> None:
        if server := server_of(job):
            self.servers.tell(server, holding(job, server))

    def forget(self, job: Job) -> None:
        self.core.spool.forget_saved_files(job)
        self._place(job, "")
        job.own.pop("LastCheckpointPlatform", None)

    def job_left(self, job: Job) -> None:
        if server := server_of(job):
            self.servers.tell(server, Holding(str(job)))

    def _place(self, job: Job, server: str) -> None:
        earlier = server_of(job)
        job.own.pop("LastCkptServer", None)
        if server:
            job.own["LastCkptServer"] = to_wire(server)
        for told in sorted({earlier, server} - {""}):
            self.servers.tell(told, holding(job, told))

    def want(self, run: Run, message: messages.Want) -> None:
        assert run.worker
        core, job = self.core, run.job
        if not run.is_standard or message.stream >= 0:
            return
        shadow, stream = core.shadows.of(job.cluster.owner), next(core.streams.numbers)
        directory = b"" if "StageInFinish" in job.own else raw(values.text(as_run(job), "iwd"))
        core.streams.drop(run.fetch, cancel=True)
        run.fetch = core.streams.join((shadow, stream), (run.worker.link, message.stream))
        core.send(shadow, messages.SendWanted(stream, directory, message.name, message.extent))

    def remarked(self, run: Run, message: messages.Remark) -> None:
        if run.is_standard:
            self.remark(run.job, message.text)

    def remark(self, job: Job, text: str) -> None:
        """Not the same twice running: a job may be asked for checkpoints for weeks."""
        text = events.line(text[:MAX_TEXT])
        if text != values.text(job, "lastckptremark"):
            job.own["LastCkptRemark"] = to_wire(text)
            self.core.queue.save(job)
            self.core.logs.add(job, events.GENERIC, f"{text}\n")
