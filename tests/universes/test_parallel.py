import subprocess

import pytest
from pools import ABORTED, EVICTED, HELD, TERMINATED, is_alive, need, until

NODE_EXECUTE = 14
ALL_REDUCE = """
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
int main(int argc, char **argv) {
    int rank, size, sum;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    printf("rank %d of %d on node %s: %d\\n", rank, size, getenv("_CONDOR_PROCNO"), sum);
    return MPI_Finalize();
}
"""


def parallel(pool, count, body, text=""):
    return pool.submit_script(body, f"universe = parallel\nmachine_count = {count}\n{text}")


def pids(pool, count):
    until(lambda: len(pool.read("pids").split()) >= count)
    return [int(pid) for pid in pool.read("pids").split()]


@pytest.mark.parametrize("transfer", ["YES", "NO"])
def test_nodes_have_their_own_numbers_and_files(pool, transfer):
    for node in range(3):
        pool.write(f"in.{node}", f"input {node}\n")
    job = parallel(
        pool,
        3,
        'cat; echo "$1 $_CONDOR_PROCNO $_CONDOR_NPROCS $_CONDOR_NODE_CPUS"; echo "node $1" >&2; echo $1 > made.$1',
        f"arguments = $(Node)\ninput = in.$(Node)\noutput = out.$(Node)\nshould_transfer_files = {transfer}\n"
        '+ParallelShutdownPolicy = "WAIT_FOR_ALL"',
    ).wait()
    for node, errors in enumerate(["err", "err.1", "err.2"]):
        assert pool.read(f"out.{node}") == f"input {node}\n{node} {node} 3 1,1,1\n"
        assert (pool.read(errors), pool.read(f"made.{node}")) == (f"node {node}\n", f"{node}\n")
    assert len(job.events(NODE_EXECUTE)) == 3
    record = job.history()
    assert len(set(record["LastRemoteHosts"].split(","))) == 3 and not {"RunNodes", "NodeSecret"} & set(record)


def test_the_job_ends_with_node_0_and_keeps_what_the_others_wrote(pool):
    body = "echo hello; echo $$ >> $WORK/pids; [ $_CONDOR_PROCNO = 0 ] || exec sleep 600; await go; touch result"
    job = parallel(pool, 2, body, "transfer_output_files = result\nshould_transfer_files = YES")
    running = pids(pool, 2)
    pool.write("go")
    job.wait()
    assert pool.read("out") == pool.read("out.1") == "hello\n" and (pool.work / "result").exists()
    assert not any(map(is_alive, running))


def test_a_failing_node_ends_the_others_and_gives_the_status(pool):
    body = "echo $$ >> $WORK/pids; [ $_CONDOR_PROCNO = 2 ] || exec sleep 600; await go; exit 9"
    job = parallel(pool, 3, body)
    running = pids(pool, 3)
    pool.write("go")
    job.wait(status=9)
    assert not any(map(is_alive, running))


def test_no_node_starts_if_one_cannot(pool):
    pool.write("in.0")
    job = parallel(pool, 2, "touch $WORK/started", "input = in.$(Node)\nshould_transfer_files = YES")
    assert "node 1" in job.event(HELD) and "in.1" in job.event(HELD)
    assert not (pool.work / "started").exists()
    pool.write("in.1")
    pool.run("condor_release", job)
    job.wait()


def test_evicting_one_node_starts_all_again_and_removal_ends_all(pool):
    job = parallel(pool, 2, "echo $$ >> $WORK/pids; exec sleep 600")
    first = pids(pool, 2)
    pool.run("condor_vacate", job.ad()["RemoteHosts"].split(",")[1])
    assert "node 1" in job.event(EVICTED)
    both = pids(pool, 4)
    assert not any(map(is_alive, first))
    pool.run("condor_rm", job)
    job.event(ABORTED)
    assert not any(map(is_alive, both))


