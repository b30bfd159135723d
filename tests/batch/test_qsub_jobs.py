"""condor_qsub on real daemons."""

import shutil
from pathlib import Path

import pytest
from pools import ABORTED, EXECUTING, SUBMITTED, Cluster, need, until

ROOT_MAY_RUN_MPI = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}


def qsub(pool, *words, size=1, **options):
    said = pool.out("condor_qsub", "--condor", "log = job.log", "--mem=64", *words, **options)
    return Cluster(pool, int(said), size)


def wrap(pool, command, *words, **options):
    return qsub(pool, "--wrap", command, *words, **options)


def after(name):
    return f"until [ -e {name} ]; do sleep 0.02; done"


def test_the_example(pool):
    shutil.copytree(Path(__file__).parents[2] / "examples/qsub", pool.work, dirs_exist_ok=True)
    first = pool.out("condor_qsub", "squares.pbs").strip()
    qsub(pool, f"--dependency=afterok:{first}", "total.slurm").wait()
    assert pool.read("result.txt") == "30\n" and (pool.work / f"squares.o{first}-4").exists()


def test_a_pbs_script_runs_as_it_was_when_submitted(pool):
    text = """\
        #!/bin/bash -e
        #PBS -S /bin/sh -N mine -l nodes=1:ppn=2 -h -v A='"1,2"',B
        echo $PWD $PBS_O_WORKDIR $PBS_JOBID $PBS_JOBNAME $PBS_NP $(wc -l < $PBS_NODEFILE) $A $B ${C:-none} '$$(x)' "$1"
        echo $- >&2; exit 3
    """
    pool.write("job.pbs", text)
    job = qsub(pool, "-F", "'a b' c", "job.pbs", env={"B": "b", "C": "c"})
    pool.write("job.pbs", "echo changed")
    pool.run("condor_release", job)
    job.wait(3)
    assert pool.read(f"mine.o{job}") == f"{Path.home()} {pool.work} {job}.node mine 2 2 1,2 b none $$(x) a b\n"
    assert "e" in pool.read(f"mine.e{job}")


def test_a_slurm_array_gets_its_variables_and_the_callers(pool):
    text = """\
        #!/bin/bash
        #SBATCH --array=2-6:2%1 -c 2 -o out --open-mode=append
        mkdir alone || exit
        echo $SLURM_ARRAY_JOB_ID $SLURM_ARRAY_TASK_ID $SLURM_CPUS_PER_TASK $(greet) "$index"
        rmdir alone
    """
    caller = {"BASH_FUNC_greet%%": "() { echo hello\n}", "index": "it's\n$x", "SLURM_ARRAY_TASK_ID": "9"}
    job = qsub(pool, size=3, stdin=pool.write("job", text).read_text(), env=caller).wait()
    assert pool.read("out") == "".join(f"{job} {index} 2 hello it's\n$x\n" for index in (2, 4, 6))


def test_with_transfer_it_runs_in_a_scratch_directory(pool):
    pool.write("data", "words\n")
    pool.write("job.pbs", "#PBS -o out\ncd $PBS_O_WORKDIR; cp data copy; ls")
    job = qsub(pool, "--transfer=data", "job.pbs").wait()
    assert pool.read("copy") == "words\n" and "job.pbs" not in pool.read("out")
    assert "Not transferred" not in job.event(5)


def test_dependencies_choose_a_branch_and_outlive_the_schedd(start_pool):
    pool = start_pool("PERIODIC_EXPR_INTERVAL = 3600")
    done = wrap(pool, "true").wait()
    array = wrap(pool, f"[ $SLURM_ARRAY_TASK_ID = 5 ] || {{ {after('go')}; exit 1; }}", "--array=5-6", size=2)
    array.event(5)
    wrap(pool, "true", f"-dafterok:{done}:{array}_5,after:{array}").wait()
    on_success, on_failure = (wrap(pool, "true", f"-d{kind}:{array}") for kind in ("afterok", "afternotok"))
    each = wrap(pool, "true", "--array=5-6", f"-daftercorr:{array}")
    last = wrap(pool, "true", f"-dafterany:{on_success}:{on_failure}")
    each.event(5, proc=0)
    pool.kill("condor_schedd")
    assert last.queued("JobStatus") == [["1"]] and on_failure.story() == [SUBMITTED]
    assert f"waits for other jobs (afternotok:{array})" in pool.out("condor_q", "-analyze", on_failure)
    pool.write("go")
    last.wait()
    on_failure.wait()
    assert f"afterok:{array} can never be met" in on_success.event(ABORTED)
    assert each.story(1) == [SUBMITTED, ABORTED]


def test_a_job_past_its_wall_time_ends_and_frees_its_dependents(start_pool):
    pool = start_pool("PERIODIC_EXPR_INTERVAL = 3600")
    slow = wrap(pool, "sleep 100", "--time=0:01")
    wrap(pool, "true", f"-dafternotok:{slow}").wait()
    assert "allowed_execute_duration of 1 seconds" in slow.event(ABORTED)


def test_a_singleton_waits_for_its_namesakes(pool):
    first = wrap(pool, f"{after('go')}; echo 1 >> order", "-J", 'a"b')
    second = wrap(pool, "echo 2 >> order", "-J", 'a"b', "-dsingleton")
    wrap(pool, "touch go", "-J", "other", "-dsingleton")
    second.wait()
    assert pool.read("order") == "1\n2\n" and second.history()["JobDependencies"] == f"afterany:{first}"


def test_a_job_that_may_not_rerun_ends_when_it_is_evicted(pool):
    job = wrap(pool, "sleep 100", "--no-requeue", "-o", "%N.out")
    job.event(EXECUTING)
    pool.run("condor_vacate_job", job)
    assert "may not run again" in job.event(ABORTED) and until((pool.work / "node.out").exists)


@pytest.mark.slow
@pytest.mark.parametrize("nodes", [1, 2])
def test_srun_starts_each_task_once(pool, nodes):
    need("mpirun")
    command = "export X=x; echo script; srun --mpi=pmix sh -c 'echo $SLURM_PROCID $X ${_CONDOR_PROCNO:-0}' | sort"
    wrap(pool, command, f"-N{nodes}", "-n4", "-oout", env=ROOT_MAY_RUN_MPI).wait()
    assert pool.read("out") == "script\n" + "".join(f"{rank} x {rank * nodes // 4}\n" for rank in range(4))
    assert [path.name for path in pool.work.glob("out*")] == ["out"]


@pytest.mark.slow
def test_mpirun_takes_the_pbs_node_file(pool):
    need("mpirun")
    run = "mpirun -np $(wc -l < $PBS_NODEFILE) -machinefile $PBS_NODEFILE printenv _CONDOR_PROCNO | sort"
    pool.write("job.pbs", f"#PBS -l nodes=2:ppn=2 -V -o out\n{run}")
    qsub(pool, "job.pbs", env=ROOT_MAY_RUN_MPI).wait()
    assert pool.read("out").split() == ["0", "0", "1", "1"]
