"""The grid universe and routes, against real Slurm and a real sshd."""

import os
import shutil

import pytest
from pools import ABORTED, EVICTED, EXECUTING, HELD, RELEASED, SUBMITTED, TERMINATED, Cluster, until
from slurm_site import LOCAL, REMOTE, SlurmSite

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(os.geteuid() != 0, reason="only root can make namespaces with several accounts"),
]
ci = pytest.mark.ci
BACK_UP, DOWN, FORWARDED = 25, 26, 27
ROUTES = f"""
START = TARGET.RunsHere =?= true
POOL_ROUTES = far, near, wrong, shut, gone
POOL_ROUTE_far_RESOURCE = {REMOTE}
POOL_ROUTE_far_RUNTIME = 7200
POOL_ROUTE_far_MAX_JOBS = 2
POOL_ROUTE_near_RESOURCE = {LOCAL}
POOL_ROUTE_wrong_RESOURCE = {LOCAL}
POOL_ROUTE_wrong_QUEUE = nowhere
POOL_ROUTE_shut_RESOURCE = {LOCAL}
POOL_ROUTE_shut_QUEUE = closed
POOL_ROUTE_shut_RECALL = 4
POOL_ROUTE_gone_RESOURCE = {REMOTE}:1
""" + "".join(
    f'POOL_ROUTE_{name}_REQUIREMENTS = Way == "{name}"\nPOOL_ROUTE_{name}_AFTER = 1\n'
    for name in ("far", "near", "wrong", "shut", "gone")
)


@pytest.fixture(scope="module")
def shared_site():
    with SlurmSite(ROUTES) as site:
        yield site


@pytest.fixture
def site(shared_site):
    shared_site.new_directory()
    yield shared_site
    for stand_in in (shared_site.root / "bin").iterdir():
        stand_in.unlink()
    shared_site.clear_queue()


def grid_job(site, resource, body, text=""):
    return site.submit_script(body, f"universe = grid\ngrid_resource = {resource}\n{text}")


def wrap_command(site, name, body):
    """In the body, `real` runs Slurm's own."""
    path = site.root / "bin" / name
    path.write_text(f'#!/bin/sh\nWORK={site.work}\nreal() {{ {shutil.which(name)} "$@"; }}\n{body}\n')
    path.chmod(0o755)


@ci
def test_a_job_runs_in_place_as_its_owner_with_what_it_asked_for(site):
    wishes = "request_cpus = 3\nrequest_memory = 200\nbatch_runtime = 61\nbatch_queue = main\nbatch_project = optics"
    extra = "batch_extra_submit_args = --comment='a; $(DOLLAR)(touch b)'"
    job = grid_job(site, LOCAL, "id -un; pwd; echo oops >&2; exit 137", f"{wishes}\n{extra}").wait(137)
    assert (site.read("out"), site.read("err")) == (f"ada\n{site.work}\n", "oops\n")
    assert job.story() == [SUBMITTED, FORWARDED, EXECUTING, TERMINATED]
    number, asked = site.slurm_jobs(job, "%A %C|%m|%l|%P|%a|%k")[0].split(" ", 1)
    assert asked == "3|200M|2:00|main|optics|a; $(touch b)"
    record = job.history()
    assert (record["GridJobId"].split()[-1], record["GridJobStatus"], record["ExitCode"]) == (number, "COMPLETED", 137)
    assert {process.uids().real for process in site.processes("condor_gridmanager")} == {2001}
    until(lambda: not site.run_directories())


@ci
def test_files_and_odd_text_travel_over_ssh(site):
    site.write("data/deep/in put", "far")
    site.write("same", "same")
    site.write("changed", "old", 0o666)
    site.write("stdin", "typed")
    (site.work / "large").write_bytes(large := os.urandom(9_000_000))
    settings = """
        arguments = "'; touch hacked' '`id`' '#SBATCH -p closed' '' 'it''s'"
        environment = "A='$HOME x' b.c=1"
        input = stdin
        transfer_input_files = data, same, changed, large
        transfer_output_remaps = "copy = kept/copy"
    """
    body = """id -un; printf '[%s]' "$@" "$A"; cat - "data/deep/in put"; echo new > changed; cp large copy
              echo odd > "$(printf 'a\\377\\nb')" """
    grid_job(site, REMOTE, body, settings).wait()
    assert site.read("out") == "bob\n[; touch hacked][`id`][#SBATCH -p closed][][it's][$HOME x]typedfar"
    assert (site.read("changed"), site.read("a\udcff\nb")) == ("new\n", "odd\n")
    assert (site.work / "kept/copy").read_bytes() == large
    assert [(site.work / name).stat().st_uid for name in ("same", "changed")] == [0, 2001]
    until(lambda: not site.run_directories())


