"""DAGs on a pool of real daemons."""

import contextlib
import random
import re
import time

import psutil
import pytest
from pools import TERMINATED, Cluster, is_alive, until

from pool_daemons.classad import parse_ads

CHAIN = "JOB A node.sub\nJOB B node.sub\nJOB C node.sub\nPARENT A CHILD B\nPARENT B CHILD C\n"


def prepare(pool, body="true", commands="queue"):
    """Each node's job, and note.sh, add their arguments to the file `ran`."""
    pool.script("node.sh", f'echo "$1" >> "$WORK/ran"\n{body}')
    pool.script("note.sh", 'echo "$*" >> "$WORK/ran"')
    pool.write("node.sub", f"executable = node.sh\narguments = $(JOB) $(Process)\n{commands}\n")


def submit(pool, text, *flags, name="flow.dag"):
    pool.write(name, text)
    said = pool.out("condor_submit_dag", *flags, f"./{name}" if name.startswith("-") else name)
    dag = Cluster(pool, int(re.search(r"submitted to cluster (\d+)", said)[1]), 1)
    dag.log = pool.work / f"{name}.dagman.log"
    return dag


def ran(pool, at_least=0):
    until(lambda: len(pool.read("ran").splitlines()) >= at_least)
    return pool.read("ran").splitlines()


def nodes(pool, dag, *attributes):
    columns = ["-af:t", "DAGNodeName", *attributes]
    lines = pool.out("condor_history", "-constraint", f"DAGManJobId == {dag}", *columns).splitlines()
    return {name: rest for name, *rest in (line.split("\t") for line in lines)}


def test_a_chain_with_its_files_and_attributes(pool):
    prepare(pool)
    extras = 'DOT flow.dot UPDATE\nNODE_STATUS_FILE status\nSET_JOB_ATTR Tag = "x"\nPRIORITY B 4\n'
    dag = submit(pool, CHAIN + extras, "-MaxJobs", "7", "-priority", "1").wait()
    ad = dag.history()
    assert ran(pool) == ["A", "B", "C"]
    assert [ad[name] for name in ("DAG_NodesDone", "DAG_Status", "DAGMan_MaxJobs", "Tag")] == [3, 0, 7, "x"]
    assert nodes(pool, dag, "JobPrio", "DAGParentNodeNames", "JobBatchName")["B"] == ["5", "A", f"flow.dag+{dag}"]
    assert "DAG Node: C" in pool.read("flow.dag.nodes.log")
    assert pool.read("flow.dag.dagman.out").endswith("EXITING WITH STATUS 0\n")
    assert '"A" -> "B";' in pool.read("flow.dot") and "C (Done)" in pool.read("flow.dot")
    assert [ad.get("NodeStatus") for ad in parse_ads(pool.read("status"))] == [None, 5, 5, 5, None]
    refused = pool.run("condor_submit_dag", "flow.dag", check=False)
    assert refused.returncode == 1 and "-force" in refused.stderr


def test_vars_and_awkward_names_stay_text(pool):
    pool.write(
        "my dir/n.sub", "executable = /bin/true\ny = file\nz = file\ndescription = $(JOB)|$(x)|$(y)|$(z)|\nqueue"
    )
    text = r"""
        JOB $(x)'é n.sub DIR "my dir"
        VARS $(x)'é x="a \"b\"" y="vars"
        VARS $(x)'é APPEND z=" late\\"
        JOB inline {
            executable = /bin/true
            description = $(y)
            y = inline
        }
        VARS inline y="vars"
        """
    dag = submit(pool, text, "-batch-name", 'a "b" $(c)', name='-it\'s "$(a)" é.dag').wait()
    assert nodes(pool, dag, "JobDescription", "JobBatchName") == {
        "$(x)'é": ['$(x)\'é|a "b"|file| late\\|', 'a "b" $(c)'],
        "inline": ["vars", 'a "b" $(c)'],
    }


def test_names_that_are_not_utf_8_survive_a_restart(pool):
    prepare(pool, "await go")
    dag = submit(pool, "JOB n\udce9 node.sub\nSCRIPT PRE n\udce9 note.sh pre $JOB", name='d\udce9\\"/f.dag')
    ran(pool, 2)
    assert "already in the queue" in pool.run("condor_submit_dag", 'd\udce9\\"/f.dag', check=False).stderr
    pool.kill("condor_dagman")
    pool.write("go")
    dag.wait()
    assert ran(pool) == ["pre n\udce9", "n\udce9"]


