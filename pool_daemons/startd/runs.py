"""A run on this host: prepared by a starter, run by procd, finished by the starter, and kept until it is collected."""

from __future__ import annotations

import itertools
import signal
from functools import partial
from typing import TYPE_CHECKING

from pool_daemons.classad import Ad
from pool_daemons.daemon.core import HELPER_IDLE_SECONDS, PROCD, Helper
from pool_daemons.errors import PoolError
from pool_daemons.jobs import events, holds, launch, sandbox, values
from pool_daemons.jobs.status import STANDARD
from pool_daemons.runtimes import containers, lacks
from pool_daemons.startd import launching
from pool_daemons.startd.claims import Claim, Schedd
from pool_daemons.startd.run import Run
from pool_daemons.startd.usage import USAGE_ATTRIBUTES
from pool_daemons.wire import files, processes
from pool_daemons.wire.runs import Ended, Forget, Paused, Ready, SendOutputs, Start, Started, Steer, lease_seconds

if TYPE_CHECKING:
    from pool_daemons.startd.core import Startd

JOB_ATTRIBUTES = ("JobId", "GlobalJobId", "JobStart", "JobPrio", "JobUniverse")
CHECKPOINT_ATTRIBUTES = ("LastPeriodicCheckpoint",)
STUCK_SECONDS, UNWANTED_SECONDS = 60, 3
NULL = launch.raw(launch.NULL)


