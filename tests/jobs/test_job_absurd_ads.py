"""Whatever a user puts in an attribute, the daemons live on and the job is run, held or left waiting."""

import pytest
from pools import ABORTED, TERMINATED, until

from pool_daemons.jobs.attributes import AT_SUBMIT, ATTRIBUTES, RECORD, with_access
from pool_daemons.submit.commands import COMMANDS

SET_BY_COMMANDS = {command.attribute for command in COMMANDS.values() if command.attribute and command.summary}
NAMES = sorted(
    name
    for name in SET_BY_COMMANDS | {name for name, (kind, _) in ATTRIBUTES.items() if kind == RECORD} | {"Args", "Env"}
    if name.lower() not in with_access(AT_SUBMIT) and name != "UserLog"
)
QUICK = ['"\udcff\'x"', "9223372036854775807"]
SLOW = ['"http://\udcff/\udcfe"', "-4000000000000000000", 'real("NaN")', "1e308", "0.5", '{1, "a"}', "[a = 1]", "error"]
SLOW += ["true", '""', '"$$(X)"', '"file:///%00"', f'"{"x/" * 2100}"', "absTime(5)", '"\u00b2"']
VALUES = [*QUICK, *(pytest.param(value, marks=pytest.mark.slow) for value in SLOW)]


@pytest.mark.parametrize("value", VALUES, ids=lambda value: ascii(value[:20]))
def test_any_value_in_any_attribute(pool, value):
    plain = "executable = /bin/ls\noutput = out\nnotification = always\n"
    ad = pool.out("condor_history", "-long", pool.submit(plain).wait())
    usual = dict(line.split(" = ", 1) for line in ad.splitlines() if line)
    daemons = pool.processes("condor_s")
    rows = (f"+{name} = {value}\nqueue\n+{name} = {usual.get(name, 'undefined')}\n" for name in NAMES)
    jobs = pool.submit(plain + "".join(rows))
    pool.submit("executable = /bin/true\npriority = -5").wait()
    until(lambda: ["2"] not in jobs.queued("JobStatus"))
    for listing in (["condor_q"], ["condor_q", "-nobatch"], ["condor_q", "-hold"], ["condor_history", jobs]):
        pool.run(*listing)
    pool.clear_queue()
    until(lambda: len(jobs.events(TERMINATED) + jobs.events(ABORTED)) == len(NAMES))
    assert len(pool.rows("condor_history", jobs, "-af", "ProcId")) == len(NAMES)
    assert set(daemons) <= set(pool.processes("condor_s"))


@pytest.mark.parametrize("value", ["9223372036854775807", '"text"', "{}"])
def test_every_record_of_a_running_job_can_be_edited(pool, value):
    job = pool.submit_script("await go", "on_exit_remove = NumShadowStarts > 1")
    until(lambda: job.queued("NumJobStarts") == [["1"]])
    records = [name for name, (kind, _) in ATTRIBUTES.items() if kind == RECORD]
    obeyed = ("RequestMemory", "DeferralTime", "JobDependencies")  # such a value there rightly stops the next run
    pool.run("condor_qedit", job, *(f"{name}={value}" for name in records if name not in obeyed))
    pool.run("condor_qedit", job, "RequestDisk", "10")
    pool.write("go")
    assert job.wait().history()["NumShadowStarts"] == 2


@pytest.mark.parametrize("command", ["arguments", "output", "transfer_output_files", "environment = A"])
def test_a_nul_character_is_refused(pool, command):
    said = pool.run("condor_submit", "-", stdin=f"executable = /bin/true\n{command} = a\0b\nqueue", check=False)
    assert said.returncode == 1 and "NUL" in said.stderr
