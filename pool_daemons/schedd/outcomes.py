"""What becomes of a job when its run ends. The verdict and its log event go into one commit."""

from __future__ import annotations

import signal
from typing import TYPE_CHECKING

from pool_daemons.classad import evaluate, to_wire, unparse
from pool_daemons.jobs import events, holds, values
from pool_daemons.jobs.status import COMPLETED, HELD, IDLE, REMOVED
from pool_daemons.schedd.job import Job
from pool_daemons.schedd.privacy import STDERR_FOLLOWS
from pool_daemons.schedd.runs import ACTIVE, Run
from pool_daemons.shortages import NO_DESCRIPTORS
from pool_daemons.wire.files import Trouble
from pool_daemons.wire.runs import Ended

if TYPE_CHECKING:
    from pool_daemons.schedd.core import Schedd

SHORT_OF_DESCRIPTORS = {(holds.INPUT_TRANSFER, number) for number in NO_DESCRIPTORS}  # no fault of the job
FREE_RERUNS = 10  # after which a job that keeps ending at once waits longer each time
LONGEST_REST_SECONDS = 60


class Outcomes:
    def __init__(self, core: Schedd) -> None:
        self.core = core

    def conclude(self, run: Run, ending: Ended, trouble: Trouble | None = None) -> None:
        """`trouble` is what went wrong with the run's files."""
        core, job = self.core, run.job
        core.stalls.forget(run)
        if run.gang:
            core.parallel.ended(run.gang, run, ending, trouble)
            return
        if run.is_standard and ending.platform and run.ending is ending and job.status == HELD:
            return  # its checkpoint is on its way, and is still wanted
        if ending.how == "checkpointed" and job.status in ACTIVE and not trouble:
            job.count("NumCkpts")
            core.queue.save(job)
            core.runs.steer(run, "restart")
            return
        self._add_up(run, ending)
        core.runs.detach(run)
        is_delivered = ending.how == "exited" and job.status in ACTIVE and not trouble
        if run.is_standard and (ending.spoilt or is_delivered):
            core.checkpoints.forget(job)
        if job.status == REMOVED:
            core.actions.finish_removal(job)
        elif job.status not in ACTIVE:
            core.starts.refile(job)
        elif ending.how == "exited":
            self._exited(run, ending, trouble)
        elif trouble and ending.how == "checkpointed":
            core.actions.hold(
                job, f"its checkpoint was not saved: {trouble.cause}", holds.OUTPUT_TRANSFER, trouble.errno
            )
        elif ending.hold == (holds.OUT_OF_RESOURCES, holds.MEMORY_SUBCODE) and (raised := raise_memory(job)):
            self._requeue(run, f"{ending.reason.partition('. ')[0]}; it will run again with {raised} MB")
        elif ending.hold and ending.hold not in SHORT_OF_DESCRIPTORS:
            where = f" (on {job.own['LastRemoteHost']})"
            core.actions.hold(job, ending.reason + where, *(code % 2**31 for code in ending.hold))
        else:
            if ending.how == "failed" and run.worker:
                job.own["LastFailedHost"] = run.worker.host
            self._requeue(run, ending.reason + (f"; its files were not saved: {trouble.cause}" if trouble else ""))

    def _add_up(self, run: Run, ending: Ended) -> None:
        job, now = run.job, int(self.core.now)
        if ending.how == "unstarted":
            return
        began = values.integer(job, "jobcurrentstartdate", now)
        seconds = max(0, min(now, ending.at if ending.at >= began else now) - began)
        job.own["LastRemoteWallClockTime"] = float(seconds)
        job.count("RemoteWallClockTime", float(seconds))
        job.count("CumulativeRemoteUserCpu", values.number(job, "remoteusercpu"))
        job.count("CumulativeRemoteSysCpu", values.number(job, "remotesyscpu"))
        job.count("BytesSent", float(run.output_bytes))
        job.count("BytesRecvd", float(run.input_bytes))
        if ending.how == "exited" or run.left_checkpoint:
            job.count("CommittedTime", seconds)

    def _exited(self, run: Run, ending: Ended, trouble: Trouble | None) -> None:
        core, job, status = self.core, run.job, ending.status
        job.count("NumJobCompletions")
        job.own.pop("ExitCode" if status < 0 else "ExitSignal", None)
        job.own |= {"ExitBySignal": status < 0, "ExitSignal" if status < 0 else "ExitCode": abs(status)}
        job.own["ExitStatus"] = max(status, 0)
        succeeded = status == values.integer(job, "jobsuccessexitcode")
        if run.worker:
            core.suspects.observe(job, run.worker, succeeded)
        leaves = values.flag(job, "onexitremove", True, now=core.now)
        if trouble and (leaves or succeeded):  # a failed run that will be tried again need not have its outputs
            cause = "" if succeeded else f"{how_it_ended(ending)}, and then "
            core.actions.hold(
                job, f"{cause}its output was not transferred: {trouble.cause}", holds.OUTPUT_TRANSFER, trouble.errno
            )
        elif values.flag(job, "onexithold", now=core.now):
            reason = values.text(job, "onexitholdreason") or f"{how_it_ended(ending)}, and {because(job, 'OnExitHold')}"
            core.actions.hold(job, reason, holds.JOB_POLICY, values.integer(job, "onexitholdsubcode"))
        elif leaves:
            self._complete(run, ending, succeeded)
        else:
            if run.worker and not succeeded:
                job.own["LastFailedHost"] = run.worker.host
            core.starts.end_cron_run(job)
            if succeeded:  # the retry of a failure carries on from its checkpoint
                core.spool.forget_saved_files(job)
            self._requeue(run, because(job, "OnExitRemove", "FALSE"), status)

    def _complete(self, run: Run, ending: Ended, succeeded: bool) -> None:
        core, job = self.core, run.job
        job.own["CompletionDate"] = int(core.now)
        core.queue.set_status(job, COMPLETED, core.now)
        core.starts.materialize(job.cluster)  # first, so that the log never shows every job as done too soon
        body = events.terminated(job, ending.status, run.output_bytes, run.input_bytes, core.now, ending.left_behind)
        core.logs.add(job, events.TERMINATED, body + events.remarks(run.remarks))
        core.note(f"Job {job} completed on {job.own['LastRemoteHost']} with status {ending.status}")
        core.notices.completed(job, how_it_ended(ending), succeeded)
        if values.flag(job, "leavejobinqueue", now=core.now):
            core.dependencies.ended(job)
            core.policy.watch(job)
        else:
            core.actions.leave(job)

    def _requeue(self, run: Run, reason: str, status: int | None = None) -> None:
        core, job = self.core, run.job
        core.note(f"Job {job} goes back to the queue from {job.own['LastRemoteHost']}: {reason}")
        job.own["VacateReason"] = to_wire(reason)
        if run.has_started:
            body = events.evicted(job, reason, run.output_bytes, run.input_bytes, status, run.left_checkpoint)
            core.logs.add(job, events.EVICTED, body)
        core.queue.set_status(job, IDLE, core.now)
        reruns = values.integer(job, "numshadowstarts") - FREE_RERUNS
        rest = min(reruns * 0.1, LONGEST_REST_SECONDS) - values.number(job, "lastremotewallclocktime")
        core.starts.refile(job, rest)
        core.policy.review(job)  # it may start again before any timer sees it idle


