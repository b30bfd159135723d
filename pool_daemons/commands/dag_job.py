"""The job that runs a DAG: its submit file, and what earlier runs left in its way. Sub-DAGs get theirs here too."""

from __future__ import annotations

import fcntl
import os
import sys

from pool_daemons.commands.dag_options import RUNNER_FLAGS
from pool_daemons.dag.dag_settings import environment_entries
from pool_daemons.dag.rescue import set_aside
from pool_daemons.errors import PoolError
from pool_daemons.jobs.arguments import join_arguments

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from pool_daemons.commands.dag_options import Options
    from pool_daemons.config import Config
    from pool_daemons.dag import Dag

SUBMIT_FILE, JOB_LOG, NODES_LOG, JOURNAL, HALT = ".condor.sub", ".dagman.log", ".nodes.log", ".journal", ".halt"
JOB_FILES = (SUBMIT_FILE, ".lib.out", ".lib.err", JOB_LOG)
JOURNAL_END = "END"
COPIED_VARIABLES = "CONDOR_CONFIG _CONDOR_* PATH PYTHONPATH PERL* PEGASUS_* TZ HOME USER LANG LC_ALL"


def literal(text: str) -> str:
    """Text that a submit file's macros leave as it is."""
    if "\n" in text or "\r" in text:
        raise PoolError(f"{text!r} holds a line break, which a submit file cannot", "Use a name without one.")
    return text.replace("$", "$(DOLLAR)")


def quoted_list(words: list[str]) -> str:
    return '"' + literal(join_arguments(words)).replace('"', '""') + '"'


def as_argument(file: str) -> str:
    """A path that is not taken for an option, and loses no blank."""
    return f"./{file}" if file.startswith(("-", " ", "\t")) else file


def runner_program() -> str:
    """Beside this command if possible, since that path outlives an upgrade."""
    beside = os.path.join(os.path.dirname(os.path.abspath(sys.argv[0])), "condor_dagman")
    return beside if os.path.exists(beside) else os.path.join(os.path.dirname(sys.executable), "condor_dagman")


def submit_text(options: Options, dag: Dag, config: Config, extra_lines: Sequence[str] = ()) -> str:
    arguments = options.arguments
    files = [as_argument(file) for file in options.files]
    copied = [COPIED_VARIABLES, config.text("DAGMAN_MANAGER_JOB_APPEND_GETENV"), *dag.copied_variables]
    copied += arguments.values("include_env")
    inserted = [entry for text in arguments.values("insert_env") for entry in environment_entries(text)]
    stem, batch = literal(files[0]), literal(arguments.value("batch-name").strip('"'))
    commands = {
        "universe": "scheduler",
        "executable": literal(runner_program()),
        "arguments": quoted_list([*options.words_for(RUNNER_FLAGS), *files]),
        "getenv": "true" if "import_env" in arguments else literal(" ".join(filter(None, copied))),
        "environment": quoted_list([*dag.set_variables, *inserted]),
        "output": f"{stem}.lib.out",
        "error": f"{stem}.lib.err",
        "log": stem + JOB_LOG,
        "batch_name": f'"{batch or os.path.basename(stem) + "+$(ClusterId)"}"',
        "notification": literal(arguments.value("notification", "never")),
        "remove_kill_sig": "SIGUSR1",
        # A runner that was killed starts again and recovers, unless it crashed.
        "on_exit_remove": "ExitBySignal =!= true || ExitSignal =?= 11",
        "MY.DAG_NodesTotal": len(dag.nodes),
    }
    lines = [f"{name} = {value}" for name, value in commands.items()]
    lines += [f"MY.{line}" for line in dag.job_attributes]
    return "\n".join(["# Written by condor_submit_dag.", *lines, *extra_lines, "queue", ""])


def lock(descriptor: int, options: Options) -> None:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        fix = "Wait for it to end, or remove it with condor_rm."
        raise PoolError(f"{options.files[0]} is already running", fix) from None


def install(options: Options, text: str) -> None:
    """Write the submit file, and with -force clear away earlier runs. Raises PoolError if the DAG is running."""
    unwanted = [HALT, *((*JOB_FILES, NODES_LOG, JOURNAL) if "force" in options.arguments else ())]
    try:
        if os.path.exists(options.path(JOURNAL)):
            with open(options.path(JOURNAL), "a") as journal:
                lock(journal.fileno(), options)
        for path in filter(os.path.lexists, map(options.path, unwanted)):
            os.remove(path)
        if "force" in options.arguments:
            set_aside(options.rescue_stem, options.arguments.integer("dorescuefrom", 0))
        with open(options.path(SUBMIT_FILE), "w", encoding="utf-8", errors="surrogateescape") as file:
            file.write(text)
    except OSError as error:
        fix = "A DAG keeps its files beside the DAG file, so that directory must be writable."
        raise PoolError(f"cannot write {error.filename or options.path(SUBMIT_FILE)}: {error.strerror}", fix) from None


def was_cut_short(options: Options) -> bool:
    """Whether a run began and did not reach its end."""
    try:
        with open(options.path(JOURNAL), "rb") as journal:
            text = journal.read()
    except FileNotFoundError:
        return False
    except OSError as error:
        raise PoolError(f"cannot read {error.filename}: {error.strerror}", "Is it someone else's DAG?") from None
    return b"\n" in text and not text.endswith(f"\n{JOURNAL_END}\n".encode())