class Runs:
    def __init__(self, core: Startd, prefix: str) -> None:
        self.core = core
        self.prefix = prefix
        self.numbers = itertools.count(1)
        self.by_scratch: dict[str, Run] = {}
        self.alive: dict[int, Run] = {}  # by procd's id
        self.starters: dict[str, Helper] = {}

    # From the schedd

    def start(self, schedd: Schedd, message: Start) -> None:
        if message.run in schedd.runs:
            return
        core, claim = self.core, schedd.claims.get(message.claim)
        if claim is None or claim.run or claim.closing:
            core.tell(schedd, Ended(message.run, "unstarted", reason="its claim had ended"))
            return
        number = next(self.numbers)
        scratch = f"dir_{self.prefix}_{number}"
        path = launch.raw(f"{core.settings.execute}/{claim.account.name}/{scratch}")
        transfers = message.inputs is not None
        try:
            if message.shared is not None:
                claim.shared, claim.shared_text = Ad.from_wire(message.shared), None
            job = Ad.from_wire(message.job, claim.shared)
            spawn = launching.spawn_for(claim, job, number, path, transfers, core.settings)
        except PoolError as error:
            core.tell(
                schedd, Ended(message.run, "failed", reason=events.line(str(error)), hold=(holds.FAILED_TO_START, 0))
            )
            return
        if refusal := lacks(claim.slot.ad, job) or core.policy.refusal(claim, job):
            core.claims.close(claim, refusal)
            core.tell(schedd, Ended(message.run, "unstarted", reason=refusal))
            return
        spawn.append, spawn.patience_seconds = message.resumes, lease_seconds(job)
        starter = self.starter(claim.account.name)
        run = Run(message.run, schedd, claim, claim.account.name, job, scratch, transfers, core.uptime, spawn)
        claim.run = schedd.runs[run.id] = self.by_scratch[scratch] = run
        run.waits = message.waits
        self._occupy_slot(run, claim)
        prepare = files.Prepare(scratch, launching.job_ad_text(claim, job), launching.machine_ad_text(claim))
        if message.inputs is not None:
            prepare.stream, prepare.urls = next(core.streams.numbers), sandbox.urls(job)
            run.route = core.streams.join((schedd.link, message.inputs), (starter, prepare.stream))
            if job.lookup("jobuniverse") == STANDARD:
                core.checkpoints.prepare(run, message, prepare)
        core.send(starter, prepare)

    def steer(self, schedd: Schedd, message: Steer) -> None:
        if (run := schedd.runs.get(message.run)) is None:
            return
        if message.action in ("suspend", "continue"):
            run.suspended_by_user = message.action == "suspend"
            self.core.policy.suspend(run, run.suspended_by_user)
        elif message.action == "go":
            if run.is_ready and run.stage == "preparing":
                self._spawn(run)
        elif message.action == "checkpoint":
            self.core.checkpoints.take(run)
        elif message.action == "park":
            run.is_parked = True
            if run.claim:
                self.core.claims.close(run.claim, "its job's output cannot be delivered for now")
        elif message.action == "restart":
            self._restart(run)
        else:
            self.evict(run, "its schedd asked for that", action=message.action)

    def send_outputs(self, schedd: Schedd, message: SendOutputs) -> None:
        run = schedd.runs.get(message.run)
        if run and run.ending:
            starter, stream = self.starter(run.account), next(self.core.streams.numbers)
            self.drop_stream(run)
            run.route = self.core.streams.join((starter, stream), (schedd.link, message.stream))
            self.core.send(starter, files.Pack(run.scratch, stream, message.sources, message.changed, run.inputs))

    def forget(self, schedd: Schedd, message: Forget) -> None:
        if (run := schedd.runs.pop(message.run, None)) is None:
            return
        if run.ending:
            self._discard(run)
        else:
            self.evict(run, "its schedd no longer knows it", action="kill")

    # From starters

    def prepared(self, starter: Helper, message: files.Prepared) -> None:
        run = self.of(starter, message.scratch)
        if run is None or run.stage != "preparing":
            return
        self.core.streams.drop(run.route, cancel=message.trouble is not None)
        run.route, run.inputs, run.input_bytes = None, message.inputs, message.size
        self.core.checkpoints.drop_streams(run)
        if trouble := message.trouble:
            hold = None if trouble.of_host else (holds.INPUT_TRANSFER, trouble.errno)
            spoilt = run.standard and self.core.checkpoints.unprepared(run, trouble)
            self._end(run, spoilt or Ended(run.id, "failed", reason=trouble.cause, hold=hold))
        elif run.waits:
            run.is_ready = True
            self.core.tell(run.schedd, Ready(run.id))
        else:
            self._spawn(run)

    def finished(self, starter: Helper, message: files.Finished) -> None:
        run = self.of(starter, message.scratch)
        if run and run.draft:
            ending, run.draft = run.draft, None
            ending.disk_kb = max(message.disk_kb, run.disk_kb)
            ending.stderr_tail, ending.left_behind = message.stderr_tail[-1000:], message.left_behind[:50]
            if containers.is_wanted(run.job) and (cause := containers.failure(ending.status, ending.stderr_tail)):
                ending.how, ending.reason, ending.hold = "failed", events.line(cause), (holds.FAILED_TO_START, 0)
            if verdict := self.core.checkpoints.judge(run, ending, message) if run.standard else ending:
                self._end(run, verdict)
            else:
                self._run_again(run)

    def disk_measured(self, starter: Helper, message: files.DiskMeasured) -> None:
        if run := self.of(starter, message.scratch):
            run.disk_kb = max(run.disk_kb, message.disk_kb)
            self.core.usage.check_disk(run, message.disk_kb)

    def starter_lost(self, starter: Helper, reason: str) -> None:
        if self.starters.get(starter.account) is not starter:
            return
        del self.starters[starter.account]
        self.core.note(f"Lost the starter of account {starter.account}: {reason}")
        self.core.peeks.starter_lost(starter)
        for run in [run for run in self.by_scratch.values() if run.account == starter.account]:
            if run.stage == "preparing":
                self._end(run, Ended(run.id, "failed", reason=f"its starter was lost: {reason}"))
                continue
            if run.standard:
                self.core.after(0.5, partial(self.core.checkpoints.starter_lost, run))
            if run.draft or run.route:
                self.core.after(0.5, lambda run=run: self._ask_again(run))  # type: ignore[misc]

    def _ask_again(self, run: Run) -> None:
        if run.draft:
            self._finish(run)
        elif run.ending and run.scratch in self.by_scratch:
            self.drop_stream(run)
            self.core.tell(run.schedd, run.ending)

    # From procd

    def spawned(self, message: processes.Spawned) -> None:
        run = self.alive[message.id]
        if run.started is None:
            run.report_at = self.core.uptime + self.core.settings.first_report_seconds
            scratch = run.spawn.environment[b"_CONDOR_SCRATCH_DIR"].decode(errors="replace")
            run.started = Started(run.id, int(self.core.now), scratch, run.input_bytes)
            self.core.tell(run.schedd, run.started)
            self.core.note(f"Job {run.id} of {run.schedd.name} is running as pid {message.pid}")

    def spawn_failed(self, message: processes.SpawnFailed) -> None:
        run = self.alive.pop(message.id)
        self._end(run, run.leaving or Ended(run.id, "failed", reason=message.cause, hold=launch.hold_for(message)))

    def exited(self, message: processes.Exited) -> None:
        run = self.alive.pop(message.id)
        self.core.usage.record(run, message.usage)
        if message.out_of_memory and not run.leaving:
            run.leaving = self.core.usage.out_of_memory(run)
        if message.abandoned and not run.leaving:
            run.leaving = Ended(run.id, "evicted", reason="the startd hung for longer than the job's lease")
        ending = run.leaving or Ended(run.id, "exited")
        asks_to_save = message.status >= 0 and message.status == run.job.lookup("successcheckpointexitcode")
        if asks_to_save and not (run.leaving or run.standard):
            ending.how = "checkpointed"
        ending.status, ending.usage, ending.has_files = message.status, run.usage, run.transfers
        run.stage, run.draft, run.suspended, run.exited_at = "finishing", ending, False, self.core.uptime
        self._finish(run)

    # From the rest of the core

    def evict(self, run: Run, reason: str, action: str = "vacate", hold: tuple[int, int] | None = None) -> None:
        """Ask the job to stop, or with "kill" make it."""
        run.leaving = run.leaving or Ended(run.id, "failed" if hold else "evicted", reason=reason, hold=hold)
        if run.stage == "preparing":
            self._end(run, run.leaving)
        elif run.stage == "running" and (action == "kill" or (action == "remove" and run.standard)):
            self.core.send(PROCD, processes.Signal(run.spawn.id, signal.SIGKILL))
            self.core.policy.show_leaving(run, "Killing")
        elif run.stage == "running" and run.kill_at == float("inf"):
            if not run.standard:
                self.core.send(PROCD, processes.Signal(run.spawn.id, launch.soft_signal(run.job, action)))
            self.freeze(run, False)
            self.core.checkpoints.urge(run)
            self.core.policy.show_leaving(run, "Vacating")

    def check_stuck(self, run: Run) -> None:
        """Just before and after the program, only a file system that does not answer can take long."""
        now = self.core.uptime
        if run.stage == "running" and not run.started:
            if now - run.executing_since > (UNWANTED_SECONDS if run.leaving else STUCK_SECONDS):
                self.evict(
                    run, f"its program, directory or streams did not answer on {self.core.settings.host}", "kill"
                )
        elif (
            run.draft
            and not run.transfers
            and now - run.exited_at > (UNWANTED_SECONDS if run.leaving else STUCK_SECONDS)
        ):
            ending, run.draft = run.draft, None
            self._end(run, ending)

    def freeze(self, run: Run, frozen: bool) -> None:
        if run.suspended != frozen:
            run.suspended = frozen
            self.core.send(PROCD, processes.Signal(run.spawn.id, signal.SIGSTOP if frozen else signal.SIGCONT))
            if not run.leaving:
                self.core.tell(run.schedd, Paused(run.id, frozen, max(run.usage.processes, 1)))

    def drop_stream(self, run: Run) -> None:
        self.core.streams.drop(run.route, cancel=True)
        self.core.checkpoints.drop_streams(run)
        run.route = None

    def leave_slot(self, run: Run) -> None:
        if claim := run.claim:
            run.claim = claim.run = None
            for name in (
                *JOB_ATTRIBUTES,
                *USAGE_ATTRIBUTES,
                *CHECKPOINT_ATTRIBUTES,
                *self.core.settings.copied_job_attributes,
            ):
                claim.slot.ad.pop(name)
            self.core.slots.enter(claim.slot, "Claimed", "Idle", self.core.now)

    def starter(self, account: str) -> Helper:
        starter = self.starters.get(account)
        if starter is None:
            starter = self.starters[account] = Helper("starter", account)
            self.core.send(starter, files.Sweep([run.scratch for run in self.by_scratch.values()]))
        starter.used_at = self.core.uptime
        return starter

    def replace_starter(self, account: str) -> None:
        if starter := self.starters.pop(account, None):
            self.core.dismiss(starter)

    def dismiss_idle_starters(self) -> None:
        for account in self.starters.keys() - self.accounts_in_use():
            if self.core.uptime - self.starters[account].used_at > HELPER_IDLE_SECONDS:
                self.replace_starter(account)

    def accounts_in_use(self) -> set[str]:
        return {run.account for run in self.by_scratch.values()}

    # Steps

    def of(self, starter: Helper, scratch: str) -> Run | None:
        run = self.by_scratch.get(scratch)
        return run if run and run.account == starter.account else None

    def _occupy_slot(self, run: Run, claim: Claim) -> None:
        ad, job, now = claim.slot.ad, run.job, self.core.now
        facts = (run.id.rpartition(".")[0], values.text(job, "globaljobid"), int(now))
        numbers = (values.integer(job, "jobprio"), values.integer(job, "jobuniverse"))
        ad.update(zip(JOB_ATTRIBUTES, (*facts, *numbers), strict=True))
        for name in self.core.settings.copied_job_attributes:
            if name not in ad and isinstance(found := values.value(job, name.lower()), int | float | str):
                ad[name] = found[: values.LONGEST_IN_SLOT] if isinstance(found, str) else found
        ad["CurrentRank"] = float(values.number(ad, "rank", 0, job, now))
        self.core.slots.enter(claim.slot, "Claimed", "Busy", now)

    def _spawn(self, run: Run) -> None:
        run.stage, run.executing_since = "running", self.core.uptime  # anew after each checkpoint
        self.alive[run.spawn.id] = run
        self.core.checkpoints.begin_period(run)
        self.core.send(PROCD, run.spawn)

    def _restart(self, run: Run) -> None:
        if run.ending is None or run.ending.how != "checkpointed":
            return
        self.drop_stream(run)
        if run.claim is None or run.leaving:
            self._end(run, Ended(run.id, "evicted", reason="its slot was needed", usage=run.usage))
        else:
            self._run_again(run)

    def _run_again(self, run: Run) -> None:
        if run.standard:
            self.core.checkpoints.resume_next(run)
        run.ending, run.earlier = None, run.usage
        run.spawn.id, run.spawn.append = next(self.numbers), True
        self._spawn(run)

    def _finish(self, run: Run) -> None:
        assert run.draft
        spawn, failed = run.spawn, run.draft.status != 0
        finish = files.Finish(run.scratch, [], spawn.stderr if failed else b"", remove=False)
        if run.transfers:
            listed = [] if sandbox.withholds_outputs(run.job, run.draft.status) else sandbox.listed_outputs(run.job)
            finish.inputs, finish.outputs = run.inputs, None if listed is None else [*map(launch.raw, listed)]
        else:
            finish.sync = [path for path in {spawn.stdout, spawn.stderr} if path != NULL]
            finish.remove = run.draft.how != "checkpointed"
        self.core.send(self.starter(run.account), finish)

    def _end(self, run: Run, ending: Ended) -> None:
        core = self.core
        self.drop_stream(run)
        run.stage, run.ending, ending.at = "ended", ending, int(core.now)
        core.note(f"Job {run.id} of {run.schedd.name} {ending.how}: {ending.reason or f'status {ending.status}'}")
        if run.claim and ending.how == "failed" and not ending.hold:
            core.claims.close(run.claim, ending.reason)
        core.pauses.count(run, ending)
        if run.claim and run.claim.closing:
            core.claims.close(run.claim, "")
        if run.schedd.runs.get(run.id) is run:
            core.tell(run.schedd, ending)
        else:
            self._discard(run)

    def _discard(self, run: Run) -> None:
        assert run.ending
        self.drop_stream(run)
        self.leave_slot(run)
        del self.by_scratch[run.scratch]
        if run.transfers or run.ending.how != "exited":
            self.core.send(self.starter(run.account), files.Discard(run.scratch))