def test_scripts_get_their_directory_environment_and_debug_file(pool):
    prepare(pool, "kill -9 $$")
    pool.script("d/pre.sh", '[ -e again ] || { touch again; exit 4; }; echo "$ONE $TWO"; echo hidden >&2')
    text = "JOB A node.sub\nJOB B none NOOP DIR d\nENV SET ONE=a b\nCONFIG flow.conf\nJOB C node.sub\n"
    text += "SCRIPT POST A note.sh $JOB $RETURN\nSCRIPT DEFER 4 0 DEBUG said STDOUT PRE B pre.sh\n"
    text += "SCRIPT PRE C /bin/false\nSCRIPT POST C note.sh $JOB $RETURN\nPARENT A CHILD C"
    pool.write("flow.conf", "DAGMAN_ALWAYS_RUN_POST = true")
    submit(pool, text, "-insert_env", "TWO='c'").wait()
    assert ran(pool) == ["A", "A -9", "C -1004"]
    assert pool.read("d/said").splitlines()[-1] == "a b 'c'" and pool.read("flow.dag.lib.err") == "hidden\n"


def test_a_sub_dag_is_made_by_a_script_and_retried_from_its_rescue_file(pool):
    prepare(pool, '[ $1 != B ] || [ -e "$WORK/once" ] || { touch "$WORK/once"; exit 1; }')
    pool.write("template", CHAIN)
    text = "SUBDAG EXTERNAL inner inner.dag\nSCRIPT PRE inner /bin/cp template inner.dag\nRETRY inner 1"
    submit(pool, text, "-force").wait()
    assert ran(pool) == ["A", "B", "B", "C"]


def test_rescue_files_accumulate_and_force_sets_them_aside(pool):
    prepare(pool, "[ $1 != B ]")
    for _ in range(2):
        submit(pool, CHAIN).wait(1)
    assert pool.read("flow.dag.rescue002").endswith("\nDONE A\n")
    submit(pool, CHAIN, "-f").wait(1)
    assert ran(pool) == ["A", "B", "B", "A", "B"]
    assert pool.read("flow.dag.rescue002.old") and not pool.read("flow.dag.rescue002")


def test_a_node_that_cannot_be_submitted_fails_alone(pool):
    prepare(pool)
    pool.write("typo.sub", "executable = node.sh\nrequest_memory = 2 GB please\nqueue")
    pool.write("refused.sub", "executable = node.sh\n+JobStatus = 2\nqueue")
    pool.write("flow.conf", "DAGMAN_MAX_SUBMIT_ATTEMPTS = 1")
    submit(pool, "JOB T typo.sub\nJOB R refused.sub\nJOB A node.sub", "-config", "flow.conf").wait(1)
    assert ran(pool) == ["A"]
    assert "typo.sub, line 2" in pool.read("flow.dag.dagman.out")


def test_an_abort_leaves_the_queue_with_any_exit_code(pool):
    prepare(pool, "[ $1 = A ] || await never; exit 3")
    submit(pool, "JOB A node.sub\nJOB B node.sub\nABORT-DAG-ON A 3 RETURN 7").wait(7)
    assert not pool.rows("condor_q", "-af", "ClusterId")


def test_jobs_that_never_enter_or_never_leave_the_queue(pool):
    prepare(pool, "[ $2 != 1 ]", "max_materialize = 1\nqueue 50")
    pool.write("kept.sub", "executable = /bin/true\nleave_in_queue = true\nqueue")
    submit(pool, "JOB A node.sub\nJOB K kept.sub").wait(1)
    assert pool.read("flow.dag.rescue001").endswith("\nDONE K\n")


def test_max_idle_follows_jobs_as_they_start(pool):
    prepare(pool, "await go")
    dag = submit(pool, "".join(f"JOB {name} node.sub\n" for name in "ABCDEFGH"), "-maxidle", "1")
    until(lambda: dag.queued("DAG_JobsRunning", "DAG_JobsIdle", "DAG_NodesReady") == [["4", "1", "3"]])
    pool.write("go")
    dag.wait()


def test_a_held_node_is_reported_and_waited_for(pool):
    prepare(pool, commands="hold = true\nqueue")
    dag = submit(pool, "JOB A node.sub\nSCRIPT HOLD A note.sh held $JOB")
    assert ran(pool, 1) == ["held A"]
    pool.run("condor_release", "-constraint", f"DAGManJobId == {dag}")
    dag.wait()
    assert "is held" in pool.read("flow.dag.dagman.out")


