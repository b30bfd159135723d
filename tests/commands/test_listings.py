import json
import os
import pty
import pwd
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from pools import BIN, EXECUTING, Pool, until

USER = pwd.getpwuid(os.getuid()).pw_name
NASTY = "a\x1b[2J\nb"


@pytest.fixture(scope="module")
def busy(tmp_path_factory):
    """1.0-1 have finished, 2.0 runs, 3.0-1 are held and 4.0-1 fit no slot. The tests only look."""
    pool = Pool(tmp_path_factory.mktemp("pool"))
    pool.start()
    pool.submit("executable = /bin/echo\narguments = done\nqueue 2").wait()
    pool.submit('executable = /bin/sleep\narguments = 600\n+Ratio = 2.5\n+Items = {1, "a"}').event(EXECUTING)
    pool.submit("executable = /bin/true\nbatch_name = parked\nhold = true\nqueue 2")
    pool.submit("executable = /bin/true\nrequest_memory = 64 GB\nqueue 2")
    pool.run("condor_qedit", "3.1", "Args", 'eval("\\"a\\033[2J\\nb\\"")')
    until(lambda: len(pool.rows("condor_status", "-af", "Name")) == 2)
    yield pool
    pool.stop()


def test_batches_and_totals(busy):
    _, heading, *rows, query, everyone = busy.rows("condor_q")
    assert heading == ["OWNER", "BATCH_NAME", "SUBMITTED", "DONE", "RUN", "IDLE", "HOLD", "TOTAL", "JOB_IDS"]
    assert [" ".join(row[1:-8] + row[-6:]) for row in rows] == [
        "ID: 2 _ 1 _ _ 1 2.0",
        "parked _ _ _ 2 2 3.0-1",
        "ID: 4 _ _ 2 _ 2 4.0-1",
    ]
    summary = "5 jobs; 0 completed, 0 removed, 2 idle, 1 running, 2 held, 0 suspended"
    assert [" ".join(query), " ".join(everyone)] == [f"Total for {who}: {summary}" for who in ("query", "all users")]


def test_jobs_hidden_by_a_filter_are_not_shown_as_done(busy):
    assert busy.rows("condor_q", "4.1")[2][-5:] == ["_", "_", "1", "2", "4.1"]


@pytest.mark.parametrize(
    ("options", "ends"),
    [
        (["-nob", "2"], {"2.0": "sleep 600"}),
        (["-run", "-global"], {"2.0": "slot1_1@node.test"}),
        (["-hold", "-limit", "1"], {"3.0": "submitted on hold at user's request"}),
        (["-idle", "-name", "node", "-const", "ProcId == 1"], {"4.1": "65536      0 undefined"}),
        (["-nobatch", "3.1"], {"3.1": r"true a\x1b[2J\nb"}),
    ],
)
def test_job_tables(busy, options, ends):
    rows = {line.split()[0]: line for line in busy.out("condor_q", *options).splitlines() if f" {USER} " in line}
    assert rows.keys() == ends.keys()
    assert all(rows[job].endswith(end) for job, end in ends.items()), rows


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (["-af", "Cmd", "Ratio * 2", "Items", "Nope", "Ratio > 1"], '/bin/sleep 5.0 { 1,"a" } undefined true\n'),
        (["-af:jV,", "Cmd"], '2.0, "/bin/sleep"\n'),
        (["-af:lrng", "Cmd", "Nope", "7%2"], '\nCmd = "/bin/sleep"\nNope = undefined\n7%2 = 7 % 2\n'),
        (["-af:h", "Cmd", "ProcId"], "Cmd        ProcId\n/bin/sleep 0\n"),
        (["-format", "%03d%%", "Ratio", "-format", "[%s]", "Nope", "-format", r"%5s\n", "ProcId"], "002%    0\n"),
        (["-long", "-attributes", "ratio,Cmd"], 'Cmd = "/bin/sleep"\nRatio = 2.5\n\n'),
        (["-jsonl", "-attributes", "Items"], '{"Items": [1,"a"]}\n'),
    ],
)
def test_output_options(busy, options, expected):
    assert busy.out("condor_q", "2.0", *options) == expected


