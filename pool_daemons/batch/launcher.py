"""The shell text that turns a job into the batch job which its script expects.

It holds the script as it was at submission, and travels in the job's environment, which other users cannot read.
"""

from __future__ import annotations

import os
import pwd
import re
from shlex import join, quote

from pool_daemons.batch.request import Shape
from pool_daemons.batch.script import Script
from pool_daemons.batch.shell import exports, with_odd_names
from pool_daemons.batch.tasks import Tasks

ALWAYS_EXPORTED = ("PATH", "USER", "LOGNAME", "SHELL", "LANG", "TZ")
# These describe the slot, or the job that called condor_qsub.
NEVER_COPIED = re.compile(
    r"_CONDOR_.*|SLURMD?_(?!CONF$).*|PBS_.*|(OMPI|PRTE)_MCA_.*(hostfile|agent|plm)"
    r"|TMPDIR|TMP|TEMP|CUDA_VISIBLE_DEVICES|GPU_DEVICE_ORDINAL|(OLD)?PWD|HOSTNAME|_"
)
PART = "CONDOR_QSUB_"
PART_CHARACTERS = 30_000  # Linux takes 128 KiB in one variable

LAUNCHER = """\
id=$1 index=$2 files=$_CONDOR_SCRATCH_DIR/.qsub here={here} mpi=$(command -v condor_mpirun)
{redirection}
mkdir -p "$files" || exit
printf %s {script} >"$files/script" && printf %s {srun} >"$files/srun" && printf %s {start} >"$files/start" || exit
chmod +x "$files/script" "$files/srun"
read -r host </proc/sys/kernel/hostname
hosts=${{_CONDOR_NODE_HOSTS:-$host}}
{enter}
{exports}
{run}
"""
# Open MPI must use the pool's hosts, and not look for the batch system whose variables it sees.
START = """\
_qsub=$_CONDOR_SCRATCH_DIR/.qsub
{list_nodes} | while read -r name rest; do
    echo "$name slots={slots}" >&3
    left={lines}
    while [ $((left -= 1)) -ge 0 ]; do echo "$name"; done
done >"$_qsub/nodes" 3>"$_qsub/hosts"
export OMPI_MCA_orte_default_hostfile="$_qsub/hosts" PRTE_MCA_prte_default_hostfile="$_qsub/hosts"
export OMPI_MCA_ras=^slurm,tm PRTE_MCA_ras=^slurm,pbs OMPI_MCA_plm=rsh PRTE_MCA_plm=ssh
export OMPI_MCA_hwloc_base_binding_policy=none PRTE_MCA_hwloc_default_binding_policy=none
{path}
exec {command}
"""
SRUN = r"""#!/bin/sh
_tasks=$SLURM_NTASKS
while :; do
    case $1 in
    -n | --ntasks) _tasks=$2; shift ;;
    -n*) _tasks=${1#-n} ;;
    --ntasks=*) _tasks=${1#*=} ;;
    --export=ALL) ;;
    -[oeiD]* | --output* | --error* | --input* | --chdir* | --export* | --multi-prog | --container*)
        echo "srun: $1 is not implemented by condor_qsub's srun" >&2; exit 1 ;;
    -[NcptJAwxGmqCr] | --nodes | --cpus-per-task | --mem | --mem-per-cpu | --time | --mpi | --gres | --gpus) shift ;;
    --ntasks-per-node | --cpu-bind | --cpu_bind | --job-name | --partition | --distribution) shift ;;
    -*) ;;
    *) break ;;
    esac
    shift
done
[ "$_tasks" -gt 1 ] || exec "$@"
command -v mpirun >/dev/null || { echo "srun: $_tasks tasks need Open MPI's mpirun on the PATH" >&2; exit 1; }
_passed=$(awk 'BEGIN { for (name in ENVIRON)
    if (name ~ /^[A-Za-z][A-Za-z0-9_]*$/ && name !~ /^(OMPI_|PRTE_|TMP|TEMP$|CUDA_VISIBLE)/) print "-x", name }')
exec mpirun -n "$_tasks" $_passed /bin/sh -c \
    'export SLURM_PROCID=$OMPI_COMM_WORLD_RANK SLURM_LOCALID=$OMPI_COMM_WORLD_LOCAL_RANK; exec "$@"' srun "$@"
"""


