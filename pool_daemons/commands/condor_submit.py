"""condor_submit: queue the jobs that a submit file describes."""

from __future__ import annotations

import gc
import os
import sys

from pool_daemons.classad import long_form, unparse
from pool_daemons.commands import cli
from pool_daemons.commands.cli import Flag
from pool_daemons.commands.gateways import command_config
from pool_daemons.config.lines import read_text
from pool_daemons.errors import PoolError
from pool_daemons.lint.job_checks import JobChecks
from pool_daemons.submit import Cluster, Submission
from pool_daemons.wire.client import connect, uses_gateway

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from pool_daemons.config import Config

USAGE = """
condor_submit [options] [NAME=VALUE ...] [FILE | -] [-queue ...]

Queues the jobs that FILE describes, or standard input does: all of them, or none.
NAME=VALUE sets a macro before the file is read.
"""
FLAGS = [
    Flag("f|ile", "FILE", "the submit file, whatever its name looks like"),
    Flag("a|ppend", "LINE", "add this line just before each queue statement"),
    Flag("q|ueue", "WORDS...", "the queue statement, for a file that has none"),
    Flag("b|atch-name", "NAME", "the name that condor_q groups these jobs by"),
    Flag("dry|-run", "FILE", "write the jobs' ads to FILE (- is standard output), and queue nothing"),
    Flag("du|mp", "FILE", "the same, with every ad written in full"),
    Flag("t|erse", "", "print only the ranges of job ids"),
    Flag("v|erbose", "", "print each job's ad"),
    Flag("n|ame", "SCHEDD", "submit to this schedd"),
    Flag("ad|dr", "<IP:PORT>", "submit to the schedd at this address"),
    Flag("s|pool", "", "copy the inputs now; fetch the outputs with condor_transfer_data"),
    Flag("max|jobs", "COUNT", "refuse to queue more jobs than this"),
    Flag("si|ngle-cluster", "", "refuse to make more than one cluster"),
    Flag("d|isable", "", "do not look for inputs and output directories"),
    Flag("u|nused", "", "do not warn of macros that nothing uses (or do, if the pool's default is not to)"),
    Flag("allow-crlf|-script", "", "accept a script whose first line has a Windows ending"),
    Flag("fac|tory", "", "accepted; waiting jobs are already stored compactly"),
    Flag("deb|ug", "", "accepted; there is nothing more to show"),
    Flag("r|emote", "HOST[:PORT]", "send the jobs and their inputs to this gateway, with your token or certificate"),
    Flag("p|ool", "HOST", "accepted with -remote; the gateway knows its own pool"),
    Flag("i|nteractive", "", "not implemented"),
]
NOT_IMPLEMENTED = {
    "interactive": "Submit a script, and follow its output with condor_tail.",
}


def main() -> int:
    # Nothing here makes cycles worth finding, and looking for them slows both large submissions and the exit.
    gc.disable()
    gc.freeze()
    return cli.run(condor_submit, USAGE, FLAGS)


def condor_submit(arguments: cli.Arguments) -> int:
    for name, fix in NOT_IMPLEMENTED.items():
        if name in arguments:
            raise PoolError(f"-{name} is not implemented", fix)
    if "pool" in arguments and "remote" not in arguments:
        raise PoolError("-pool needs -remote here", "Name that pool's gateway with -remote.")
    config = command_config(arguments.value("remote"), arguments.value("addr") or arguments.value("name"), "SUBMIT")
    submission = read_submission(arguments, config)
    submission.inspect = JobChecks().warn
    try:
        if submission.dry_run:
            dry_run(arguments, submission)
        else:
            really_submit(arguments, submission, config)
    finally:
        sys.stdout.flush()
        for warning in submission.warnings:
            print(f"WARNING: {warning}", file=sys.stderr)
    return 0


