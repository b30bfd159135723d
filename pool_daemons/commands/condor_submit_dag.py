"""condor_submit_dag: check a DAG, and queue the job that runs it."""

from __future__ import annotations

import gc
import os
import sys

from pool_daemons import CONDOR_VERSION
from pool_daemons.classad import to_wire
from pool_daemons.commands import cli, dag_job, last_good, submitting
from pool_daemons.commands.condor_submit import current_directory
from pool_daemons.commands.dag_options import RUNNER_FLAGS, F, Options
from pool_daemons.config.lines import read_text
from pool_daemons.dag.checks import check_files
from pool_daemons.dag.rescue import apply_rescue, rescue_path
from pool_daemons.errors import PoolError
from pool_daemons.jobs.status import COMPLETED, SCHEDULER
from pool_daemons.submit import Submission
from pool_daemons.wire.client import connect

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pool_daemons.config import Config
    from pool_daemons.dag import Dag
    from pool_daemons.submit import Cluster
    from pool_daemons.wire.client import Connection

USAGE = """
condor_submit_dag [options] FILE [FILE ...]

Checks the DAG, then queues a job that submits each node as soon as its parents have succeeded.
After a failure, the same command carries on with the nodes that are left.
"""
NOT_IMPLEMENTED = {
    "remote": "Log in to that host.",
    "schedd-address-file": "Set CONDOR_CONFIG to that pool's configuration.",
    "schedd-daemon-ad-file": "Set CONDOR_CONFIG to that pool's configuration.",
    "load_save": "Use -dorescuefrom, or mark nodes DONE.",
    "dagman": "Use -no_submit, and edit FILE.condor.sub.",
}
FLAGS = [
    *RUNNER_FLAGS,
    F("no_s|ubmit", "", "check the DAG and write FILE.condor.sub, but queue nothing"),
    F("up|date_submit", "", "replace FILE.condor.sub, and add to the logs of an earlier run"),
    F("bat|ch-name batch_name", "NAME", "the name that condor_q groups the DAG's jobs by"),
    F("a|ppend", "LINE", "add this line to FILE.condor.sub"),
    F("insert|_sub_file", "FILE", "add this file's lines to it"),
    F("vers|ion", "", "show the version"),
    F("dorec|overy dorecov", "", "accepted; an interrupted DAG always carries on"),
    F("do_r|ecurse no_r|ecurse", "", "accepted; a sub-DAG's submit file is written when its turn comes"),
    F("v|erbose allowver|sionmismatch", "", "accepted; they change nothing"),
    F("de|bug submitm|ethod", "NUMBER", "accepted; they change nothing"),
    *(F("r|emote" if name == "remote" else name, "VALUE", "not implemented") for name in NOT_IMPLEMENTED),
]


def main() -> int:
    gc.disable()  # a large DAG is many objects, and none is garbage
    return cli.run(condor_submit_dag, USAGE, FLAGS)


def condor_submit_dag(arguments: cli.Arguments) -> int:
    if "version" in arguments:
        print(CONDOR_VERSION)
        return 0
    for name, fix in NOT_IMPLEMENTED.items():
        if name in arguments:
            raise PoolError(f"-{name} is not implemented", fix)
    options, config = Options(arguments, current_directory()), last_good.load("DAGMAN")
    schedd = None if "no_submit" in arguments else connect(config, "schedd")
    dag = options.read(config)
    check_options(options, config)
    if schedd:
        check_not_queued(schedd, options)
    resumed = resume(options, dag, config)
    warnings = dag.warnings + check_files(dag)
    text = dag_job.submit_text(options, dag, config, extra_lines(arguments, config))
    submission = Submission(text, options.files[0] + dag_job.SUBMIT_FILE, config, options.directory)
    clusters = submitting.prepare(schedd, submission) if schedd else []
    if schedd and sum(len(cluster.jobs) for cluster in clusters) != 1:
        raise PoolError("the added lines would run the DAG more than once", "Take their queue statement out.")
    dag_job.install(options, text)
    if schedd:
        submitting.commit(schedd, clusters)
    report(options, resumed, clusters)
    for warning in warnings + submission.warnings:
        print(f"WARNING: {warning}", file=sys.stderr)
    return 0


def check_options(options: Options, config: Config) -> None:
    """What the runner would otherwise be the first to find."""
    options.limits(config)
    options.arguments.integer("priority", 0)
    folder = os.path.dirname(options.report_path)
    if not os.access(folder + "/", os.W_OK):
        raise PoolError(f"cannot write the DAG's files in {folder}", "Create it, or use a directory of your own.")


def check_not_queued(schedd: Connection, options: Options) -> None:
    """A DAG that is held or has yet to start holds no lock."""
    constraint, columns = f"JobUniverse == {SCHEDULER} && JobStatus != {COMPLETED}", ["ClusterId", "UserLog"]
    query = {"type": "QueryJobs", "selection": {"mine": True}, "constraint": constraint, "columns": columns}
    log = to_wire(options.path(dag_job.JOB_LOG))  # compared here, since a constraint must be UTF-8
    clusters = [row[0] for reply in schedd.stream(query) for row in reply.get("rows", ()) if row[1] == log]
    if clusters:
        fix = f"Wait for it to leave, or remove it with condor_rm {clusters[0]}."
        raise PoolError(f"{options.files[0]} is already in the queue, as job {clusters[0]}", fix)


def resume(options: Options, dag: Dag, config: Config) -> str:
    """Mark what an earlier run finished, and say so. Refuses to repeat a DAG that left nothing to do."""
    arguments = options.arguments
    if "force" in arguments and "dorescuefrom" not in arguments:
        return ""
    if number := options.rescue_number(config):
        apply_rescue(dag, rescue_path(options.rescue_stem, number))
    if dag_job.was_cut_short(options) and options.carries_on(config):
        return "The last run was cut short; this one carries on from there."
    if number:
        return f"Running rescue DAG {number}"
    left = [options.files[0] + suffix for suffix in dag_job.JOB_FILES if os.path.exists(options.path(suffix))]
    if left and "update_submit" not in arguments:
        fix = "To run the whole DAG, add -force, which replaces them, or -update_submit, which keeps the logs."
        raise PoolError(f"files of an earlier submission already exist: {', '.join(left)}", fix)
    return ""


def extra_lines(arguments: cli.Arguments, config: Config) -> list[str]:
    lines = arguments.values("append")
    if path := arguments.value("insert_sub_file", config.text("DAGMAN_INSERT_SUB_FILE")):
        try:
            lines.insert(0, read_text(path))
        except OSError as error:
            raise PoolError(f"cannot read {path}: {error.strerror}", "Check its name.") from None
    return lines


def report(options: Options, resumed: str, clusters: list[Cluster]) -> None:
    stem = options.files[0]
    if resumed:
        print(resumed)
    if clusters:
        print(f"Submitting job(s).\n1 job(s) submitted to cluster {clusters[0].number}.\n")
    print(f"Progress and failures : {os.path.relpath(options.report_path)}")
    print(f"Events of its nodes   : {stem}{dag_job.NODES_LOG}")
    print(f"Events of the DAG     : {stem}{dag_job.JOB_LOG}")
    print(f"Its submit file       : {stem}{dag_job.SUBMIT_FILE}")
    if not clusters:
        print(f"\nNothing was queued. To run the DAG: condor_submit {stem}{dag_job.SUBMIT_FILE}")
    sys.stdout.flush()