def test_listed_outputs_come_back_and_a_missing_one_holds_the_job(site):
    resource = f"{REMOTE}:22 --rgahp-key ~/.ssh/id_ed25519"
    job = grid_job(site, resource, "mkdir -p d/e; echo 1 > d/e/f; touch other", "transfer_output_files = d, absent")
    assert "the job made no absent" in job.event(HELD)
    assert site.read("d/e/f") == "1\n" and not (site.work / "other").exists()


def test_a_signal_is_reported_and_policy_runs_the_job_again(site):
    job = grid_job(site, LOCAL, "echo ran >> runs; kill -SEGV $$", "max_retries = 1")
    assert "Abnormal termination (signal 11)" in job.event(TERMINATED)
    assert job.story() == [SUBMITTED, FORWARDED, EXECUTING, EVICTED, FORWARDED, EXECUTING, TERMINATED]
    assert site.read("runs") == "ran\nran\n"


def test_a_spooled_job_and_a_dag_go_to_slurm(site):
    site.write("n.sub", f"universe = grid\ngrid_resource = {LOCAL}\nshell = echo $(JOB) >> order\nqueue\n")
    site.write("flow.dag", "JOB a n.sub\nJOB b n.sub\nPARENT a CHILD b\n")
    site.run("condor_submit_dag", "flow.dag")
    job = site.submit_script("echo hi > made", f"universe = grid\ngrid_resource = {REMOTE}", "-spool").wait()
    site.run("condor_transfer_data", job)
    site.run("condor_wait", "flow.dag.dagman.log")
    assert (site.read("made"), site.read("order")) == ("hi\n", "a\nb\n")


@ci
def test_hold_release_and_removal_reach_slurm(site):
    job = grid_job(site, REMOTE, "await never")
    job.event(EXECUTING)
    site.run("condor_hold", job)
    site.run("condor_release", job)
    job.event(EXECUTING, 2)
    assert sorted(site.slurm_jobs(job)) == ["CANCELLED", "RUNNING"]
    site.run("condor_rm", job)
    job.event(ABORTED)
    assert site.slurm_jobs(job) == ["CANCELLED", "CANCELLED"]
    once = [FORWARDED, EXECUTING, EVICTED]
    assert job.story() == [SUBMITTED, *once, HELD, RELEASED, *once, ABORTED]


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ("batch_queue = nowhere", "Slurm refused it: invalid partition"),
        ("batch_extra_submit_args = --array=1-3", "--array=1-3 in batch_extra_submit_args"),
        ("transfer_executable = false\nshould_transfer_files = YES\nexecutable = /no/such", "executable is missing"),
    ],
)
def test_a_job_that_cannot_run_is_held_with_the_cause(site, settings, reason):
    assert reason in grid_job(site, LOCAL, "", settings).event(HELD)


@pytest.mark.parametrize("command", [["scancel"], ["scontrol", "update", "TimeLimit=0:01", "JobId"]])
def test_a_job_that_slurm_ends_is_held_and_not_done(site, command):
    job = grid_job(site, REMOTE, "echo so far; touch $WORK/began; await never")
    until((site.work / "began").exists)
    number = site.slurm_jobs(job, "%A")[0]
    if command == ["scancel"]:
        site.as_root("scancel", number)
    else:
        site.as_root(*command[:-1], f"JobId={number}")
    until(lambda: job.events(HELD), seconds=110)  # Slurm's limits are whole minutes, checked twice a minute
    assert ("cancelled in Slurm" if command == ["scancel"] else "time limit") in job.event(HELD)
    assert site.read("out") == "so far\n" and not job.events(TERMINATED)


@ci
@pytest.mark.parametrize("service", ["slurmctld", "sshd"])
def test_a_cluster_that_does_not_answer_ends_no_job(site, service):
    job = grid_job(site, REMOTE, "await go; echo done")
    job.event(EXECUTING)
    site.stop_service(service)
    try:
        if service == "sshd":  # its sessions outlive it
            site.kill("condor_gridmanager")
        job.event(DOWN)
        assert job.ad()["JobStatus"] == 2 and job.ad()["GridResourceTrouble"]
        site.write("go")
    finally:
        site.start_service(service)
    job.wait()
    assert job.story() == [SUBMITTED, FORWARDED, EXECUTING, DOWN, BACK_UP, TERMINATED]
    assert site.read("out") == "done\n" and len(site.slurm_jobs(job)) == 1


def test_an_unknown_host_key_is_named_and_the_job_can_be_removed(site):
    job = grid_job(site, "batch slurm bob@localhost", "")
    assert "host key" in job.event(DOWN) and "is unknown" in site.out("condor_q", "-analyze", job)
    site.kill("condor_schedd")
    site.run("condor_rm", job)
    job.event(ABORTED)