def read_submission(arguments: cli.Arguments, config: Config) -> Submission:
    paths = [word for word in arguments.words if "=" not in word] + arguments.values("file")
    if len(paths) > 1:
        raise PoolError(f"there is more than one submit file: {', '.join(paths)}", "Submit each by itself.")
    queue = " ".join(arguments.values("queue")) if "queue" in arguments else None
    appended = []
    for line in arguments.values("append"):
        first, *rest = line.split(None, 1) or [""]
        if first.lower() == "queue":
            queue = "".join(rest)
        else:
            appended.append(line)
    if "batch-name" in arguments:
        name = " ".join(arguments.value("batch-name").strip('"').split())
        appended += ["batch_name =", f"MY.JobBatchName = {unparse(name, old=True)}"]
    path = paths[0] if paths else "-" if queue is None else ""
    try:
        text = read_text(os.dup(0) if path == "-" else path, path) if path else ""
    except OSError as error:
        raise PoolError(f"cannot read the submit file {path}: {error.strerror}", "Check its name.") from None
    return Submission(
        text,
        {"-": "standard input", "": "the command line"}.get(path, path),
        config,
        current_directory(),
        definitions=[word for word in arguments.words if "=" in word],
        appended=appended,
        queue=queue,
        dry_run="dry-run" in arguments or "dump" in arguments,
        check_files="disable" not in arguments,
        allow_crlf_script="allow-crlf-script" in arguments,
        spool="spool" in arguments or uses_gateway(config),
        max_jobs=arguments.integer("maxjobs", 0),
        warn_unused=config.boolean("WARN_ON_UNUSED_SUBMIT_FILE_MACROS") != ("unused" in arguments),
    )


def current_directory() -> str:
    try:
        return os.getcwd()
    except OSError as error:
        raise PoolError(f"cannot find the current directory: {error.strerror}", "Change to another.") from None


def really_submit(arguments: cli.Arguments, submission: Submission, config: Config) -> None:
    from pool_daemons.commands import submitting

    schedd = connect(config, "schedd", arguments.value("addr") or arguments.value("name"))
    clusters = submitting.prepare(schedd, submission)
    check_single_cluster(arguments, clusters)
    submitting.commit(schedd, clusters)
    if uses_gateway(config):
        from pool_daemons.commands.remote_jobs import send_inputs

        send_inputs(schedd, clusters, config.text("POOL_GATEWAY"))
    schedd.close()
    report(arguments, clusters, "Submitting", "submitted")
    sys.stdout.flush()
    for warning in submitting.match_warnings(config, clusters):
        submission.warn(warning)


def dry_run(arguments: cli.Arguments, submission: Submission) -> None:
    clusters = list(submission.clusters(iter(range(1, 1 << 31)).__next__))
    check_single_cluster(arguments, clusters)
    path = arguments.value("dry-run") or arguments.value("dump")
    ads = (ad for cluster in clusters for ad in ad_texts(cluster, in_full="dump" in arguments))
    if path == "-":
        sys.stdout.writelines(ads)
    else:
        try:
            with open(path, "w", encoding="utf-8", errors="surrogateescape") as file:
                file.writelines(ads)
        except OSError as error:
            raise PoolError(f"cannot write {path}: {error.strerror}", "Name another file.") from None
    report(arguments, clusters, "Dry-Run", "dry-run")


def ad_texts(cluster: Cluster, *, in_full: bool) -> Iterator[str]:
    for proc, own in enumerate(cluster.jobs):
        items = cluster.ad(proc).items() if in_full or not proc else {**own, "ProcId": proc}.items()
        yield "".join(line.replace(" = ", "=", 1) + "\n" for line in long_form(items).split("\n")[:-1]) + "\n"


def check_single_cluster(arguments: cli.Arguments, clusters: list[Cluster]) -> None:
    if "single-cluster" in arguments and len(clusters) > 1:
        cause = f"these jobs make {len(clusters)} clusters, and -single-cluster allows one"
        raise PoolError(cause, "Each change of executable starts a cluster.")


def report(arguments: cli.Arguments, clusters: list[Cluster], doing: str, done: str) -> None:
    if "terse" in arguments:
        for cluster in clusters:
            print(f"{cluster.number}.0 - {cluster.number}.{len(cluster.jobs) - 1}")
    elif "verbose" in arguments or "-" in arguments.words:
        print(f"{doing} job(s)", end="")
        for cluster in clusters:
            for proc in range(len(cluster.jobs)):
                print(f"\n** Proc {cluster.number}.{proc}:\n{long_form(cluster.ad(proc).items())}")
    else:
        print(f"{doing} job(s){'.' * sum(len(cluster.jobs) for cluster in clusters)}")
        for cluster in clusters:
            print(f"{len(cluster.jobs)} job(s) {done} to cluster {cluster.number}.")
