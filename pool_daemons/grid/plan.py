"""From a job's ad to what Slurm gets: sbatch's options, and the script that runs the program and records its end."""

import os
import shlex
from shlex import quote

from pool_daemons.batch.shell import exports, with_odd_names
from pool_daemons.classad import Ad
from pool_daemons.errors import PoolError
from pool_daemons.jobs import launch, sandbox, values
from pool_daemons.wire.files import STDERR, STDOUT, Source
from pool_daemons.wire.grid import Forward

# With these the job would be out of squeue's sight, be several jobs, or never be answered for.
UNFOLLOWABLE = ("--clusters", "--cluster", "-M", "--array", "-a", "--wait", "-W", "--test-only", "--uid")
LISTING = r"%y %m %s %T@ %i %P\0"

# The first job to make `claimed` runs the program, so a second one cannot; nor can any once the run is barred.
# A shell tells death by a signal from an exit code above 128 only by what it prints.
SCRIPT = """\
cd {directory} && mkdir claimed || exit 1
record() {{ {{ echo "$(date +%s) $1"; times; }} >ended.new && mv ended.new ended; }}
fail() {{ cd {directory}; record "failed $1"; exit 1; }}
echo "$(date +%s) $SLURM_JOB_ID $SLURMD_NODENAME" >started.new && mv started.new started || exit 1
trap stopped=1 TERM
stopped=
cd {work} || fail directory
command exec 3<{stdin} || fail stdin
command exec 4>{stdout} || fail stdout
command exec 5>{stderr} || fail stderr
[ -f {program} ] && [ -x {program} ] || fail program
{before}
{{ (
{environment}
exec {command} <&3 >&4 2>&5 3<&- 4>&- 5>&-
); status=$?; }} 2>{directory}/said
exec 3<&- 4>&- 5>&-
[ -z "$stopped" ] || exit $status
{after}
cd {directory}
result=$status
if [ $status -gt 128 ] && [ -s said ]; then result=$((128 - status)); fi
record "exited $result"
exit $status
"""


class Plan:
    """A job runs in a copy under its run's directory, unless the cluster shares the submit host's files."""

    def __init__(self, order: Forward, directory: bytes, is_remote: bool) -> None:
        self.order = order
        self.job = Ad.from_wire(order.job)
        self.directory = directory
        self.work = directory + b"/work"
        mode = values.text(self.job, "shouldtransferfiles", "IF_NEEDED").upper()
        self.transfers = bool(order.spooled_inputs) or mode == "YES" or (is_remote and mode != "NO")

    def inputs(self) -> list[Source]:
        return self.order.spooled_inputs or sandbox.inputs(self.job)

    def listed_outputs(self) -> list[Source]:
        return [source for source in sandbox.outputs(self.job)[0] if source.name not in (STDOUT, STDERR)]

    def script(self) -> bytes:
        job = self.job
        if sandbox.urls(job):
            raise PoolError("a job that goes to Slurm cannot have URLs among its inputs", "Have it fetch them itself.")
        spawn = launch.spawn_in_place(job, 0, "", {})
        before, after = "", ""
        if self.transfers:
            sandbox.move_into(spawn, job, self.work)
            before, after = self._listings()
        spawn.environment[b"_CONDOR_SCRATCH_DIR"] = self.work if self.transfers else self.directory
        variables = {text_of(name): text_of(value) for name, value in spawn.environment.items()}
        text = SCRIPT.format(
            directory=word(self.directory),
            work=word(spawn.directory),
            stdin=word(spawn.stdin),
            stdout=word(spawn.stdout),
            stderr="&4" if spawn.stderr == spawn.stdout else word(spawn.stderr),
            program=word(spawn.program),
            environment="\n".join(f"{line} 2>/dev/null" for line in exports(variables)),
            command=with_odd_names(variables) + " ".join(map(word, spawn.argv)),
            before=before,
            after=after,
        )
        return launch.raw(text)

    def _listings(self) -> tuple[str, str]:
        """The node lists the outputs, since another host's view of a directory may be a minute old."""
        manifest = word(self.directory + b"/manifest")
        top = "find -L . -mindepth 1 -maxdepth 1 -type f -printf"
        finds = [f"{top} 'after {LISTING}'"] if sandbox.outputs(self.job)[1] else []
        before = f"{top} 'before {LISTING}' >{manifest}" if finds else ""
        for index, source in enumerate(self.listed_outputs()):
            finds.append(f"find -L {word(os.path.join(b'.', source.path))} -printf '{index} {LISTING}'")
        return before, f"chmod -R u+rX .\n{{ {''.join(f'{find}; ' for find in finds)}printf 'end\\0'; }} >>{manifest}"

    def options(self, name: str) -> list[str]:
        job = self.job
        seconds = values.integer(job, "batchruntime") or values.integer(job, "allowedexecuteduration")
        nodes, gpus = values.integer(job, "nodenumber"), values.integer(job, "requestgpus")
        wishes = {
            "partition": values.text(job, "batchqueue"),
            "account": values.text(job, "batchproject"),
            "time": max(-(-seconds // 60), 0),
            "nodes": nodes,
            "cpus-per-task": values.integer(job, "requestcpus"),
            "mem": values.integer(job, "requestmemory"),
            "gres": gpus and f"gpu:{gpus}",
        }
        start = f"--wrap=exec /bin/sh {word(self.directory + b'/job.sh')}"
        ours = [f"--job-name={name}", f"--chdir={text_of(self.directory)}", "--output=slurm.out", "--error=slurm.out"]
        asked = [f"--{option}={value}" for option, value in wishes.items() if value]
        return [*asked, *self._extra_options(), *ours, "--no-requeue", "--parsable", start]

    def _extra_options(self) -> list[str]:
        try:
            words = shlex.split(values.text(self.job, "batchextrasubmitargs"))
        except ValueError:
            raise PoolError("batch_extra_submit_args has a quote that is never closed") from None
        for each in words:
            if (each.partition("=")[0] if each.startswith("--") else each[:2]) in UNFOLLOWABLE:
                raise PoolError(f"a job with {each[:80]} in batch_extra_submit_args could not be followed", "Drop it.")
        return words


def text_of(data: bytes) -> str:
    return data.decode(errors="surrogateescape")


def word(data: bytes) -> str:
    return quote(text_of(data))