def test_removal_kills_scripts_writes_a_rescue_file_and_runs_the_final_node(pool):
    prepare(pool, "[ $1 != B ] || await never")
    pool.script("slow.sh", "echo $$ > pid; await never")
    text = "JOB S x NOOP\nSCRIPT PRE S slow.sh\nFINAL Z node.sub\nSCRIPT PRE Z note.sh $DAG_STATUS\nRETRY B 3"
    dag = submit(pool, CHAIN + text)
    ran(pool, 2)
    pid = int(until(lambda: pool.read("pid")))
    assert "already in the queue" in pool.run("condor_submit_dag", "-force", "flow.dag", check=False).stderr
    assert "already running" in pool.run("condor_submit_dag", "-f", "-no_submit", "flow.dag", check=False).stderr
    pool.run("condor_rm", dag)
    assert dag.history()["DAG_Status"] == 4
    assert ran(pool) == ["A", "B", "4", "Z"] and not is_alive(pid)
    assert pool.read("flow.dag.rescue001").endswith("\nDONE A\n")


def test_a_dag_removed_while_held_carries_on_when_submitted_again(pool):
    prepare(pool, "[ $1 != B ] || await go")
    text = CHAIN + "SCRIPT POST A note.sh post"
    dag = submit(pool, text)
    ran(pool, 3)
    pool.run("condor_hold", dag)
    until(lambda: not pool.processes("condor_dagman"))
    pool.clear_queue()
    pool.write("go")
    submit(pool, text).wait()
    assert ran(pool) == ["A", "post", "B", "B", "C"]


@pytest.mark.parametrize("victim", ["condor_dagman", "condor_schedd", "hold"])
def test_recovery_repeats_nothing(request, start_pool, victim):
    pool = start_pool() if victim == "condor_schedd" else request.getfixturevalue("pool")
    prepare(pool, "[ $1 != B ] || await go")
    dag = submit(pool, CHAIN + "SCRIPT PRE ALL_NODES note.sh pre $JOB\nSCRIPT POST ALL_NODES note.sh post $JOB")
    ran(pool, 5)
    if victim == "hold":
        pool.run("condor_hold", dag)
        pool.write("go")
        until(lambda: "B" in nodes(pool, dag))
        pool.run("condor_release", dag)
    else:
        pool.kill(victim)
        pool.write("go")
    assert "return value 0" in dag.event(TERMINATED)
    assert ran(pool) == [step + name for name in "ABC" for step in ("pre ", "", "post ")]


@pytest.mark.slow
def test_kills_at_any_moment_run_each_node_once(start_pool):
    pool, dice = start_pool(), random.Random(1)
    prepare(pool, "sleep 0.1")
    names = [f"n{index}" for index in range(120)]
    lines = [f"JOB {name} node.sub" for name in names] + ["SCRIPT POST ALL_NODES /bin/true"]
    lines += [f"PARENT {parent} CHILD {child}" for parent, child in zip(names, names[6:], strict=False)]
    dag = submit(pool, "\n".join(lines))
    for turn in range(100):
        time.sleep(dice.uniform(0.05, 0.5))
        for process in pool.processes("condor_schedd" if turn in (3, 9) else "condor_dagman"):
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        if dag.events(TERMINATED):
            break
    dag.wait()
    assert sorted(ran(pool)) == sorted(names)
    assert pool.read("flow.dag.dagman.out").count("Recovering") > 2


def test_no_submit_writes_a_file_for_condor_submit(pool):
    prepare(pool)
    pool.write("flow.dag", CHAIN)
    pool.run("condor_submit_dag", "-no_submit", "-append", "accounting_group = lab", "flow.dag")
    assert not pool.rows("condor_q", "-af", "ClusterId")
    dag = pool.out("condor_submit", "-terse", "flow.dag.condor.sub").split(".")[0]
    pool.run("condor_wait", "flow.dag.dagman.log")
    assert nodes(pool, dag, "AcctGroup") == {name: ["lab"] for name in "ABC"}


def test_a_mistake_queues_and_writes_nothing(pool):
    pool.write("flow.dag", CHAIN)
    refused = pool.run("condor_submit_dag", "flow.dag", check=False)
    assert refused.returncode == 1 and "flow.dag, line 1: the submit file node.sub" in refused.stderr
    assert [path.name for path in pool.work.iterdir()] == ["flow.dag"]
