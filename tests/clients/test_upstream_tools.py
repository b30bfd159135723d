"""HTCondor's own commands, unmodified, against a personal pool."""

import json
import os
import pwd
import re
import sys
from functools import partial

import pytest
from pools import EXECUTING, HELD, TERMINATED, Cluster, until

pytestmark = pytest.mark.slow

USER = pwd.getpwuid(os.geteuid() or 65534).pw_name
UNMATCHED = "executable = /bin/true\nrequirements = Memory > 99999\nqueue 3"


def submit(tools, text, *flags, **options):
    tools.pool.write("job.sub", f"log = job.log\n{text}\n")
    size, number = re.search(
        r"(\d+) job\(s\) submitted to cluster (\d+)", tools.submit(*flags, "job.sub", **options)
    ).groups()
    return Cluster(tools.pool, int(number), int(size))


def test_jobs_run_and_reach_the_history(tools):
    text = 'executable = /bin/echo\narguments = "\'$(word) é\' ""q"""\noutput = out.$(word)\nqueue word in (a, b)'
    cluster = submit(tools, text).wait()
    assert [tools.pool.read(f"out.{word}") for word in "ab"] == ['a é "q"\n', 'b é "q"\n']
    until(lambda: not cluster.queued("ProcId"))
    history = partial(tools.history, "-name", "node.test")
    assert sorted(history(cluster, "-af", "ProcId", "ExitCode", "Owner").splitlines()) == [
        f"{n} 0 {USER}" for n in (0, 1)
    ]
    newest, oldest = history(cluster, "-af", "ProcId").split()
    assert history("-limit", 1, "-af", "ProcId").split() == [newest]
    assert history("-since", f"{cluster}.{oldest}", "-af", "ProcId").split() == [newest]


def test_schedd_host_makes_condor_history_ask_the_schedd(tools):
    env = {"_CONDOR_SCHEDD_HOST": f"<$(IP_ADDRESS):{tools.pool.port}?noUDP&sock=schedd>"}
    cluster = submit(tools, UNMATCHED, env=env)
    tools.rm(cluster, env=env)
    assert tools.history(cluster, "-af", "JobStatus", env=env).split() == ["3"] * 3


def test_condor_q_lists_counts_and_analyzes(tools):
    cluster = submit(tools, "+Twice = Base * 2\n+Base = $(Process)\n" + UNMATCHED, "-batch-name", "trial")
    listing = tools.q()
    assert re.search(rf"{USER} +trial .* 3 +3 {cluster}\.0-2", listing) and f"Total for {USER}: 3 jobs" in listing
    assert tools.q("-af", "Twice").split() == ["0", "2", "4"]
    assert tools.q("-constraint", "Twice > 0", "-limit", 1, "-af", "ProcId") == "1\n"
    assert json.loads(tools.q(f"{cluster}.2", "-json"))[0]["GlobalJobId"].startswith(f"node.test#{cluster}.2#")
    until(lambda: "3 jobs; 0 completed, 0 removed, 3 idle" in tools.q("-global", "-totals"))
    assert re.search("1 (slots )?are rejected by your job's requirements", tools.q("-better-analyze", f"{cluster}.0"))


def test_condor_status_shows_slots_and_daemons(tools):
    submit(tools, "executable = /bin/sleep\narguments = 300\nqueue").event(EXECUTING)
    until(lambda: re.search(r"slot1_\d+@node.test +LINUX +\w+ +Claimed +Busy", tools.status()))
    assert re.search(r"Total +2 +0 +1 +1", tools.status("-compact"))
    for kind in ("-schedd", "-master", "-negotiator"):
        assert tools.status(kind, "-af", "Machine") == "node.test\n"
    assert f"{USER}@test" in tools.userprio("-allusers")
    assert tools.attempt("status", "-pool", "127.0.0.1:" + str(tools.pool.port), "-af", "TotalCpus").stdout.startswith(
        "4"
    )


def test_hold_release_and_remove_report_on_each_job(tools):
    cluster = submit(tools, UNMATCHED)
    assert f"Job {cluster}.0 held" in tools.hold(f"{cluster}.0", "-reason", "why", "-subcode", 4)
    assert tools.q(f"{cluster}.0", "-af", "HoldReasonSubCode", "HoldReason") == f"4 why (by user {USER})\n"
    mixed = tools.attempt("hold", f"{cluster}.0", f"{cluster}.1", f"{cluster}.9")
    said = mixed.stdout + mixed.stderr
    assert all(news in said for news in (".0 already held", ".1 held", ".9 not found"))
    tools.release(cluster)
    assert cluster.queued("JobStatus") == [["1"]] * 3 and tools.attempt("release", cluster).returncode
    tools.rm("-constraint", "ProcId == 1")
    assert cluster.queued("ProcId") == [["0"], ["2"]] and tools.attempt("rm", cluster.id + 100).returncode
    tools.rm(USER)
    assert not cluster.queued("ProcId")