@pytest.mark.parametrize(
    ("victim", "resource", "sbatch"),
    [
        pytest.param("condor_gridmanager", LOCAL, 'real "$@" >/dev/null; touch $WORK/now; sleep 5', marks=ci),
        pytest.param("condor_schedd", REMOTE, 'touch $WORK/now; sleep 2; real "$@" >/dev/null', marks=ci),
        ("condor_schedd", LOCAL, '[ -e $WORK/now ] || { touch $WORK/now; sleep 5; exit; }; real "$@"'),
        (None, LOCAL, 'real "$@" >/dev/null; touch $WORK/now; echo Socket timed out >&2; exit 1'),
    ],
    ids=["after sbatch", "while sbatch outlives us", "before sbatch", "its answer is lost"],
)
def test_a_crash_around_sbatch_submits_once(site, victim, resource, sbatch):
    wrap_command(site, "sbatch", sbatch)
    job = grid_job(site, resource, "echo ran >> $WORK/runs")
    until((site.work / "now").exists)
    if victim:
        site.kill(victim)
    job.wait()
    assert (site.slurm_jobs(job), site.read("runs")) == (["COMPLETED"], "ran\n")
    assert job.story() == [SUBMITTED, FORWARDED, EXECUTING, TERMINATED]


def test_many_jobs_end_once_through_repeated_kills(site):
    job = grid_job(
        site, REMOTE, "echo $1 >> $WORK/runs; echo $1", "arguments = $(Process)\noutput = o$(Process)\nqueue 30"
    )
    for count, victim in enumerate(["condor_gridmanager", "condor_schedd"] * 2):
        until(lambda count=count: len(job.events(FORWARDED)) + len(job.events(TERMINATED)) > 12 * count, 60)
        site.kill(victim)
    job.wait()
    assert sorted(map(int, site.read("runs").split())) == list(range(30))
    assert site.slurm_jobs(job) == ["COMPLETED"] * 30
    assert all(site.read(f"o{proc}") == f"{proc}\n" and job.story(proc).count(TERMINATED) == 1 for proc in range(30))
    assert len(site.rows("condor_history", job, "-af", "ProcId")) == 30


def test_a_job_removed_by_force_is_cancelled_when_the_cluster_answers_again(site):
    job = grid_job(site, LOCAL, "await never")
    job.event(EXECUTING)
    wrap_command(site, "squeue", "exit 1")
    wrap_command(site, "scancel", "exit 1")
    job.event(DOWN)
    site.run("condor_rm", job)
    site.run("condor_rm", "-forcex", job)
    job.event(ABORTED)
    for name in ("squeue", "scancel"):
        (site.root / "bin" / name).unlink()
    grid_job(site, LOCAL, "").wait()
    until(lambda: site.slurm_jobs(job) == ["CANCELLED"])


@ci
def test_a_route_takes_the_jobs_that_wait_and_only_those(site):
    kept = [site.submit_script("", text) for text in ("", '+Way = "far"\n+WantJobRouter = false')]
    kept.append(site.submit_script("", '+Way = "far"\nconcurrency_limits = licence'))
    routed = site.submit_script("id -un; await go", '+Way = "far"\nqueue 3')
    routed.event(EXECUTING, 2)
    assert site.slurm_jobs(routed, "%l") == ["2:00:00"] * 2
    site.run("condor_qedit", routed, "RunsHere", "true")  # only the one that stayed can take a slot
    routed.event(EXECUTING, 3)
    site.write("go")
    routed.wait()
    assert [routed.history(proc).get("LastRouteName") for proc in range(3)] == ["far", "far", None]
    assert len(routed.events(EXECUTING)) == 3 and [job.story() for job in kept] == [[SUBMITTED]] * 3


@pytest.mark.parametrize(
    ("way", "failure"), [pytest.param("wrong", "invalid partition", marks=ci), ("gone", "no SSH connection")]
)
def test_a_job_that_the_cluster_does_not_take_runs_in_the_pool(site, way, failure):
    job = site.submit_script("id -un", f'+Way = "{way}"')
    assert failure in until(lambda: job.ad().get("RouteFailure"))
    site.run("condor_qedit", job, "RunsHere", "true")
    job.wait()
    assert HELD not in job.story() and site.slurm_jobs(job) == []


def test_a_pbs_script_overflows_to_slurm(site):
    site.write("job.pbs", "#PBS -l walltime=300,mem=50mb -o out\necho $PBS_O_WORKDIR $SLURM_MEM_PER_NODE")
    number = site.out("condor_qsub", '--condor=+Way = "near"', "--condor=log = job.log", "job.pbs")
    job = Cluster(site, int(number), 1).wait()
    assert (site.read("out"), site.slurm_jobs(job, "%l")) == (f"{site.work} 50\n", ["5:00"])


def test_a_job_that_waits_in_slurm_too_is_recalled(site):
    job = site.submit_script("", '+Way = "shut"')
    job.event(FORWARDED)
    site.run("condor_qedit", job, "RunsHere", "true")
    job.wait()
    assert job.story() == [SUBMITTED, FORWARDED, EXECUTING, TERMINATED] and site.slurm_jobs(job) == ["CANCELLED"]