def copied_variables(script: Script, tasks: Tasks) -> dict[str, str]:
    request, environ = script.request, tasks.environ
    names = [*environ] if request.exports_all else ALWAYS_EXPORTED
    copied = {name: environ[name] for name in names if name in environ and not NEVER_COPIED.fullmatch(name)}
    for name, value in request.exported.items():
        if value is not None or name in environ:
            copied[name] = environ[name] if value is None else value
    return copied


def interpreter(script: Script) -> list[str]:
    """As the kernel reads a first line: a program, and all the rest as one argument."""
    first = script.text.lstrip("\n").partition("\n")[0]
    named = first[2:].strip().split(None, 1) if first.startswith("#!") else []
    if named and not (named == ["/bin/sh"] and script.request.interpreter):  # -S names a shell, not a language
        return named
    return [script.request.interpreter or pwd.getpwuid(os.geteuid()).pw_shell or "/bin/sh"]


def opens_its_own_output(script: Script, shape: Shape) -> bool:
    """The pool would empty the file, and would make one for each node."""
    return script.request.transfers is None and (script.request.appends or shape.nodes > 1)


def launcher(script: Script, tasks: Tasks, shape: Shape) -> str:
    request, copied = script.request, copied_variables(script, tasks)
    is_divided = shape.tasks_per_node > 1 or request.cpus_per_task
    if is_divided:
        copied.setdefault("OMP_NUM_THREADS", str(shape.cpus_per_task))
    in_place, arrow = request.transfers is None, ">>" if request.appends else ">"
    start = START.format(
        list_nodes='cat "$OMPI_MCA_orte_default_hostfile"' if shape.nodes > 1 else "cat /proc/sys/kernel/hostname",
        slots=shape.tasks_per_node if is_divided else shape.cpus,
        lines=shape.tasks_per_node if request.tasks or request.tasks_per_node else shape.cpus,
        path="" if tasks.is_pbs else 'PATH="$_qsub:$PATH"',
        command=f'{with_odd_names(copied)}{join(interpreter(script))} "$_qsub/script" {join(request.arguments)}',
    )
    redirection = f"""[ "${{_CONDOR_PROCNO:-0}}" != 0 ] ||
if [ "$3" = "$4" ]; then exec {arrow}"$3" 2>&1; else exec {arrow}"$3" 2{arrow}"$4"; fi"""
    batch_variables = [f"export {name}={text}" for name, text in tasks.variables(shape).items()]
    submitted_from = tasks.work if tasks.is_pbs else tasks.directory
    return LAUNCHER.format(
        here=quote(submitted_from) if in_place else "$PWD",
        redirection=redirection if opens_its_own_output(script, shape) else "",
        script=quote(script.text),
        srun=quote("" if tasks.is_pbs else SRUN),
        start=quote(start),
        enter='cd "$HOME" || exit' if tasks.is_pbs and in_place and not request.directory else "",
        # The batch variables come first, since the caller may have one named as the launcher's are.
        exports="\n".join([*batch_variables, 'set -- "${mpi:-condor_mpirun}" "$files/start"', *exports(copied)]),
        run='exec "$1" -exec /bin/sh "$2"' if shape.nodes > 1 else 'exec /bin/sh "$2"',
    )


def packed(text: str) -> dict[str, str]:
    """The variables that hold a launcher: on one line, and with no `$$(` for the schedd to fill in."""
    escaped = text.replace("\\", "\\\\").replace("\n", "\\n").replace("\r", "\\r").replace("$$(", "$\\0044(")
    starts = range(0, len(escaped), PART_CHARACTERS)
    return {f"{PART}{number}": escaped[at : at + PART_CHARACTERS] for number, at in enumerate(starts)}


def shell_command(variables: dict[str, str]) -> str:
    """For `sh -c`: it unpacks the launcher, and runs it."""
    joined, names = "".join(f"${name}" for name in variables), " ".join(variables)
    return f'eval "unset {names}; $(printf %b "{joined}")"'
