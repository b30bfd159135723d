"""Mail to a job's owner, as its `notification` asks. The owner's own shadow sends it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pool_daemons.jobs import events, values
from pool_daemons.schedd.job import Job
from pool_daemons.wire.files import Mail

if TYPE_CHECKING:
    from pool_daemons.schedd.core import Schedd

ALWAYS, COMPLETE, ERROR, START = 1, 2, 3, 4


class Notices:
    def __init__(self, core: Schedd) -> None:
        self.core = core

    def started(self, job: Job) -> None:
        if job.lookup("jobnotification") == START and values.integer(job, "numjobstarts") == 1:
            self._mail(job, "has started", f"It runs on {values.text(job, 'remotehost')}.")

    def completed(self, job: Job, how: str, succeeded: bool) -> None:
        wanted = job.lookup("jobnotification")
        if wanted in (ALWAYS, COMPLETE) or (wanted == ERROR and not succeeded):
            seconds, slot = values.integer(job, "remotewallclocktime"), values.text(job, "lastremotehost")
            self._mail(job, "has completed", f"After {seconds} s on {slot}, {how}.")

    def held(self, job: Job, reason: str) -> None:
        if job.lookup("jobnotification") in (ALWAYS, ERROR):
            self._mail(job, "is on hold", f"Reason: {reason}\nOnce that is put right, run: condor_release {job}")

    def _mail(self, job: Job, news: str, details: str) -> None:
        settings, owner = self.core.settings, job.cluster.owner
        names = events.line(values.text(job, "notifyuser") or owner).replace(",", " ").split()
        recipients = " ".join(name if "@" in name else f"{name}@{settings.mail_domain}" for name in names)
        command = " ".join(values.text(job, key) for key in ("cmd", "args", "arguments")).strip()
        lines = [f"Job {job} on {settings.name} {news}.", f"Command: {command[:1000]}", *details.split("\n")]
        body = "".join(events.line(line) + "\n" for line in lines)
        self.core.send(self.core.shadows.of(owner), Mail(settings.mail_program, recipients, f"Condor Job {job}", body))