def test_jobs_that_each_need_most_of_the_pool_take_turns(pool):
    jobs = [parallel(pool, count, "true", f"rank = {n}") for n, count in enumerate([3, 4, 3, 2, 4, 3])]
    for job in jobs:
        job.wait()


def test_a_job_too_large_for_the_pool_holds_no_slot(pool):
    too_large = parallel(pool, 5, "true")
    parallel(pool, 4, "true").wait()
    assert too_large.queued("JobStatus") == [["1"]]
    until(lambda: ["Claimed"] not in pool.rows("condor_status", "-af", "State"))
    assert "5 slots" in pool.out("condor_q", "-better-analyze", too_large)


@pytest.mark.parametrize(("count", "cpus"), [(4, 1), (2, 2)])
def test_a_stream_of_small_jobs_does_not_starve_it(pool, count, cpus):
    small = pool.submit("executable = /bin/sleep\narguments = 0.2\naccounting_group_user = other\nqueue 5000")
    small.event(TERMINATED, 4)
    parallel(pool, count, "true", f"request_cpus = {cpus}").wait()
    done = len(small.events(TERMINATED))
    assert done < 5000
    small.event(TERMINATED, done + 8)


def test_gathered_slots_are_given_up_after_a_time(start_pool):
    pool = start_pool("UNUSED_CLAIM_TIMEOUT = 1")
    pool.submit_script("await go").event(1)
    job = parallel(pool, 4, "true")
    until(lambda: pool.rows("condor_status", "-af", "State").count(["Claimed"]) == 4)
    pool.submit_script("true").wait()
    pool.write("go")
    job.wait()


def test_it_outlives_its_schedd(start_pool):
    pool = start_pool()
    body = "echo $$ >> $WORK/pids; await go; echo $_CONDOR_PROCNO"
    text = 'output = out.$(Node)\nshould_transfer_files = YES\n+ParallelShutdownPolicy = "WAIT_FOR_ALL"'
    job = parallel(pool, 3, body, text)
    pids(pool, 3)
    pool.kill("condor_schedd")
    pool.write("go")
    job.wait()
    assert [pool.read(f"out.{node}") for node in range(3)] == ["0\n", "1\n", "2\n"] and len(pids(pool, 3)) == 3


def test_spooled_nodes_all_deliver(pool):
    text = 'universe = parallel\nmachine_count = 3\noutput = out.$(Node)\n+ParallelShutdownPolicy = "WAIT_FOR_ALL"'
    job = pool.submit_script("echo $_CONDOR_PROCNO", text, "-spool").wait()
    pool.run("condor_transfer_data", job)
    assert [pool.read(f"out.{node}") for node in range(3)] == ["0\n", "1\n", "2\n"]


def test_open_mpi_all_reduce(pool):
    need("mpirun")
    subprocess.run([need("mpicc"), "-o", pool.work / "reduce", pool.write("reduce.c", ALL_REDUCE)], check=True)
    text = """
        request_cpus = 2
        request_memory = 500
        transfer_input_files = reduce
        should_transfer_files = YES
        environment = "OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1"
    """
    job = parallel(pool, 2, "condor_mpirun ./reduce && condor_mpirun -exec sh -c 'mpirun -np 3 ./reduce'", text)
    assert "return value 0" in job.event(TERMINATED), pool.read("err") + pool.read("err.1")
    expected = [
        f"rank {rank} of {size} on node {rank // 2}: {sum(range(size))}" for size in (4, 3) for rank in range(size)
    ]
    assert sorted(pool.read("out").splitlines()) == sorted(expected)


def test_the_example(start_pool):
    need("mpirun")
    pool = start_pool('STARTER_JOB_ENVIRONMENT = "OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1"')
    assert pool.run_example("mpi", need("mpicc"), "-o", "sum", "sum.c") == "the 2 ranks add up to 1\n"


def test_condor_mpirun_outside_a_job_says_so(pool):
    assert "universe = parallel" in pool.run("condor_mpirun", "./x", check=False).stderr
