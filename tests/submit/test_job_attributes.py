from pathlib import Path

import pytest

from pool_daemons.classad import UNDEFINED, Ad, parse
from pool_daemons.jobs.arguments import split_arguments
from pool_daemons.submit import reference

SLOT = {
    "Arch": "X86_64",
    "OpSys": "LINUX",
    "Memory": 4000,
    "Disk": 10**8,
    "Cpus": 4,
    "HasFileTransfer": True,
    "FileSystemDomain": "pool.test",
}
GPUS = {"GPUs": 2, "AvailableGPUs": parse("{[Capability = 8.0; GlobalMemoryMb = 8000], [Capability = 6.1]}")}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", {"JobUniverse": 5, "JobStatus": 1, "Out": "/dev/null", "RequestCpus": 1, "Arguments": ""}),
        ('arguments = a   \\"b\\" it\'s', {"Args": 'a "b" it\'s'}),
        ("arguments = $$(Name) $$([1+$(Process)])", {"Args": "$$(Name) $$([1+0])"}),
        ("shell = ls | wc", {"Cmd": "/bin/sh", "Arguments": "-c 'ls | wc'", "TransferExecutable": False}),
        ("environment = A=1; B=x y", {"Environment": "A=1 'B=x y'"}),
        ("request_memory = 1.5 gb\nrequest_disk = 2M", {"RequestMemory": 1536, "RequestDisk": 2048}),
        ("RequestMemory = 100.5", {"RequestMemory": 101}),
        ("request_memory = 2 * 1024", {"RequestMemory": parse("2 * 1024")}),
        ("request_memory = 1G\n+requestmemory = 5", {"RequestMemory": 5}),
        ("request_memory = 1G, 2G", {"RequestMemory": 1024, "RetryRequestMemory": parse("{2048}")}),
        ("retry_request_memory_increase = 1G", {"MaxRequestMemory": 1152}),
        ("request_gpus = 1\ngpus_minimum_runtime = 11.2", {"GPUsMinRuntime": 11020}),
        ("WhenToTransferOutput = on_exit_or_evict", {"ShouldTransferFiles": "YES"}),
        ('transfer_output_files = ""', {"TransferOutput": ""}),
        ("output = o\nstream_output = TRUE", {"Out": "o", "StreamOut": True}),
        ("hold = true", {"JobStatus": 5, "HoldReasonCode": 15}),
        ("kill_sig = 2\nprio = 2 * 3\nnotification = Error", {"KillSig": "SIGINT", "JobPrio": 6, "JobNotification": 3}),
        ("cron_hour = */2", {"CronHour": "*/2", "DeferralWindow": 0}),
        ("accounting_group = g\naccounting_group_user = u", {"AccountingGroup": "g.u"}),
        ("concurrency_limits = Solver:2, db", {"ConcurrencyLimits": "db,solver:2"}),
        ('+Path = "C:\\new"\nMY.Zero = 0', {"Path": "C:\\new", "Zero": 0}),
        ("universe = standard", {"JobUniverse": 5}),  # as it was not relinked
        ("universe = local", {"JobUniverse": 12}),
    ],
)
def test_attributes(desk, text, expected):
    job = desk.job(text)
    assert {name: job[name] for name in expected} == expected


def test_new_argument_syntax(desk):
    job = desk.job("""arguments = "a 'b c' 'it''s' '' ""d\"\"\"""")
    assert split_arguments(job["Arguments"]) == ["a", "b c", "it's", "", '"d"']


def test_getenv_lists(desk):
    shell = {"SITE_A": "x y", "SITE_B": "2", "SITE_C": "3", "OTHER": "4"}
    job = desk.job('getenv = site_*, !SITE_B\nenvironment = "SITE_C=mine"', environ=shell)
    assert split_arguments(job["Environment"]) == ["SITE_A=x y", "SITE_C=mine"]
    assert "List the names" in desk.refusal("getenv = true", "SUBMIT_ALLOW_GETENV = false")


def test_the_pools_settings(desk):
    knobs = 'SUBMIT_ATTRS = Site, Room\nSite = "north"\nRoom = 1\nAPPEND_RANK = 2\nJOB_DEFAULT_REQUESTMEMORY = 1G'
    job = desk.job("+Room = 9\nrank = 3", knobs)
    assert [job.evaluate(name) for name in ("Site", "Room", "Rank", "RequestMemory")] == ["north", 9, 5, 1024]
    assert "no unit" in desk.refusal("request_disk = 20", "SUBMIT_REQUEST_MISSING_UNITS = error")


