"""What scripts and command lines mean, without a pool."""

import datetime
import os
import shlex
import subprocess
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pool_daemons import config as configuration
from pool_daemons.batch import launcher, script, values
from pool_daemons.batch.jobs import BatchJobs
from pool_daemons.batch.request import Request
from pool_daemons.errors import PoolError

seeded = settings(derandomize=True, deadline=None, max_examples=60)


@pytest.fixture
def translate(tmp_path, monkeypatch):
    """The ads of cluster 70, and the warnings."""
    (tmp_path / "condor_config").write_text("NETWORK_HOSTNAME = head.test\nNETWORK_INTERFACE = 127.0.0.1\n")
    (tmp_path / "logs").mkdir()
    monkeypatch.setenv("CONDOR_CONFIG", str(tmp_path / "condor_config"))
    monkeypatch.chdir(tmp_path)

    def translate(directives, options="", save=lambda text: text.encode()):
        script.read_script.cache_clear()
        (tmp_path / "job.sh").write_bytes(save(f"#!/bin/sh\n{directives}\ntrue\n"))
        read = script.read_command_line([*shlex.split(options), "job.sh"])
        jobs = BatchJobs(read, configuration.load("SUBMIT"), str(tmp_path), {"HOME": str(tmp_path)})
        cluster = jobs.cluster(70, lambda name: [3, 5])
        return [cluster.ad(proc) for proc in range(len(cluster.jobs))], jobs.warnings

    return translate


@pytest.mark.parametrize(
    ("directives", "nodes", "cpus", "memory", "gpus"),
    [
        ("", 1, 1, 1024, None),
        ("#PBS -l nodes=2:ppn=4:gpus=1,mem=6gb", 2, 4, 3072, 1),
        ("#PBS -lnodes=1:ppn=4, pmem=500MB  # each", 1, 4, 2000, None),
        ("#PBS -l nodes=a:ppn=2+b:ppn=2\n#PBS -l vmem=2gb", 2, 2, 1024, None),
        ("#PBS -l select=3:ncpus=8:mpiprocs=2:mem=4gb:ngpus=2", 3, 8, 4096, 2),
        ("#PBS -l select=ncpus=2", 1, 2, 2048, None),
        ("#PBS -l procs=6 -l mem=1048576kb", 1, 6, 1024, None),
        ("#SBATCH -n 4 -c2 --mem-per-cpu 1G", 1, 8, 8192, None),
        ("#SBATCH -N 2-4\n#SBATCH --ntasks=5\n#SBATCH --mem=1500", 2, 3, 1500, None),
        ("#SBATCH --ntasks=8 --ntasks-per-node=4 --gpus=4 --mem-per-gpu=1g", 2, 4, 2048, 2),
        ("#SBATCH --gres=gpu --cpus-per-gpu=3\n##SBATCH --mem=9G\n# SBATCH -N 9", 1, 3, 3072, 1),
    ],
)
def test_resources(translate, directives, nodes, cpus, memory, gpus):
    [ad], warnings = translate(directives)
    asked = [ad.get(name) for name in ("MinHosts", "RequestCpus", "RequestMemory", "RequestGPUs", "JobUniverse")]
    assert (asked, warnings) == ([nodes, cpus, memory, gpus, 11 if nodes > 1 else 5], [])


@pytest.mark.parametrize(
    ("directive", "seconds"),
    [
        *((f"#SBATCH -t {text}", s) for text, s in (("90", 5400), ("1:30", 90), ("2-1", 176400), ("1-0:1", 86460))),
        *((f"#PBS -l walltime={text}", s) for text, s in (("90", 90), ("100:00:00", 360000), ("1:0:0:1", 86401))),
        ("#SBATCH --time=UNLIMITED", None),
    ],
)
def test_wall_time(translate, directive, seconds):
    assert translate(directive)[0][0].get("AllowedExecuteDuration") == seconds


@pytest.mark.parametrize(
    ("directives", "output", "error"),
    [
        ("#PBS -V", "job.sh.o70", "job.sh.e70"),
        ("#PBS -N a -t 3-4 -j oe", "a.o70-3", "a.o70-3"),
        ("#PBS -N a -J 3-4 -o logs -e head:$HOME/e^array_index^", "logs/a.o70.3", "e3"),
        ("#PBS -N a -o ${PBS_JOBNAME}.$PBS_JOBID -e ignored -j oe", "a.70.head", "a.70.head"),
        ("#SBATCH -J a", "slurm-70.out", "slurm-70.out"),
        ("#SBATCH -a 3,9", "slurm-70_3.out", "slurm-70_3.out"),
        ("#SBATCH -J 'a $(b)' -D logs -a 3 -o %x-%A_%3a%%.out -e %j.err", "logs/a $(b)-70_003%.out", "logs/70.0.err"),
    ],
)
def test_output_names(translate, tmp_path, directives, output, error):
    ad = translate(directives)[0][0]
    assert (ad["Out"], ad["Err"]) == (f"{tmp_path}/{output}", f"{tmp_path}/{error}")


