"""From a batch script to a cluster of jobs.

Numbers and checked names go through a submit description, so that the pool's defaults apply. Whatever else the user
wrote is put into the ads directly, where no macro is expanded.
"""

from __future__ import annotations

import os

from pool_daemons.batch import launcher
from pool_daemons.batch.request import Request, Shape
from pool_daemons.batch.script import PBS, Script
from pool_daemons.batch.tasks import Tasks
from pool_daemons.errors import PoolError
from pool_daemons.jobs import holds
from pool_daemons.jobs.arguments import join_arguments
from pool_daemons.jobs.dependencies import read_conditions
from pool_daemons.submit import Cluster, Submission

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping

    from pool_daemons.config import Config
    from pool_daemons.submit.job import Attributes

TEN_YEARS = 10 * 365 * 86400
# A batch system ends such a job where the pool would hold it, and other jobs may be waiting for that.
OVER_ITS_LIMIT = f"JobStatus == 5 && member(HoldReasonCode, {{{holds.EXECUTE_DURATION}, {holds.OUT_OF_RESOURCES}}})"
INTERRUPTED = "JobStatus == 1 && NumJobStarts > 0"


class BatchJobs:
    def __init__(self, script: Script, config: Config, directory: str, environ: Mapping[str, str]) -> None:
        self.script, self.request = script, script.request
        self.config, self.directory, self.environ = config, directory, environ
        self.warnings = script.warnings
        self.shape = Shape(self.request, config.integer("POOL_QSUB_MEMORY_PER_CPU"))
        size, most = sum(map(len, self.request.array)), config.integer("MAX_JOBS_PER_SUBMISSION")
        if size > most:
            raise PoolError(f"the array has {size:,} tasks, and MAX_JOBS_PER_SUBMISSION is {most:,}", "Split it.")
        if self.request.exports_all is None:
            self.request.exports_all = script.dialect != PBS
        if self.request.exports_all and not config.boolean("SUBMIT_ALLOW_GETENV"):
            raise PoolError("this pool does not copy whole environments", "Name the variables: --export=PATH,LANG")

    def cluster(self, number: int, namesakes: Callable[[str], list[int]]) -> Cluster:
        """`namesakes` gives the caller's queued clusters that have a name."""
        request, script = self.request, self.script
        tasks = Tasks(script, number, self.directory, self.config.text("HOSTNAME"), self.environ)
        if not os.path.isdir(tasks.work):
            raise PoolError(f"the working directory {tasks.work} does not exist", "Create it first.")
        text = "\n".join([*self._description(tasks), f"queue {len(tasks.indices) or 1}\n"])
        submission = Submission(text, "the job's description", self.config, tasks.work, appended=request.submit_lines)
        cluster, *others = submission.clusters(lambda: number)
        if others or {"Arguments": "", "Cmd": "/bin/sh", "Environment": ""}.items() - cluster.shared.items():
            raise PoolError("--condor may not set the executable, its arguments or its environment", "Use the script.")
        self.warnings += map(str, submission.warnings)
        variables = launcher.packed(launcher.launcher(script, tasks, self.shape))
        named = {"BatchQueue": request.queue, "BatchProject": request.account, "NotifyUser": request.mail_to}
        named |= {"JobBatchName": tasks.name, "JobDescription": tasks.name, "JobSubmitFile": script.path}
        named["JobDependencies"] = self._dependencies(number, lambda: namesakes(tasks.name))
        named["Environment"] = join_arguments([f"{name}={value}" for name, value in variables.items()])
        cluster.shared.update({name: value for name, value in named.items() if value})
        command = join_arguments(["-c", launcher.shell_command(variables), "condor_qsub"])
        opens_output = launcher.opens_its_own_output(script, self.shape)
        for proc, own in enumerate(cluster.jobs):
            output, error = tasks.streams(proc)
            for path in {output, error} - {os.devnull}:
                submission.files.check_writable(path, thoroughly=not proc)
            index = tasks.indices[proc] if tasks.indices else ""
            words = [tasks.job_id(proc), str(index), *((output, error) if opens_output else ())]
            own["Arguments"] = f"{command} {join_arguments(words)}"
            own |= {"ArrayTaskId": index} if tasks.indices else {}
            own |= {} if opens_output else stream("Out", output) | stream("Err", error)
            own |= stream("In", tasks.slurm_path(request.input, proc)) if request.input else {}
        return cluster

    def _description(self, tasks: Tasks) -> list[str]:
        request, shape = self.request, self.shape
        stays_here = request.transfers is None and not self._is_shared(tasks.work)
        hosts = [self.config.text("FULL_HOSTNAME")] if stays_here else request.hosts
        tests = [is_one_of(hosts)] if hosts else []
        tests += [f"!{is_one_of(request.avoided_hosts)}"] if request.avoided_hosts else []
        settings = {
            "universe": "parallel" if shape.nodes > 1 else "vanilla",
            "machine_count": shape.nodes if shape.nodes > 1 else "",
            "executable": "/bin/sh",
            "transfer_executable": "false",
            "should_transfer_files": "NO" if request.transfers is None else "YES",
            "transfer_input_files": ",".join(request.transfers or ()).replace("$", "$(DOLLAR)"),
            "request_cpus": shape.cpus,
            "request_memory": f"{shape.memory}MB",
            "request_disk": request.disk and f"{request.disk}MB",
            "request_gpus": shape.gpus,
            "requirements": " && ".join(tests),
            "concurrency_limits": ",".join(request.licences),
            "allowed_execute_duration": request.seconds,
            "periodic_remove": f"({OVER_ITS_LIMIT})" + ("" if request.may_rerun else f" || ({INTERRUPTED})"),
            "MY.PeriodicRemoveReason": 'JobStatus == 5 ? HoldReason : "it was interrupted, and may not run again"',
            "max_materialize": request.throttle if request.array else "",
            "priority": request.priority,
            "hold": request.is_held,
            "deferral_time": request.start_time,
            "deferral_window": request.start_time and TEN_YEARS,
            "notification": self._notification(request),
        }
        return [f"{command} = {value}" for command, value in settings.items() if value]

    def _is_shared(self, directory: str) -> bool:
        """A worker may have a directory of the same name, where the output would be stranded."""
        shared = tuple(os.path.join(path, "") for path in self.config.items("POOL_SHARED_DIRECTORIES"))
        if shared and not os.path.join(directory, "").startswith(shared):
            fix = f"Work under {' or '.join(shared)}, or name the inputs with --transfer"
            self.warnings.append(f"{directory} is not shared, so the job can run only on this host. {fix}.")
            return False
        return True

    def _notification(self, request: Request) -> str:
        events = request.mail_events
        if "begin" in events and len(events) > 1:
            self.warnings.append("mail at the start is not honoured: a job that mails at its end sends no other")
        if "end" in events:
            return "Always"
        return "Error" if "fail" in events else "Start" if events else ""

    def _dependencies(self, number: int, namesakes: Callable[[], list[int]]) -> str:
        conditions = [condition for condition in self.request.conditions if condition != "singleton"]
        if "singleton" in self.request.conditions:
            if not self.request.needs_all:
                raise PoolError("singleton cannot be joined by ?", "Use a comma.")
            conditions += [f"afterany:{cluster}" for cluster in namesakes()]
        text = ("," if self.request.needs_all else "?").join(dict.fromkeys(conditions))
        for _, cluster, _ in read_conditions(text, sum(map(len, self.request.array))) if text else ():
            if not 0 < cluster < number:
                raise PoolError(f"there is no job {cluster} to depend on", "Use what condor_qsub printed.")
        return text


def stream(attribute: str, path: str) -> Attributes:
    return {} if path == os.devnull else {attribute: path, f"Transfer{attribute}": True}


def is_one_of(hosts: list[str]) -> str:
    listed = f'"{",".join(hosts)}"'
    return (
        f'(stringListIMember(TARGET.Machine, {listed}) || stringListIMember(split(TARGET.Machine, ".")[0], {listed}))'
    )
