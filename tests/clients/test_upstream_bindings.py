"""The htcondor2 bindings, unmodified, against a personal pool."""

import ast
import random
import textwrap

import pytest
from pools import need, until
from upstream_clients import PYTHONS

from pool_daemons.classad import to_wire
from pool_daemons.config import load
from pool_daemons.wire.client import connect

pytestmark = pytest.mark.slow

PRELUDE = """
import classad2, htcondor2
schedd, collector = htcondor2.Schedd(), htcondor2.Collector()
def job(**commands):
    return htcondor2.Submit({"executable": "/bin/echo", "log": "job.log", **commands})
def wait(count):
    ends = (event for event in htcondor2.JobEventLog("job.log").events(50) if event.type.name == "JOB_TERMINATED")
    return [next(ends)["ReturnValue"] for _ in range(count)]
"""


@pytest.fixture(params=PYTHONS, ids=lambda python: f"python{PYTHONS.index(python)}")
def python(request, clients_pool):
    """python(program) gives the value that the program prints."""

    def run(program):
        return ast.literal_eval(clients_pool.out(need(request.param), "-c", PRELUDE + textwrap.dedent(program)))

    return run


def test_submit_query_edit_act_and_history(python, clients_pool):
    seen = python("""
        items = iter([{"w": "a b"}, {"w": "c,d"}])
        cluster = schedd.submit(job(arguments="$(w)", output="out.$(Process)", hold="true"), itemdata=items).cluster()
        seen = [schedd.edit(cluster, "A", "1"), schedd.edit([f"{cluster}.1"], "B", classad2.ExprTree("A + 1"))]
        seen += [[ad.eval("B") for ad in schedd.query("ProcId == 1", ["B"])]]
        seen += [schedd.query(opts=htcondor2.QueryOpt.SummaryOnly)[0]["Held"]]
        seen += [len(schedd.query(opts=htcondor2.QueryOpt.IncludeClusterAd | htcondor2.QueryOpt.DefaultMyJobsOnly))]
        removed = schedd.act(htcondor2.JobAction.Remove, [f"{cluster}.0", f"{cluster}.7"])
        seen += [removed["TotalSuccess"], removed["TotalNotFound"]]
        schedd.act(htcondor2.JobAction.Release, cluster)
        seen += [wait(1), [ad["JobStatus"] for ad in schedd.history(f"ClusterId == {cluster}", ["JobStatus"])]]
        print(seen + [len(schedd.history(since=f"{cluster}.0"))])
    """)
    assert seen == [2, 1, [2], 2, 3, 1, 1, [0], [4, 3], 1] and clients_pool.read("out.1") == "c,d\n"


@pytest.mark.parametrize("limit", ["max_materialize", "max_idle"])
def test_late_materialization_with_itemdata(python, clients_pool, limit):
    present = python(f"""
        description = job(arguments="$(w) $(Step)", output="out.$(Process)", hold="true", {limit}="2")
        schedd.submit(description, count=2, itemdata=iter([{{"w": "a b"}}, {{"w": "c"}}]))
        present = len(schedd.query("JobStatus == 5"))
        while schedd.query():
            schedd.act(htcondor2.JobAction.Release, "true")
        print(present)
    """)
    assert present == 2 and [clients_pool.read(f"out.{n}") for n in range(4)] == [
        "a b 0\n",
        "a b 1\n",
        "c 0\n",
        "c 1\n",
    ]


def test_spool_and_retrieve(python, clients_pool):
    clients_pool.write("data", "spooled\n")
    assert python("""
        import os
        description = job(executable="/bin/cp", arguments="-v data copy$(Process)", output="said")
        description["transfer_input_files"] = "data"
        result = schedd.submit(description, count=2, spool=True)
        schedd.spool(result)
        os.remove("data")
        seen = wait(2), os.path.exists("copy0")
        schedd.retrieve(result.cluster())
        print(seen)
    """) == ([0, 0], False)
    assert clients_pool.read("copy0") == clients_pool.read("copy1") == "spooled\n" and "copy" in clients_pool.read(
        "said"
    )


def test_a_dag(python, clients_pool):
    clients_pool.write("node.sub", "executable = /bin/echo\narguments = $(JOB)\noutput = $(JOB).out\nqueue\n")
    clients_pool.write("a.dag", "JOB A node.sub\nJOB B node.sub\nPARENT A CHILD B\n")
    for options in ({"maxidle": 3, "batch-name": "x y", "verbose": True}, {"force": True}):
        assert python(f"print(schedd.submit(htcondor2.Submit.from_dag('a.dag', {options})).num_procs())") == 1
        until(lambda: not clients_pool.rows("condor_q", "-af", "ProcId"))
        assert "(return value 0)" in clients_pool.read("a.dag.dagman.log") and clients_pool.read("B.out") == "B\n"
        (clients_pool.work / "B.out").unlink()


def test_the_collector_and_the_negotiator(python):
    assert python("""
        import time
        from htcondor2 import AdType, DaemonType
        schedd.submit(job(executable="/bin/sleep", arguments="300"))
        user, negotiator = schedd.query()[0]["User"], htcondor2.Negotiator()
        while not negotiator.getResourceUsage(user):
            time.sleep(0.1)
        located = htcondor2.Schedd(collector.locate(DaemonType.Schedd, "node.test"))
        try:
            negotiator.setFactor(user, 5)
        except htcondor2.HTCondorException:
            print([
                len(located.query()),
                [ad["TotalCpus"] for ad in collector.query(AdType.Startd, "PartitionableSlot", ["TotalCpus"])],
                collector.directQuery(DaemonType.Schedd)["Name"],
                [ad["PriorityFactor"] for ad in negotiator.getPriorities() if ad["Name"] == user],
            ])
    """) == [1, [4], "node.test", [1000]]


def test_no_value_in_a_job_spoils_a_listing(python, clients_pool):
    dice = random.Random(3)
    texts = ["".join(dice.choices('a \\\\""\n\r\té,', k=dice.randrange(6))) for _ in range(400)]
    odd = [
        "'a b' + 1",
        r"'a\\' + '\'\"\n'",
        "-9223372036854775807 - 1",
        'real("INF")',
        "[ a = 1; 'b c' = { } ]",
        "1e-07",
        "x ?: .y",
        "error",
    ]
    jobs = [
        {"Text": text, "Listed": to_wire([text, text]), "Odd": (odd[at % len(odd)],)} for at, text in enumerate(texts)
    ]
    schedd = connect(load("TOOL", clients_pool.env), "schedd")
    cluster = schedd.ask({"type": "NewCluster"})["cluster"]
    schedd.send({"type": "AddJobs", "cluster": cluster, "shared": {"JobStatus": 5}, "jobs": jobs})
    schedd.ask({"type": "CommitJobs"})
    schedd.close()
    program = """
        columns = [classad2.ExprTree(text) for text in ("Text", "Listed[0]", "Listed[1]")]
        print([[column.eval(ad) for column in columns] for ad in schedd.query()])
    """
    assert python(program) == [[text] * 3 for text in texts]
