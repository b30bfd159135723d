"""HTCondor's own commands on a system pool, whose submit host is not its manager, and from outside it."""

import os
import signal

import pytest
from gateway.gateway_site import GATE, GATE_INSIDE, running_site
from pools import need, until
from upstream_clients import PYTHONS, TOOL_DIRECTORIES

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(os.geteuid() != 0, reason="only root can make namespaces with several accounts"),
]

SCHEDD = ("-name", "gate.pool.test")
SECRETIVE = "executable = /bin/echo\narguments = hush\nenvironment = KEY=hush\nhold = true\nqueue\n"
NO_CONFIGURATION = ("env", f"-S _CONDOR_COLLECTOR_HOST={GATE} CONDOR_CONFIG=ONLY_ENV")


@pytest.fixture(scope="module")
def running():
    status = need(f"{TOOL_DIRECTORIES[0]}/condor_status")
    with running_site() as site:
        site.laptop.run("root", "ip", "route", "add", GATE_INSIDE, "via", GATE)
        until(lambda: site.head.run("root", status, "-schedd", "-af", "Name"))
        site.gate.run("ada", status, "-pool", GATE_INSIDE)  # which starts the door there
        yield site


@pytest.fixture
def site(running):
    settings = (running.gate.files / "condor_config").read_text()
    yield running
    running.gate.write("condor_config", settings)
    reconfigure(running, "")
    for user in ("ada", "guest"):
        running.gate.attempt(user, "condor_rm", "-all")
    running.laptop.run("one", "rm", "-rf", ".condor")


@pytest.fixture
def tool(tool_directory):
    return lambda name: need(f"{tool_directory}/condor_{name}")


def reconfigure(site, settings):
    """Returns once the door has the new settings."""
    gate = site.gate
    gate.write("condor_config", f"{(gate.files / 'condor_config').read_text()}\n{settings}\n")
    before = gate.log("CedarLog").count("Reloaded")
    gate.master.send_signal(signal.SIGHUP)
    until(lambda: gate.log("CedarLog").count("Reloaded") > before)


def test_users_of_a_submit_host_own_their_jobs(site, tool):
    gate = site.gate
    gate.write("home/ada/job.sub", "executable = /bin/hostname\noutput = out\nlog = log\nhold = true\nqueue\n", "ada")
    job = gate.run("ada", tool("submit"), "-terse", "job.sub").split()[0]
    assert "head.pool.test" in gate.run("ada", tool("status"), "-af", "Machine")
    assert gate.run("guest", tool("q"), "-allusers", "-af", "Owner") == "ada\n" and not gate.run(
        "guest", tool("q"), "-af", "Owner"
    )
    assert "ermission denied" in gate.refusal("guest", tool("rm"), job)
    assert gate.attempt("guest", tool("qedit"), job, "Cmd", '"/bin/id"').returncode
    gate.write("any.sub", SECRETIVE)
    assert "system account" in gate.refusal("condor", tool("submit"), "/srv/any.sub")
    gate.run("ada", tool("release"), job)
    assert gate.output_of("ada", job)


@pytest.mark.parametrize("python", PYTHONS, ids=lambda python: f"python{PYTHONS.index(python)}")
def test_the_bindings_on_a_submit_host(site, python):
    program = (
        "import htcondor2 as h; s = h.Schedd(); s.submit(h.Submit({'executable': '/bin/true', 'hold': 'true'}));"
        "print(s.query()[0]['User'], h.Collector().query(h.AdType.Startd)[0]['Machine'])"
    )
    assert site.gate.run("ada", need(python), "-c", program) == "ada@pool.test head.pool.test\n"


def test_another_member_only_reads_and_sees_no_secrets(site, tool):
    site.gate.write("home/ada/job.sub", SECRETIVE, "ada")
    site.gate.run("ada", tool("submit"), "job.sub")
    listing = site.head.run("reserved1", tool("q"), *SCHEDD, "-allusers", "-long")
    assert 'Owner = "ada"' in listing and "hush" not in listing
    assert "DENIED" in site.head.refusal("reserved1", tool("rm"), *SCHEDD, "-all")
    neighbour = site.gate.run("guest", tool("q"), "-allusers", "-af", "Args", "Environment")
    assert neighbour == "hush undefined\n"  # as our own condor_q shows it


def test_an_outsider_reads_only_from_a_listed_address(site, tool):
    def status():
        return site.laptop.attempt("one", *NO_CONFIGURATION, tool("status"), "-af", "Machine")

    assert status().returncode and "Add it to POOL_CEDAR_READERS" in site.gate.log("CedarLog")
    reconfigure(site, "ALLOW_READ = *")
    assert status().returncode
    reconfigure(site, "POOL_CEDAR_READERS = 198.51.100.0/24")
    assert "head.pool.test" in status().stdout


def test_a_token_works_from_outside_once_a_knob_allows_it(site, tool):
    laptop = site.laptop

    def attempt(name, *argv):
        laptop.run("one", "chmod", "600", ".condor/tokens.d/pool")  # or they would not read it
        tokens = "_CONDOR_SEC_TOKEN_DIRECTORY=/srv/home/one/.condor/tokens.d"
        return laptop.attempt("one", *NO_CONFIGURATION, tokens, tool(name), *argv)

    def submit():
        return attempt("submit", "-remote", "gate.pool.test", "-terse", "job.sub")

    laptop.put("one", "job.sh", "#!/bin/sh\ncat data > made; echo said\n")
    laptop.put("one", "data", tool("q"))
    laptop.put("one", "job.sub", "executable = job.sh\noutput = out\ntransfer_input_files = data\nqueue\n")
    token = site.issue("one", "ada@example.org")
    assert submit().returncode and not site.gate.run("ada", "condor_q", "-af", "Owner")

    reconfigure(site, "POOL_CEDAR_REMOTE_TOKENS = true")
    job = submit().stdout.split()[0]
    until(lambda: attempt("q", *SCHEDD, job, "-af", "Owner", "JobStatus").stdout == "ada 4\n")
    assert attempt("transfer_data", *SCHEDD, job).returncode == 0
    assert [(laptop.home("one") / name).read_text() for name in ("out", "made")] == ["said\n", tool("q")]

    laptop.put("one", ".condor/tokens.d/pool", token[:-6] + "AAAAAA\n")
    assert submit().returncode
    site.issue("one", "ada@example.org", "-authz", "READ")
    assert submit().returncode and attempt("q", *SCHEDD).returncode == 0
    site.issue("one", "unknown@example.org")
    assert submit().returncode and "unknown@example.org is mapped to no account" in site.gate.log("CedarLog")
    assert site.gate.run("ada", "condor_q", "-af", "Owner") == "ada\n"


def test_their_tools_set_nothing_that_is_protected(site, tool):
    gate, forged = site.gate, '+User = "guest@pool.test"\n+RemoteHost = "forged"\n+MATCH_EXP_Cmd = "forged"\n'
    gate.write("home/ada/job.sub", forged + SECRETIVE, "ada")
    job = gate.run("ada", tool("submit"), "-terse", "job.sub").split()[0]
    for name in ("Owner", "AccountingGroup", "RemoteHost", "MATCH_EXP_Cmd"):
        assert gate.attempt("ada", tool("qedit"), job, name, '"forged"').returncode
    listing = gate.run("guest", tool("q"), "-allusers", "-long")
    assert 'User = "ada@pool.test"' in listing and "forged" not in listing
