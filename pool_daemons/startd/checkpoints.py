"""Standard jobs on this host: asking for checkpoints, carrying the sets, and passing on requests for files.

A job answers SIGTSTP by writing its image and dying of SIGUSR2, or by saying why it cannot and carrying on. After a
periodic checkpoint has been saved, the job is resumed in the same directory.
"""

from __future__ import annotations

import itertools
import os
import signal
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from pool_daemons.classad import Scope
from pool_daemons.daemon.core import PROCD, Handlers, HangUp, Helper, Route
from pool_daemons.daemon.lines import Line
from pool_daemons.jobs import events, holds, launch, sandbox, values
from pool_daemons.startd.bandwidth import Bandwidth
from pool_daemons.transfer.sets import DAMAGED
from pool_daemons.wire import checkpoints as messages
from pool_daemons.wire import files, processes
from pool_daemons.wire.checkpoints import SET_STREAM
from pool_daemons.wire.runs import Ended, Start

if TYPE_CHECKING:
    from pool_daemons.startd.claims import Schedd
    from pool_daemons.startd.core import Startd
    from pool_daemons.startd.run import Run

RESTART = b"-_condor_restart"
ASIDE = b"_condor_given/"
NOT_FINISHED = -signal.SIGUSR2
REMINDER_SECONDS = 0.5  # a program that has only just started misses the signal
SERVER_RETRY_SECONDS = 5


@dataclass(eq=False, slots=True)
class Standard:
    """What a run of a standard job has besides."""

    line: Line | None = None
    fetch: Route | None = None
    not_resumed: str = ""
    tries_left: int = 3  # for a checkpoint, once it has been told to leave


def set_aside(spawn: processes.Spawn, job: Scope) -> dict[bytes, bytes]:
    """A program or input from another directory must not hide its namesake in the initial one."""
    listed = {os.path.basename(launch.raw(name)) for name in values.names(job, "transferinput")}
    directory, moves = os.path.normpath(launch.raw(values.text(job, "iwd", "/"))), {}

    def placed(path: bytes, key: str) -> bytes:
        folder, name = os.path.split(path)
        if folder != spawn.directory or name in listed or os.path.dirname(sandbox.tidy_path(job, key)) == directory:
            return path
        moves[name] = ASIDE + name
        return os.path.join(folder, moves[name])

    spawn.program = spawn.argv[0] = placed(spawn.program, "cmd") if sandbox.sends_program(job) else spawn.program
    spawn.stdin = placed(spawn.stdin, "in") if sandbox.travels(job, "in") else spawn.stdin
    return moves