def because(job: Job, attribute: str, verdict: str = "TRUE") -> str:
    """In the words that scripts look for."""
    expression = unparse(job.lookup(attribute.lower()) or False, old=True)
    return f"The job attribute {attribute} expression '{expression[:500]}' evaluated to {verdict}"


def how_it_ended(ending: Ended) -> str:
    if ending.status >= 0:
        how = f"the job exited with code {ending.status}"
    else:
        name = next((known.name for known in signal.Signals if known == -ending.status), "")
        how = f"the job was killed by signal {-ending.status} {name}".strip()
    return f"{how}{STDERR_FOLLOWS}{events.line(ending.stderr_tail)})" if ending.stderr_tail else how


def raise_memory(job: Job) -> int:
    """Apply retry_request_memory, and return the new request; 0 if there is no larger one to try."""
    had = max(values.number(job, "requestmemory"), values.number(job, "memoryprovisioned"))
    steps = job.lookup("retryrequestmemory")
    listed = None if steps is None else evaluate(steps, job)
    sizes = [size for size in listed if isinstance(size, int)] if isinstance(listed, list) else []
    sizes.append(min(values.integer(job, "nextrequestmemory"), values.integer(job, "maxrequestmemory")))
    if size := next((size for size in sizes if size > had), 0):
        job.own["RequestMemory"] = size
    return size
