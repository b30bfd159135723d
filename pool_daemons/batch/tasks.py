"""What a script's jobs are called, where their output goes, and the variables that tell them so."""

from __future__ import annotations

import os
import re
from shlex import quote

from pool_daemons.batch.request import Shape
from pool_daemons.batch.script import PBS, STANDARD_INPUT, Script
from pool_daemons.submit.policy import login_name

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

SHORT_HOST = '$$([split(TARGET.Machine, ".")[0]])'
NO_TASK = 4294967294  # Slurm's %a outside an array
SLURM_FIELD = re.compile(r"%([0-9]?)([%AaJjNnstux])")
PBS_FIELD = re.compile(r"\$(\w+)|\$\{(\w+)\}|\^(array_index)\^|^(~)(?=/)")


class Tasks:
    def __init__(self, script: Script, cluster: int, directory: str, host: str, environ: Mapping[str, str]) -> None:
        self.request = request = script.request
        self.is_pbs = script.dialect == PBS
        self.cluster, self.directory, self.host, self.environ = cluster, directory, host, environ
        self.user = login_name()
        unnamed = "STDIN" if self.is_pbs else "sbatch"
        self.name = request.name or (unnamed if script.path == STANDARD_INPUT else os.path.basename(script.path))
        self.indices = sorted({index for part in request.array for index in part})
        self.work = os.path.normpath(os.path.join(directory, request.directory))
        self._pbs_names = {stream: self._pbs_pattern(stream) for stream in ("output", "error") if self.is_pbs}

    def job_id(self, proc: int) -> str:
        if self.is_pbs:
            return (
                f"{self.cluster}[{self.indices[proc]}].{self.host}" if self.indices else f"{self.cluster}.{self.host}"
            )
        return f"{self.cluster}.{proc}" if self.indices else str(self.cluster)

    def streams(self, proc: int) -> tuple[str, str]:
        """The absolute paths of standard output and error."""
        request = self.request
        if self.is_pbs:
            output, error = (self._pbs_path(request.joined or stream, proc) for stream in ("output", "error"))
            return output, error
        output = self.slurm_path(request.output or ("slurm-%A_%a.out" if self.indices else "slurm-%j.out"), proc)
        return output, self.slurm_path(request.error, proc) if request.error and not request.joined else output

    def slurm_path(self, pattern: str, proc: int) -> str:
        job_id = self.job_id(proc)
        fields = {"A": self.cluster, "a": self.indices[proc] if self.indices else NO_TASK, "j": job_id, "J": job_id}
        fields |= {"%": "%", "N": SHORT_HOST, "n": 0, "t": 0, "s": "batch", "u": self.user, "x": self.name}

        def filled(found: re.Match[str]) -> str:
            text = str(fields[found[2]])
            return text.zfill(int(found[1] or 0)) if found[2] in "AaJjnt" else text

        return os.path.join(self.work, os.devnull if pattern == "none" else SLURM_FIELD.sub(filled, pattern))

    def _pbs_pattern(self, stream: str) -> tuple[str, str]:
        """The path as it was given, and the file's name if that is a directory."""
        given = self.request.output if stream == "output" else self.request.error
        whole = os.path.join(self.directory, self._expanded(given, 0))
        is_directory = not given or given.endswith("/") or os.path.isdir(whole)
        return given, f"{self.name.replace('/', '_')}.{stream[0]}{self.cluster}" if is_directory else ""

    def _pbs_path(self, stream: str, proc: int) -> str:
        given, name = self._pbs_names[stream]
        path = os.path.join(self.directory, self._expanded(given, proc), *filter(None, [name]))
        if self.indices and path != os.devnull and (name or not re.search("PBS_ARRAY|PBS_JOBID|array_index", given)):
            return f"{path}{self.request.array_separator}{self.indices[proc]}"
        return path

    def _expanded(self, pattern: str, proc: int) -> str:
        index = str(self.indices[proc]) if self.indices else ""
        fields = {"PBS_JOBID": self.job_id(proc), "PBS_JOBNAME": self.name, "PBS_O_WORKDIR": self.directory}
        fields |= {"PBS_ARRAYID": index, "PBS_ARRAY_INDEX": index, "array_index": index, "~": os.path.expanduser("~")}

        def filled(found: re.Match[str]) -> str:
            name = found[found.lastindex or 0]
            return fields.get(name, self.environ.get(name, found[0]))

        return PBS_FIELD.sub(filled, pattern)

    def variables(self, shape: Shape) -> dict[str, str]:
        """Shell text for each. The launcher has $id, $index, $here, $host, $hosts and $files."""
        fixed, computed = self._pbs_variables(shape) if self.is_pbs else self._slurm_variables(shape)
        return {name: quote(str(value)) for name, value in fixed.items() if value != ""} | {
            name: f'"{text}"' for name, text in computed.items()
        }

    def _pbs_variables(self, shape: Shape) -> tuple[dict[str, object], dict[str, str]]:
        request, queue = self.request, self.request.queue or "batch"
        fixed: dict[str, object] = {
            f"PBS_O_{name}": self.environ.get(name, "") for name in ("HOME", "PATH", "SHELL", "LANG", "MAIL")
        }
        fixed |= {"PBS_JOBNAME": self.name, "PBS_QUEUE": queue, "PBS_O_QUEUE": queue, "PBS_O_LOGNAME": self.user}
        fixed |= {"PBS_O_HOST": self.host, "PBS_SERVER": self.host, "PBS_ENVIRONMENT": "PBS_BATCH"}
        fixed |= {"PBS_NUM_NODES": shape.nodes, "PBS_NUM_PPN": shape.cpus, "PBS_NP": shape.nodes * shape.cpus}
        fixed |= {"NCPUS": shape.cpus_per_task, "PBS_WALLTIME": request.seconds or "", "ENVIRONMENT": "BATCH"}
        fixed |= {"PBS_NODENUM": 0, "PBS_VNODENUM": 0, "PBS_TASKNUM": 1}
        computed = {"PBS_JOBID": "$id", "PBS_NODEFILE": "$files/nodes", "PBS_O_WORKDIR": "$here", "PBS_JOBDIR": "$PWD"}
        if self.indices:
            fixed["PBS_ARRAY_ID"] = f"{self.cluster}[].{self.host}"
            computed |= {"PBS_ARRAYID": "$index", "PBS_ARRAY_INDEX": "$index"}
        return fixed, computed

    def _slurm_variables(self, shape: Shape) -> tuple[dict[str, object], dict[str, str]]:
        request = self.request

        def on_each_node(number: int) -> str:
            return f"{number}(x{shape.nodes})" if shape.nodes > 1 else str(number)

        fixed: dict[str, object] = {
            "JOB_NAME": self.name,
            "JOB_USER": self.user,
            "JOB_PARTITION": request.queue,
            "JOB_ACCOUNT": request.account,
            "SUBMIT_HOST": self.host,
            "CLUSTER_NAME": "condor",
            **dict.fromkeys(("JOB_NUM_NODES", "NNODES"), shape.nodes),
            **dict.fromkeys(("NTASKS", "NPROCS"), shape.tasks),
            **dict.fromkeys(("PROCID", "LOCALID", "NODEID"), 0),
            "NTASKS_PER_NODE": request.tasks_per_node or "",
            "TASKS_PER_NODE": on_each_node(shape.tasks_per_node),
            "CPUS_PER_TASK": shape.cpus_per_task,
            "CPUS_ON_NODE": shape.cpus,
            "JOB_CPUS_PER_NODE": on_each_node(shape.cpus),
            "GPUS_ON_NODE": shape.gpus or "",
        }
        fixed |= {"MEM_PER_CPU": request.memory[1]} if request.memory[0] == "cpu" else {"MEM_PER_NODE": shape.memory}
        computed = {"JOB_ID": "$id", "JOBID": "$id", "JOB_NODELIST": "$hosts", "NODELIST": "$hosts"}
        computed |= {"SUBMIT_DIR": "$here"}
        if indices := self.indices:
            fixed |= {"ARRAY_JOB_ID": self.cluster, "ARRAY_TASK_COUNT": len(indices), "ARRAY_TASK_MIN": indices[0]}
            fixed |= {"ARRAY_TASK_MAX": indices[-1], "ARRAY_TASK_STEP": request.array[0].step}
            computed["ARRAY_TASK_ID"] = "$index"
        return (
            {f"SLURM_{name}": value for name, value in fixed.items()},
            {f"SLURM_{name}": text for name, text in computed.items()} | {"SLURMD_NODENAME": "$host"},
        )
