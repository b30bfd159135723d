import pytest
from clients.cedar_client import QUERY_JOBS, Client, honestly
from pools import EXECUTING, SUBMITTED, TERMINATED, until

from pool_daemons.config import knobs

DAEMONS = ("collector", "negotiator", "schedd", "startd")


def pids(pool):
    return [pool.processes(f"condor_{name}")[0].pid for name in DAEMONS]


def log(pool, name):
    return (pool.root / "log" / name).read_text()


@pytest.mark.parametrize(
    ("edit", "daemon", "log_name"),
    [
        ("SYSTEM_PERIODIC_HOLD = (((", "schedd", "SchedLog"),
        pytest.param("START = 1 +", "startd", "StartLog", marks=pytest.mark.slow),
        pytest.param("PRIORITY_HALFLIFE = soon", "negotiator", "NegotiatorLog", marks=pytest.mark.slow),
    ],
)
def test_reconfig_reports_a_bad_value_and_a_restart_keeps_the_last_good_one(start_pool, edit, daemon, log_name):
    pool = start_pool()
    pool.configure("MARKER = good")
    pool.run("condor_reconfig")
    good = pool.config.read_text()
    pool.configure(f"MARKER = bad\n{edit}")
    for command in ("condor_reconfig", "condor_restart"):
        said = pool.run(command, check=False)
        assert said.returncode == 1 and f"condor_{daemon} keeps its previous configuration" in said.stderr
        assert f"condor_config, line {good.count(chr(10)) + 2}" in said.stderr
    pool.kill(f"condor_{daemon}")
    pool.submit_script("true").wait()
    assert "starting with the previous configuration" in log(pool, log_name)
    assert pool.out("condor_config_val", f"-{daemon}", "MARKER") == "good\n"
    pool.config.write_text(f"{good}MARKER = mended\n")
    pool.run("condor_reconfig")
    assert pool.out("condor_config_val", f"-{daemon}", "MARKER") == "mended\n"


@pytest.mark.slow
def test_daemons_restart_and_jobs_end_while_the_file_cannot_be_parsed(start_pool):
    pool = start_pool()
    job = pool.submit_script("await go")
    job.event(EXECUTING)
    pool.configure("this is no setting")
    assert "is not a setting" in pool.run("condor_reconfig", check=False).stderr
    for name in ("collector", "negotiator", "schedd"):
        pool.kill(f"condor_{name}")
    pool.write("go")
    assert job.wait().story() == [SUBMITTED, EXECUTING, TERMINATED]
    pool.submit_script("true").wait()
    pool.config.write_text(pool.config.read_text().replace("this is no setting", ""))


def test_a_daemon_that_first_starts_after_a_bad_edit_takes_the_masters_configuration(start_pool):
    pool = start_pool()
    pool.configure("this is no setting")
    with Client(pool.port) as client:  # the first of HTCondor's clients starts the door
        client.begin(QUERY_JOBS, honestly)
        assert client.jobs(Requirements=True)[1].integer("ErrorCode") == 0
    assert "starting with the previous configuration" in log(pool, "CedarLog")


@pytest.mark.slow
def test_commands_say_why_a_daemon_never_started_and_a_reconfig_starts_it(start_pool):
    pool = start_pool("SYSTEM_PERIODIC_HOLD = (((")
    said = pool.run("condor_q", check=False)
    assert (
        said.returncode == 1 and "condor_schedd cannot start" in said.stderr and "SYSTEM_PERIODIC_HOLD" in said.stderr
    )
    pool.configure("SYSTEM_PERIODIC_HOLD =")
    pool.run("condor_reconfig")
    pool.submit_script("true").wait()


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_nonsense_in_any_knob_ends_no_daemon_no_job_and_no_command(start_pool):
    pool = start_pool()
    job = pool.submit_script("await go")
    job.event(EXECUTING)
    good, before = pool.config.read_text(), pids(pool)
    pool.write("held.sub", "executable = /bin/true\nhold = true\nqueue")
    typed = [knob for knob in knobs.every() if knob.kind in ("integer", "number", "size", "boolean", "expression")]
    assert len(typed) > 50
    for name in (knob.name for knob in typed if "<" not in knob.name):
        pool.config.write_text(f"{good}{name} = (nonsense\n")
        said = pool.run("condor_reconfig", check=False)
        assert said.returncode == 0 or "(nonsense" in said.stderr
        assert pids(pool) == before, name
        pool.run("condor_submit", "held.sub")
        pool.run("condor_q")
    pool.config.write_text(good)
    pool.run("condor_reconfig")
    pool.write("go")
    until(lambda: job.story() == [SUBMITTED, EXECUTING, TERMINATED])