def test_json_and_xml_parse(busy):
    assert [ad["ProcId"] for ad in json.loads(busy.out("condor_q", "3", "-json"))] == [0, 1]
    assert [ad.findtext("a[@n='ProcId']/i") for ad in ElementTree.fromstring(busy.out("condor_q", "3", "-xml"))] == [
        "0",
        "1",
    ]


def test_values_reach_a_pipe_unchanged_and_a_terminal_escaped(busy):
    command = ["condor_q", "3.1", "-af", "Args"]
    assert busy.out(*command) == NASTY + "\n"
    screen, terminal = pty.openpty()
    subprocess.run(command, env=busy.env, stdout=terminal, check=True)
    assert os.read(screen, 100) == b"a\\x1b[2J\\nb\r\n"
    os.close(screen)
    os.close(terminal)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (["condor_q", "-constraint", "f("], "never closed"),
        (["condor_q", "-name", "elsewhere"], "no schedd named elsewhere"),
        (["condor_q", "-format", "%n", "Cmd"], "cannot read the format"),
        (["condor_history", "-json", "-constraint", "f("], "never closed"),
        (["condor_status", "elsewhere"], "unknown host"),
    ],
)
def test_a_failed_query_prints_no_listing(busy, command, cause):
    done = busy.run(*command, check=False)
    assert (done.returncode, done.stdout) == (1, "") and cause in done.stderr


def test_history(busy):
    heading, *rows = busy.rows("condor_history")
    assert heading[0] == "ID" and [row[-2:] for row in rows] == [["/bin/echo", "done"]] * 2
    assert busy.out("condor_history", "-since", rows[1][0], "-af:j", "JobStatus") == f"{rows[0][0]} 4\n"
    assert busy.out("condor_history", "99", "-json") == "[\n]\n"


def test_status(busy):
    _, whole, part, _, _, total = busy.rows("condor_status", "-pool", "localhost")
    assert [whole[0], whole[3], part[0], part[3]] == ["slot1@node.test", "Unclaimed", "slot1_1@node.test", "Claimed"]
    assert total[:5] == ["Total", "2", "0", "1", "1"]
    assert busy.out("condor_status", "-sort", "Cpus", "-limit", "1", "-l", "-attributes", "Cpus") == "Cpus = 1\n\n"
    assert busy.rows("condor_status", "-compact")[1][2:7] == ["1", "4", "0", "4.00", "3"]
    until(lambda: [f"{USER}@test", "node.test", "1", "2", "2"] in busy.rows("condor_status", "-submitter"))


def test_analysis_opens_with_the_reason(busy):
    lines = busy.out("condor_q", "-better-analyze", "4").splitlines()
    assert lines[0].startswith("Job 4.0 cannot run on any slot") and lines[0].endswith("lower request_memory.")
    assert {"The same goes for 4.1.", "      1 are rejected by your job's requirements"} <= set(lines)
    assert ["0", "TARGET.Memory", ">=", "RequestMemory"] in [line.split()[1:] for line in lines]
    assert "none of the idle jobs (2)" in busy.out("condor_status", "-better-analyze").splitlines()[0]


def test_who_ping_userprio_and_watch_q(busy):
    assert busy.rows("condor_who")[1][:4] == [f"{USER}@test", "node.test", "1_1", "2.0"]
    assert f"succeeded as {USER}@test" in busy.out("condor_ping", "write")
    assert busy.rows("condor_userprio")[4][2:4] == ["1000.00", "1"]
    watched = busy.run("condor_watch_q", "-exit", "any,held,4", check=False)
    assert watched.returncode == 4 and "Total: 5 jobs; 1 running, 2 idle, 2 held" in watched.stdout


@pytest.mark.parametrize("command", ["condor_q", "condor_status", "condor_history"])
def test_everyday_commands_import_nothing_slow(busy, command):
    report = busy.run(sys.executable, "-X", "importtime", BIN / command).stderr.rpartition("| site\n")[2]
    imported = {line.rpartition("|")[2].strip() for line in report.splitlines()}
    assert "msgpack" in imported and not imported & {"typing", "json", "socket", "pool_daemons.classad"}