def test_an_edit_is_made_whole_or_not_at_all(tools):
    cluster = submit(tools, UNMATCHED)
    assert "for 3 matching jobs" in tools.qedit(cluster, "A", "1")
    tools.qedit("-constraint", "A == 1 && ProcId > 0", "A", "2", "B", '"x"')
    assert tools.attempt("qedit", f"{cluster}.0", "B", "5", "Owner", '"another"').returncode
    tools.qedit("-dry-run", cluster, "B", "6")
    assert cluster.queued("A", "B") == [["1", "undefined"], ["2", "x"], ["2", "x"]]
    tools.prio("-p", 5, f"{cluster}.0")
    tools.prio("+2", cluster)
    assert cluster.queued("JobPrio") == [["7"], ["2"], ["2"]]


def test_a_refused_submission_says_why_and_queues_nothing(tools):
    tools.pool.write("bad.sub", "executable = /bin/true\nqueue\n+JobStatus = 4\nqueue\n")
    done = tools.attempt("submit", "bad.sub")
    assert done.returncode and "only be submitted idle or held" in done.stderr and not tools.q("-af", "ProcId")


@pytest.mark.parametrize("spooler", ["theirs", "ours"])
def test_spooled_files_go_and_come_back(tools, spooler):
    pool, large = tools.pool, os.urandom(3_000_000)
    (pool.work / "large").write_bytes(large)
    for name in ("in/deep/file", "stdin"):
        pool.write(name, f"{name}\n")
    pool.write("results/empty")
    pool.write("job.sh", "#!/bin/sh\ncat in/deep/file empty -; echo oops >&2; mkdir d; mv large d/back$1; : > none\n")
    text = """executable = job.sh\narguments = $(Process)\ninput = stdin\noutput = results/out.$(Process)
        error = err.$(Process)\ntransfer_input_files = in, results/empty, large\ntransfer_output_files = d, none
        transfer_output_remaps = "none = results/none.$(Process)"\nqueue 2"""
    cluster = (
        submit(tools, text, "-spool") if spooler == "theirs" else pool.submit(re.sub("\n +", "\n", text), "-spool")
    )
    cluster.wait()
    assert not (pool.work / "d").exists() and tools.attempt("transfer_data", cluster.id + 100).returncode
    tools.transfer_data(cluster)
    for proc in (0, 1):
        assert (pool.read(f"results/out.{proc}"), pool.read(f"err.{proc}")) == ("in/deep/file\nstdin\n", "oops\n")
        assert (pool.work / f"d/back{proc}").read_bytes() == large and (pool.work / f"results/none.{proc}").exists()
    until(lambda: cluster.queued("StageOutFinish > 0") == [["true"]] * 2)


def test_max_materialize_makes_the_same_jobs_a_few_at_a_time(tools):
    text = """executable = /bin/true\narguments = $(a) $(Step) $Fn(b) $(Row)\ngetenv = HOME\nenvironment = "X=$(a)"
        request_memory = 10 + $(Row)\n+Tag = "$(b)"\nshould_transfer_files = YES\ninitialdir = .
        accounting_group = g$(a)\n{}\nqueue 2 a, b from (\nx y z.txt\np q\n)"""
    columns = ("-af", "ProcId", "Args", "Environment", "RequestMemory", "Tag", "AccountingGroup", "Iwd", "Requirements")
    plain = submit(tools, text.format("hold = true"))
    late = submit(tools, text.format("hold = true\nmax_materialize = 3"))
    assert late.queued("JobStatus") == [["5"]] * 3
    first = tools.q(f"{late}.0", *columns)
    tools.rm(f"{late}.0")
    assert first + tools.q(late, *columns) == tools.q(plain, *columns)


def test_a_job_is_held_only_to_memory_that_was_asked_for(tools):
    hog = f"executable = {sys.executable}\ntransfer_executable = false\narguments = hog.py\n"
    tools.pool.write("hog.py", "import time\nhoard = b'x' * 300_000_000\ntime.sleep(3)")
    cluster = submit(tools, hog + "queue\nrequest_memory = 200\nqueue")
    assert "(return value 0)" in cluster.event(TERMINATED, proc=0) and "memory" in cluster.event(HELD, proc=1)


def test_spooling_with_max_materialize_is_refused(tools):
    tools.pool.write("job.sub", "executable = /bin/true\nmax_materialize = 1\nqueue 2\n")
    assert "spooled jobs cannot have max_materialize" in tools.attempt("submit", "-spool", "job.sub").stderr


def test_a_dag_runs_under_our_condor_dagman(tools):
    tools.pool.write("node.sub", "executable = /bin/echo\narguments = $(JOB)\noutput = $(JOB).out\nqueue\n")
    tools.pool.write("a.dag", "JOB A node.sub\nJOB B node.sub\nPARENT A CHILD B\n")
    tools.submit_dag("-maxidle", 5, "a.dag")
    until(lambda: "(return value 0)" in tools.pool.read("a.dag.dagman.log"))
    assert tools.pool.read("A.out") + tools.pool.read("B.out") == "A\nB\n"


@pytest.mark.parametrize("level", ["REQUIRED", "NEVER"])
def test_clients_that_insist_on_encryption_or_on_none(tools, level):
    env = {f"_CONDOR_SEC_DEFAULT_{feature}": level for feature in ("ENCRYPTION", "INTEGRITY")}
    cluster = submit(tools, UNMATCHED, env=env)
    assert tools.q(cluster, "-af", "ProcId", env=env).split() == ["0", "1", "2"]