@pytest.mark.parametrize(
    ("directive", "options", "expected"),
    [
        ("#PBS -W depend=afterok:1.head.test:2[].head,afterany:3[7]", "", "afterok:1,afterok:2,afterany:3_7"),
        ("#PBS -W depend=afterokarray:4[]", "", "afterok:4"),
        ("#SBATCH -d afterok:1_2?afternotok:3.0", "", "afterok:1_2?afternotok:3.0"),
        ("#SBATCH --dependency=singleton", "", "afterany:3,afterany:5"),
        ("#SBATCH -d afterok:1", "-W depend=after:2", "after:2"),
        ("#PBS -N a", "--depend 6 -N b", "afterany:6"),
    ],
)
def test_dependencies(translate, directive, options, expected):
    assert translate(directive, options)[0][0]["JobDependencies"] == expected


def test_the_command_line_wins_and_is_read_in_the_scripts_dialect(translate):
    assert translate("#PBS -N a", "-N 2")[0][0]["JobBatchName"] == "2"
    assert translate("#SBATCH -N 1 --mem=9G", "-N 2 --mem-per-cpu=10")[0][0]["RequestMemory"] == 10
    assert translate("#SBATCH -N 1", "-H -N 2")[0][0]["MinHosts"] == 2
    assert translate("#SBATCH -c 2", "-v")[0][0]["RequestCpus"] == 2
    assert translate("", "-n 3")[0][0]["RequestCpus"] == 3
    assert translate("#PBS -N a", "-hV")[0][0]["JobStatus"] == 5


@pytest.mark.parametrize("directive", ["#SBATCH --begin=now+2hours", "#PBS -a {:%m%d%H%M.%S}", "#SBATCH -b {:%FT%T}"])
def test_a_later_start(translate, directive):
    later = datetime.datetime.fromtimestamp(time.time() + 7200)
    assert translate(directive.format(later))[0][0]["DeferralTime"] == pytest.approx(later.timestamp(), abs=100)


@pytest.mark.parametrize(
    ("directives", "warning"),
    [
        ("#SBATCH --constraint=fast", "line 2: --constraint=fast is not honoured"),
        ("#SBATCH --gres=gpu:a100:2", "not only a100"),
        ("#PBS -l nodes=1:ppn=2:fast,cput=10", "nothing like fast, cput=10"),
        ("#PBS -q long", "-q long is not honoured"),
        ("#SBATCH -c 1\nset -e\n#SBATCH -c 2", "line 4: a directive after the first command"),
        ("#PBS -N a\n#SBATCH -J b", "start with #SBATCH are not read"),
        ("#sbatch -c 2", "start with #sbatch are not read"),
        ("#$ -cwd", "start with #$ are not read"),
    ],
)
def test_what_is_not_honoured_is_named(translate, directives, warning):
    [said] = translate(directives)[1]
    assert warning in said


@pytest.mark.parametrize(
    ("directives", "error"),
    [
        ("#SBATCH --memm=1G", "line 2: unknown option --memm. Did you mean --mem"),
        ("#SBATCH --time=1h", "'1h' is not a length of time"),
        ("#SBATCH --job-name=my job", "'job' is not an option"),
        ("#SBATCH -o missing/out", "does not exist"),
        ("#SBATCH --array=1-999999999", "MAX_JOBS_PER_SUBMISSION"),
        ("#SBATCH -d afterok:", "'' is not a job's id"),
        ("#SBATCH -d afterok:71", "there is no job 71"),
        ("#SBATCH --condor='arguments = x'", "may not set"),
        ("#PBS -l mem=4000", "counts bytes"),
        ("#PBS -l select=1:ncpus=1+2:ncpus=8", "its nodes differ"),
        ("#PBS -W depend=beforeok:1", "no dependency of the kind 'beforeok'"),
        ("#PBS -I", "-I: it is not implemented"),
        ("#PBS -N 'a", "never closed"),
    ],
)
def test_mistakes_are_refused_with_their_cause(translate, directives, error):
    with pytest.raises(PoolError) as raised:
        translate(directives)
    assert error in str(raised.value)


def test_a_script_saved_on_windows_gives_the_same_job(translate):
    directives = "#SBATCH -c 2\n\n#SBATCH -J name"
    saved = translate(directives, save=lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert saved[0][0].to_wire() == translate(directives)[0][0].to_wire()
    with pytest.raises(PoolError, match="not saved as UTF-8"):
        translate(directives, save=lambda text: text.encode("utf-16"))


@seeded
@given(st.lists(st.tuples(st.integers(0, 50), st.integers(0, 50), st.integers(1, 7)), min_size=1, max_size=4))
def test_an_array_has_the_indices_of_its_ranges(parts):
    values.set_array(request := Request(), ",".join(f"{a}-{a + n}:{step}" for a, n, step in parts) + "%3")
    expected = [a + k for a, n, step in parts for k in range(n + 1) if k % step == 0]
    assert ([index for part in request.array for index in part], request.throttle) == (expected, 3)


@seeded
@given(st.lists(st.sampled_from([*"'\"\\$(`%\n\r0c é\udcff", "$$(", "\\0044"])).map("".join), st.integers(0, 40_000))
def test_any_text_survives_packing(text, padding):
    text = "x" * padding + text
    variables = launcher.packed(f"printf %s {shlex.quote(text)}")
    assert not any("\n" in value or "$$(" in value for value in variables.values())
    done = subprocess.run(["/bin/sh", "-c", launcher.shell_command(variables)], env=variables, capture_output=True)
    assert os.fsdecode(done.stdout) == text