class Checkpoints:
    def __init__(self, core: Startd) -> None:
        self.core = core
        self.bandwidth = Bandwidth(core)
        self.streams = itertools.count(-1, -1)
        self.from_schedd: Handlers = {messages.SaveSet: self.save}
        self.from_starter: Handlers = {messages.Want: self.want, messages.Obstacle: self.obstacle}

    # The steps of a run

    def prepare(self, run: Run, start: Start, prepare: files.Prepare) -> None:
        run.standard, prepare.standard, prepare.resumes = Standard(), True, start.resumes
        run.spawn.environment[b"_CONDOR_SUBMIT_IWD"] = launch.raw(values.text(run.job, "iwd", "/"))
        prepare.moves = set_aside(run.spawn, run.job)
        if start.resumes:
            self.resume_next(run)
        if start.stored and prepare.stream is not None:
            line = self._call(run, "get", *start.stored)
            self.core.streams.drop(run.route)
            run.route = self.core.streams.join(
                (line, SET_STREAM), (self.core.runs.starter(run.account), prepare.stream)
            )

    def resume_next(self, run: Run) -> None:
        run.spawn.argv[1:] = [RESTART]

    def unprepared(self, run: Run, trouble: files.Trouble) -> Ended | None:
        return self._starting_over(run, trouble.cause) if trouble.errno == DAMAGED else None

    def begin_period(self, run: Run) -> None:
        if run.standard and run.claim:
            run.claim.slot.ad["LastPeriodicCheckpoint"] = int(self.core.now)

    def take(self, run: Run) -> bool:
        """False if the run is in no state for a checkpoint."""
        if not (run.standard and run.started and run.stage == "running") or run.leaving:
            return False
        self.begin_period(run)  # if it is refused, the next try is a whole period away
        self.core.send(PROCD, processes.Signal(run.spawn.id, signal.SIGTSTP))
        return True

    def urge(self, run: Run) -> None:
        """Until it has left. A continuing signal cancels this one, so this goes after."""
        if run.standard and run.stage == "running":
            self.core.send(PROCD, processes.Signal(run.spawn.id, signal.SIGTSTP))
            self.core.after(REMINDER_SECONDS, partial(self.urge, run))

    def judge(self, run: Run, ending: Ended, finished: files.Finished) -> Ended | None:
        """How the run has ended, or None if it is to be resumed here at once."""
        assert run.standard
        if ending.status >= 0 and not ending.hold:  # it finished before it got the signal
            ending.how, ending.reason = "exited", ""
        elif ending.status == NOT_FINISHED and finished.obstacle:
            self._remark(run, f"No checkpoint was taken: {finished.obstacle}")
            return ending if run.leaving else None
        elif ending.status == NOT_FINISHED and finished.has_image:
            ending.how = "checkpointed" if ending.how == "exited" else ending.how
            ending.platform = values.text(self.core.slots.facts, "checkpointplatform")
            ending.server = self.core.settings.checkpoint_server
        elif ending.status == NOT_FINISHED and run.spawn.argv[1:] == [RESTART]:
            return self._starting_over(run, run.standard.not_resumed or "it could not be resumed")
        return ending

    def drop_streams(self, run: Run) -> None:
        if standard := run.standard:
            self.core.streams.drop(standard.fetch, cancel=True)
            if standard.line:
                self.core.send(standard.line, HangUp())
            standard.line = standard.fetch = None

    def starter_lost(self, run: Run) -> None:
        if run.scratch in self.core.runs.by_scratch:
            self.core.send(self.core.runs.starter(run.account), messages.Attend(run.scratch))

    # From starters

    def want(self, starter: Helper, message: messages.Want) -> None:
        core, run = self.core, self.core.runs.of(starter, message.run)
        if not (run and run.standard and run.stage == "running") or run.schedd.link is None or message.stream >= 0:
            core.send(starter, files.Cancel(message.stream))
            return
        stream = next(self.streams)
        core.streams.drop(run.standard.fetch, cancel=True)
        run.standard.fetch = core.streams.join((run.schedd.link, stream), (starter, message.stream))
        core.tell(run.schedd, messages.Want(run.id, stream, message.name, message.extent))

    def obstacle(self, starter: Helper, message: messages.Obstacle) -> None:
        run, cause = self.core.runs.of(starter, message.scratch), events.line(message.trouble.cause[:1000])
        if not (run and run.standard):
            return
        if message.kind == "not resumed":
            run.standard.not_resumed = cause
        elif message.kind == "not fetched":
            self.core.runs.evict(run, cause, "kill", (holds.INPUT_TRANSFER, message.trouble.errno))
        elif message.kind == "stray":
            self._remark(run, f"The job wrote {cause} on {self.core.settings.host}, outside its initial directory")
        elif run.leaving and run.standard.tries_left:  # a child or a thread may soon be gone
            run.standard.tries_left -= 1
        else:
            self._remark(run, f"No checkpoint was taken: {cause}")
            if run.leaving:
                self.core.runs.evict(run, "", "kill")

    # Sets

    def save(self, schedd: Schedd, message: messages.SaveSet) -> None:
        core, run = self.core, schedd.runs.get(message.run)
        if not (run and run.ending and run.ending.platform):
            return
        core.runs.drop_stream(run)
        starter, stream = core.runs.starter(run.account), next(core.streams.numbers)
        if message.stream is None:
            receiver: tuple[object, int] = self._call(run, "put", run.ending.server, message.number), SET_STREAM
        else:
            receiver = schedd.link, message.stream
        run.route = core.streams.join((starter, stream), receiver)
        core.send(starter, messages.PackSet(run.scratch, stream))

    def _call(self, run: Run, direction: messages.Direction, server: str, number: int) -> Line:
        assert run.standard
        streams = self.core.streams
        handlers: Handlers = {files.Chunk: streams.chunk, files.Credit: streams.credit}
        handlers[files.Received] = partial(self._answered, run, number)
        line = run.standard.line = Line(server, handlers, partial(self._lost, run, number))
        self.core.send(line, messages.MoveSet(direction, run.schedd.host, run.id.rpartition(".")[0], number))
        return line

    def _answered(self, run: Run, number: int, line: Line, message: files.Received) -> None:
        if run.standard and run.standard.line is line and run.ending:
            self.core.runs.drop_stream(run)
            self.core.tell(run.schedd, messages.SetSaved(run.id, number, message.size, message.trouble))

    def _lost(self, run: Run, number: int, line: Line, reason: str) -> None:
        def give_up() -> None:
            if run.stage == "preparing":
                self.core.runs.evict(run, f"its checkpoint could not be had from {line.server}")

        if run.standard and run.standard.line is line and run.stage == "preparing":
            self._remark(run, f"The job waits for its checkpoint server: {reason}")
            self.core.after(SERVER_RETRY_SECONDS, give_up)
        self._answered(run, number, line, files.Received(SET_STREAM, trouble=files.Trouble(reason)))

    def _starting_over(self, run: Run, cause: str) -> Ended:
        self._remark(run, f"The job starts again from the beginning: {cause}")
        return Ended(run.id, "evicted", reason=cause, usage=run.usage, spoilt=True)

    def _remark(self, run: Run, text: str) -> None:
        self.core.note(f"Job {run.id} of {run.schedd.name}: {events.line(text)}")
        self.core.tell(run.schedd, messages.Remark(run.id, text))