@pytest.mark.parametrize(
    ("text", "slot", "matches"),
    [
        ("", {}, True),
        ("", {"Arch": "aarch64"}, False),
        ('requirements = Arch == "aarch64"', {"Arch": "aarch64"}, True),
        ("requirements = true || false\nrequest_memory = 8G", {}, False),
        ("requirements = false", {}, False),
        ("request_cpus = 8", {}, False),
        ("request_licences = 2", {"Licences": 1}, False),
        ("+RequestLicences = 2", {"Licences": 2}, True),
        ("should_transfer_files = NO", {"FileSystemDomain": "other.test"}, False),
        ("should_transfer_files = YES", {"FileSystemDomain": "other.test"}, True),
        ("should_transfer_files = YES\ntransfer_input_files = http://files.pool.test/a", {}, False),
        ("request_gpus = 2", GPUS, True),
        ("request_gpus = 2\ngpus_minimum_capability = 7", GPUS, False),
        ("request_gpus = 1\nrequire_gpus = Capability > 7\ngpus_minimum_memory = 4G", GPUS, True),
    ],
)
def test_requirements(desk, text, slot, matches):
    assert (desk.job(text).evaluate("Requirements", Ad(SLOT | slot)) is True) == matches


@pytest.mark.parametrize(("code", "runs", "leaves"), [(7, 1, True), (0, 1, False), (9, 1, True), (1, 3, True)])
def test_retries(desk, code, runs, leaves):
    job = desk.job("max_retries = 2\nsuccess_exit_code = 7\nretry_until = 9")
    job.update({"ExitCode": code, "NumJobCompletions": runs})
    assert job.evaluate("OnExitRemove") is leaves


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("universe = java\narguments = Main\njava_vm_args = -Da=b", {"JobUniverse": 10, "JavaVMArgs": "-Da=b"}),
        ("universe = parallel\nmachine_count = 3", {"JobUniverse": 11, "MinHosts": 3}),
        ("universe = grid\ngrid_resource = batch slurm", {"JobUniverse": 9, "Requirements": True}),
        ("universe = vm\nvm_type = KVM\nvm_memory = 1G\nvm_disk = d:vda:w", {"JobVMMemory": 1024}),
        ("universe = docker\ndocker_image = debian:12", {"WantDocker": True}),
        ("container_image = images/a.sif", {"ContainerImage": "a.sif", "TransferInput": "images/a.sif"}),
    ],
)
def test_attributes_of_the_other_universes(desk, text, expected):
    job = desk.job(text, dry_run=True)
    assert {name: job[name] for name in expected} == expected


def test_virtual_machines_are_for_dry_runs_only(desk):
    assert "line 2: this pool does not run" in desk.refusal("universe = vm\nvm_type = KVM\nvm_memory = 1G")


@pytest.mark.parametrize(
    ("text", "clue"),
    [
        ('arguments = --title "two words"', "arguments = \"--title 'two words'\""),
        ('arguments = "it\'s"', "never closed"),
        ('environment = "A"', "NAME=VALUE"),
        ("request_memory = 2GiB", "K, M, G or T"),
        ("request_memory = 1,024", "without commas"),
        ("request_memory = 2GB # enough", "comment"),
        ("rank = Mips +", "continue on the next line"),
        ("+Image = /srv/a.sif", '"/srv/a.sif"'),
        ("universe = vanila", "Did you mean vanilla?"),
        ("hold = perhaps", "true or false"),
        ("kill_sig = usr1", "Did you mean SIGUSR1?"),
        ("retry_request_memory = 4G, 2G", "rising"),
        ("transfer_output_files = a\nshould_transfer_files = NO", "is NO"),
        ("priority = $(p)\nqueue p in 1 high", "(job 1, p = high)"),
    ],
)
def test_mistakes(desk, text, clue):
    said = desk.refusal(text)
    assert said.startswith("job.sub, line 2: ") and clue in said


@pytest.mark.parametrize(
    ("text", "clue"),
    [
        ("outptu = o\nqueue", "Did you mean output?"),
        ("request_memroy = 5\nqueue", "Did you mean request_memory?"),
        ("TransferInput = a\nqueue", "Did you mean transfer_input_files?"),
        ("log_xml = true\nqueue", "log_xml is not implemented"),
        ("ec2_ami_id = x\nqueue", "ec2_ami_id is not implemented"),
        ("require_gpus = true\nqueue", "Add request_gpus"),
        ("universe = standard\nqueue", "vanilla"),
        ("output = a\nqueue\noutput = b", "after the last queue"),
    ],
)
def test_warnings(desk, text, clue):
    desk.jobs(text)
    (warning,) = desk.warnings
    assert clue in warning


def test_macros_that_are_used_get_no_warning(desk):
    desk.jobs("n = 2\nout = $(base)\nbase = o\nif defined n\noutput = $(out)$(Process)\nendif\nqueue $(n)")
    assert desk.warnings == []


def test_jobs_hold_only_their_differences(desk):
    (cluster,) = desk.clusters("arguments = $(Process)\nlog = l\nqueue 2\nlog =\nqueue")
    assert cluster.jobs[:2] == [{}, {"Args": "1"}]
    assert set(cluster.jobs[2]) == {"Args", "UserLog"} and cluster.ad(2).evaluate("UserLog") is UNDEFINED


def test_the_reference_page_is_current():
    assert (Path(__file__).parents[2] / "docs/reference/submit-commands.md").read_text() == reference.page()
