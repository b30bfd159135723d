"""Slurm's commands on one site, and what their answers mean."""

import re
import shlex
from collections import defaultdict
from shlex import quote

from pool_daemons.errors import PoolError
from pool_daemons.grid import files
from pool_daemons.grid.endings import STEPS
from pool_daemons.grid.plan import Plan, text_of, word
from pool_daemons.grid.sites import Site, site_for
from pool_daemons.grid.tasks import Fetch, InDoubt, NotSent, Refused, Sighting, Survey
from pool_daemons.jobs import holds
from pool_daemons.jobs.launch import raw
from pool_daemons.wire.grid import Briefing, Forward
from pool_daemons.wire.processes import Usage

BEGINNING = b"\n-- condor_gridmanager --\n"  # login scripts may print before it
RUN_NAME = re.compile(r"\d+\.\d+\.\d+")
CPU_TIMES = re.compile(r"(\d+)m([\d.,]+)s (\d+)m([\d.,]+)s")
NO_ANSWER = re.compile(r"(?i)timed out|unable to contact|zero bytes|temporarily unable|connect|communication|try again")
QUEUE_IS_FULL = re.compile(r"MaxSubmit")
TIMED_OUT = (124, 137)  # as `timeout` exits

# Slurm is asked before the records are read, so the record of a job that has left its queue is not missed.
LOOK = """\
mkdir -p {directory} && cd {directory} || exit
{changes}
{limited} squeue --me --all --states=all --noheader --format='job %A %T %j' || exit
echo "now $(date +%s)"
printf 'place '; pwd
find . -ignore_readdir_race -mindepth 1 -maxdepth 2 \\( -name started -o -name ended \\) -exec grep -H '' {{}} + \\
    -o ! -path './*/*' -printf 'directory %f\\n'
"""


class Slurm:
    def __init__(self, resource: str, briefing: Briefing) -> None:
        self.resource = resource
        self.briefing = briefing
        self.site: Site | None = None
        self.place = b""  # the absolute path of the runs' directories, known after a survey

    def survey(self, survey: Survey) -> dict[str, Sighting]:
        """Raises PoolError unless the answer is whole."""
        changes = [f"mkdir {quote(name)}/claimed" for name in survey.bar]
        changes += [f"{self._limited()} scancel {shlex.join(survey.cancel)}"] if survey.cancel else []
        if gone := shlex.join(survey.discard):
            changes.append(f"rm -rf {gone} || {{ chmod -R u+rwX {gone}; rm -rf {gone}; }}")
        script = LOOK.format(
            directory=word(self.place) if self.place else quote(f"{self.briefing.directory}/{self.briefing.prefix}"),
            changes="".join(f"{{ {change}; }} 2>/dev/null\n" for change in changes),
            limited=self._limited(),
        )
        status, answer, said = self._call(script)
        if status:
            raise PoolError(f"Slurm's queue could not be read: {said}")
        place, sightings = read_survey(text_of(answer), self.briefing.prefix)
        self.place = raw(place)
        return sightings

    def submit(self, order: Forward) -> tuple[str, int]:
        """Slurm's id, and the bytes of input. Raises NotSent, InDoubt or Refused."""
        plan = self._plan(order)
        try:
            script, options = plan.script(), plan.options(f"{self.briefing.prefix}-{order.run}")
        except PoolError as error:
            raise Refused(str(error), holds.FAILED_TO_START) from None
        try:
            with self._site().files(self.briefing.call_seconds) as remote:
                size = files.send(plan, script, remote)
        except PoolError as error:
            raise NotSent(str(error)) from None
        command = f"cd {word(plan.directory)} && {self._limited()} sbatch {shlex.join(options)}"
        try:
            status, answer, said = self._call(command)
            if status == 0 and (found := re.search(rb"(?m)^(\d+)(;.*)?$", answer)):
                return found[1].decode(), size
            if QUEUE_IS_FULL.search(said):
                raise NotSent(said)
            # Whatever sbatch meant by failing, a run that is barred cannot start.
            if status in TIMED_OUT or NO_ANSWER.search(said) or self._call(f"mkdir {word(plan.directory)}/claimed")[0]:
                raise InDoubt(said)
        except PoolError as error:
            raise InDoubt(str(error)) from None
        raise Refused(f"Slurm refused it: {said}", holds.GRID_FAILURE)

    def fetch(self, task: Fetch) -> None:
        """Raises PoolError if it is worth trying again."""
        plan = self._plan(task.order)
        if plan.transfers or task.report.ending.hold:
            with self._site().files(self.briefing.call_seconds) as remote:
                files.bring_back(plan, task.report, remote)

    def _plan(self, order: Forward) -> Plan:
        return Plan(order, self.place + b"/" + order.run.encode(), self._site().is_remote)

    def _site(self) -> Site:
        self.site = self.site or site_for(self.resource)
        return self.site

    def _limited(self) -> str:
        return f"timeout -k 1 {self.briefing.call_seconds:g}"

    def _call(self, commands: str) -> tuple[int, bytes, str]:
        """In braces, so that the shell runs nothing of a script that was cut short."""
        script = f"{{ cd\n{self.briefing.setup}\nprintf %s {word(BEGINNING)}\n{commands}\n}} </dev/null\n"
        status, output, errors = self._site().run(raw(script), 3 * self.briefing.call_seconds)
        said = " ".join(errors[-600:].decode(errors="replace").replace("sbatch: error: ", "").split())
        if BEGINNING not in output:
            raise PoolError(f"the shell on the cluster failed: {said or status}", "Check POOL_GRID_SETUP.")
        silence = "it gave no answer in time" if status in TIMED_OUT else f"it exited with status {status}"
        return status, output.partition(BEGINNING)[2], said or silence


def read_survey(answer: str, prefix: str) -> tuple[str, dict[str, Sighting]]:
    sightings: defaultdict[str, Sighting] = defaultdict(Sighting)
    place, now = "", 0
    for line in answer.split("\n"):
        path, _, record = line.partition(":")
        match line.split(" "):
            case ["job", number, state, name] if number.isdecimal() and name.startswith(f"{prefix}-"):
                sightings[name.removeprefix(f"{prefix}-")].states[number] = state
            case ["now", seconds] if seconds.isdecimal():
                now = int(seconds)
            case ["place", *_]:
                place = line.removeprefix("place ")
            case ["directory", name]:
                sightings[name].has_directory = True
            case _ if path.startswith("./") and path.count("/") == 2:
                _, name, kind = path.split("/")
                read_record(sightings[name], kind, record, now)
    if not (place and now):
        raise PoolError("the cluster's answer was cut short")
    return place, {name: sighting for name, sighting in sightings.items() if RUN_NAME.fullmatch(name)}


def read_record(sighting: Sighting, kind: str, line: str, now: int) -> None:
    moment, *rest = line.split() or [""]
    if times := CPU_TIMES.match(line):  # the shell's own, and then its children's
        figures = [float(figure.replace(",", ".")) for figure in times.groups()]
        sighting.usage = Usage(figures[0] * 60 + figures[1], figures[2] * 60 + figures[3])
    elif moment.isdecimal():
        ago = max(now - int(moment), 0)
        match kind, rest:
            case "started", [slurm_id, *node]:
                sighting.started_ago, sighting.slurm_id, sighting.node = ago, slurm_id, "".join(node)
            case "ended", ["exited", status] if status.removeprefix("-").isdecimal():
                sighting.ended_ago, sighting.status = ago, int(status)
            case "ended", ["failed", step] if step in STEPS:
                sighting.ended_ago, sighting.failed_step = ago, step
