"""Standard jobs that move between two workers. No files are shared, and c-wn2 uses a reserved account."""

import resource
import subprocess
import sys
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).resolve().parents[3]
sys.path.insert(0, str(CHECKOUT / "tests"))
sys.path.insert(0, str(CHECKOUT / "tests/checkpoint"))
from relinking import built, contents, furnish, uninterrupted  # noqa: E402

STEPS = 4000
JOB = """\
executable = ../{program}
arguments = {steps}
input = in
output = out
error = err
log = ../{program}.log
requirements = LastRemoteHost is undefined || splitSlotName(LastRemoteHost)[1] != Machine
rank = (CkptServer =?= LastCkptServer) * 100 + CkptBW
job_lease_duration = 20
queue
"""
POLICY = {
    "POLLING_INTERVAL": 1,
    "START": "KeyboardIdle > 5",
    "PREEMPT": "KeyboardIdle < 3",
    "PERIODIC_CHECKPOINT": "$(LastCkpt) > 2",
}


def copy(pool, *paths):
    subprocess.run(["scp", "-qr", "-F", pool.directory / "ssh_config", *paths], check=True)


def give(pool, *paths):
    copy(pool, *paths, "c-head:/home/user1")
    pool.shell("c-head", "chown -R user1: /home/user1")


def stored_sets(pool):
    return pool.shell("c-head", "find $(condor_config_val CKPT_SERVER_DIR) $(condor_config_val SPOOL)/users -type f")


def test_a_pool_with_a_checkpoint_server(pool):
    pool.regroup(manager=["c-head"], submit=["c-head"], checkpoint=["c-head"], execute=["c-wn1", "c-wn2"])
    pool.host_variables = {
        "c-head": {"pool_packages": ["gcc", "libc6-dev"]},
        "c-wn1": {"pool_config": POLICY},
        "c-wn2": {"pool_config": POLICY | {"USE_CKPT_SERVER": "false", "UID_DOMAIN": "elsewhere.test"}},
    }
    pool.play("site")
    assert pool.as_user("condor_status -storage -af Name") == "c-head.lab.test"
    measured = "condor_status -constraint 'CkptBW > 0' -af Machine CkptServer"
    pool.wait_for(lambda: pool.as_user(measured) == "c-wn1.lab.test c-head.lab.test")


def test_the_example_is_relinked_and_run_there(pool):
    give(pool, CHECKOUT / "examples/standard")
    pool.as_user("cd standard && condor_compile cc -O -o primes primes.c && condor_submit job.sub")
    pool.as_user("condor_wait -wait 300 standard/job.log")
    assert pool.as_user("tail -n 1 standard/result.txt") == "664579 primes below 10000000"


class Travels:
    def __init__(self, pool, program):
        self.pool, self.program = pool, program
        self.job = pool.as_user(f"cd {program}.d && condor_submit -terse ../{program}.sub").split()[0]
        self.accounts, self.hosts = set(), []

    def ask(self, *attributes):
        return self.pool.as_user(f"condor_q {self.job} -af {' '.join(attributes)}").split()

    def arrive(self):
        """Wait for its next run, and for that to take a periodic checkpoint. Returns the host."""
        self.pool.wait_for(lambda: self.ask("NumJobStarts", "JobStatus") == [str(len(self.hosts) + 1), "2"], 300)
        slot, saved = self.ask("RemoteHost", "NumCkpts")
        self.hosts.append(host := slot.partition("@")[2].partition(".")[0])
        self.pool.wait_for(lambda: int(self.ask("NumCkpts")[0]) > int(saved))
        self.accounts.add(self.pool.shell(host, "stat -c %U $(condor_config_val EXECUTE)/*/dir_*/"))
        return host

    def owner_returns(self, host):
        typing = ["ssh", "-tt", "-F", self.pool.directory / "ssh_config", host, "read word; sleep 3"]
        subprocess.run(typing, input=b"hello\n", stdout=subprocess.DEVNULL, check=True)


@pytest.mark.parametrize("source", ["files.c", "streams.cpp", "units.f90"])
def test_a_job_survives_its_travels(pool, source):
    program = built(source)
    built(source, False)
    before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
    expected = uninterrupted(source, STEPS)
    whole_cpu = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before
    (submit_file := pool.scratch / f"{program.name}.sub").write_text(JOB.format(program=program.name, steps=STEPS))
    give(pool, program, submit_file, furnish(pool.scratch / f"{program.name}.d", STEPS))

    travels = Travels(pool, program.name)
    travels.owner_returns(travels.arrive())
    dead = travels.arrive()
    assert "PREEMPT" in " ".join(travels.ask("VacateReason"))
    pool.lab("kill", dead)
    if source != "files.c":  # that one waits for its lease to run out
        pool.lab("up", dead)
    travels.arrive()
    pool.lab("up", dead)
    for _ in range(3):
        pool.as_user(f"condor_vacate_job {travels.job}")
        travels.arrive()
    pool.as_user(f"condor_wait -wait 600 {program.name}.log")

    copy(pool, f"c-head:/home/user1/{program.name}.d", pool.scratch / source)
    assert contents(pool.scratch / source) == expected
    assert travels.hosts in (["c-wn1", "c-wn2"] * 3, ["c-wn2", "c-wn1"] * 3)
    assert travels.accounts > {"user1"}
    figures = pool.as_user(f"condor_history {travels.job} -af NumRestarts RemoteUserCpu CumulativeRemoteUserCpu")
    restarts, last_cpu, all_cpu = map(float, figures.split())
    print(
        f"{source}: {whole_cpu:.1f} s of CPU uninterrupted, {all_cpu:.1f} s in six runs, {last_cpu:.1f} s in the last"
    )
    # Starting over would waste all that the earlier runs used. The line is drawn half way, as CPU times are noisy.
    assert restarts == 5 and all_cpu - whole_cpu < (all_cpu - last_cpu) / 2
    pool.wait_for(lambda: not stored_sets(pool))
