"""For each rule, files that break it and files that are like them but do not. ` ; ` separates lines."""

from pathlib import Path

import pytest

from pool_daemons.lint import reference
from pool_daemons.lint.rules import RULES

UPSTREAM = " @htcondor"
DAEMONS = " ; ALLOW_DAEMON = *.example.org"
SLOTS = """\
Name = "slot1@a"
Cpus = 4
Memory = 8192
Disk = 9000000
HasOctave = true
Site = "north"
"""
GROUPS = "[manager] ; head pool_address=192.0.2.1 ; [submit] ; head ; [execute] ; node1 pool_address=192.0.2.2"
VARIABLES = f"{GROUPS} ; [all:vars] ; "

# The rule, a failing example and a passing one.
CONFIG = [
    ("C01", "ALOW_READ = *", "ALOW_READ = * ; ALLOW_READ = $(ALOW_READ)"),
    ("C01", "SLOT_TYPE_2_PARTITONABLE = true", "START2 = true ; MY_SITE = north"),
    ("C01", "SEC_DEFUALT_ENCRYPTION = required" + UPSTREAM, "SEC_DEFAULT_ENCRYPTION = required" + UPSTREAM),
    ("C01", "STARTD.NUM_CPU = 4", "SLOT1_2_USER = jobs" + UPSTREAM),
    ("C01", "DEFRAG_INTERVL = 600" + UPSTREAM, "DEFRAG_INTERVAL = 600" + UPSTREAM),
    ("C02", "HOSTDENY_READ = 192.0.2.*" + UPSTREAM, "DENY_READ = 192.0.2.*" + UPSTREAM),
    ("C03", "ALLOW_WRITE = * ; SEC_DEFAULT_AUTHENTICATION_METHODS = FS, CLAIMTOBE", "ALLOW_WRITE = *"),
    ("C03", "ALLOW_DAEMON = */* ; SEC_DAEMON_AUTHENTICATION = never", "use SECURITY : Recommended" + UPSTREAM),
    ("C04", "JAVA_MAXHEAP_ARGUMENT = -Xmx2g" + UPSTREAM, "JAVA_MAXHEAP_ARGUMENT = -Xmx" + UPSTREAM),
    ("C05", "START = $(AFTER_HOURS)", "START = $(AFTER_HOURS) ; AFTER_HOURS = ClockMin > 1080"),
    ("C05", "KILL = $(UWCS_KILL)" + UPSTREAM, "KILL = $(UWCS_KILL)"),
    ("C05", "LOG = $(BASE)/log", "LOG = $(BASE:/var)/log ; STARTD_ATTRS = $(STARTD_ATTRS) Room"),
    ("C06", "START = (KeyboardIdle > 900", "START = (KeyboardIdle > 900)"),
    ("C06", "Room = B 12 ; STARTD_ATTRS = Room", "Room = B 12"),
    ("C07", "DAEMON_LIST = MASTER, SHEDD", "DAEMON_LIST = MASTER, WATCH ; WATCH = /opt/watch"),
    ("C08", "UID_DOMAIN = $(HOSTNAME) ; FILESYSTEM_DOMAIN = example.org",
     "UID_DOMAIN = $(HOSTNAME) ; FILESYSTEM_DOMAIN = $(UID_DOMAIN)"),
    ("C09", "MEMORY = 4096 ; memory = 8192", "MEMORY = 4096 ; if true ; MEMORY = 8192 ; endif"),
    ("C09", "START = A ; START = B", "START = A ; START = $(START) && B"),
    ("C10", "LOCAL_CONFIG_FILE = gone", "LOCAL_CONFIG_FILE = gone ; REQUIRE_LOCAL_CONFIG_FILE = false"),
    ("C10", "include : gone", "include ifexist : gone"),
    ("C11", "ALLOW_WRITE = *.example.org", "ALLOW_WRITE = *.example.org" + DAEMONS),
    ("C11", "ALLOW_WRITE_STARTD = a" + UPSTREAM, "use SECURITY : Host_Based" + UPSTREAM),
    ("C12", "START = RequestDisk < 2G", 'START = Disk2G && Size == "2G"'),
    ("C12", "RESERVED_MEMORY = 2GB", "MAX_DEFAULT_LOG = 2 Gb"),
    ("C13", 'RANK = Owner == "ops"' + UPSTREAM, 'use FEATURE : StaticSlots ; RANK = Owner == "ops"' + UPSTREAM),
    ("C14", "SEC_DEFAULT_AUTHENTICATION_METHODS = FS, GSI", "SEC_DEFAULT_AUTHENTICATION_METHODS = FS" + UPSTREAM),
    ("C14", "ALLOW_DAEMON = condor_pool@*", "ALLOW_DAEMON = condor_pool@*, condor@password"),
    ("C15", "UID_DOMAIN = example.org # ours", 'START = Room != "B #2" ; COLLECTOR_NAME = C#'),
    ("C16", "NETWORK_INTERFACE = lo ; CONDOR_HOST = 192.0.2.1", "NETWORK_INTERFACE = lo ; CONDOR_HOST = localhost"),
    ("C17", "use ROLE : Exceute", "@use ROLE : Execute"),
    ("C17", "LOG = $(SPOOL) ; SPOOL = $(LOG)", "LOG = /var ; SPOOL = $(LOG)"),
    ("C18", "START = A && ; B", "START = A && \\ ; B"),
    ("C18", "START = A ; && B == 1", "TEXT @=end ; x = a && ; b ; @end"),
    ("C19", "NAMED_CHROOT = a=/b" + UPSTREAM, "MOUNT_UNDER_SCRATCH = /tmp" + UPSTREAM),
    ("C20", "DEFRAG_INTERVAL = 600", "CLAIM_WORKLIFE = 600"),
    ("C21", "NUM_CPUS = four", "NUM_CPUS = 2 * $(DETECTED_CPUS)"),
    ("C22", "START = Project != undefined", "START = Project =!= undefined"),
    ("L01", "include command : date", "# include command : date"),
    ("L02", "START\u00a0= true", "COLLECTOR_NAME = Room\u00a012"),
]  # fmt: skip
# Each follows a line that names the script. Those with no queue line of their own get one, but for S01.
SUBMIT = [
    ("S01", "output = out", "queue"),
    ("S02", "universe = standard" + UPSTREAM, "universe = standard"),
    ("S02", "universe = pvm", "universe = local"),
    ("S03", "rank = Mips + ; KFlops", "rank = Mips + \\ ; KFlops"),
    ("S03", 'requirements = A && ; Site == "x"', "queue arguments from ( ; a = 1 + ; b ; )"),
    ("S04", 'rank = Mips + Site == "north"', 'rank = Mips + (Site == "north")'),
    ("S04", "rank = Mips > 1 + KFlops > 2", "rank = Mips + 1 > KFlops"),
    ("S05", "requirements = Memory > 4000", "request_memory = 4000"),
    ("S05", "requirements = TARGET.Cpus >= 2", "request_cpus = 2"),
    ("S06", "output = out ; queue 1000000000", "output = out.$(Process) ; error = $(output) ; queue 1000000000"),
    ("S06", "error = e$(Step) ; queue 2 in (a, b)", "output = out ; initialdir = $(Item) ; queue in (., ..)"),
    ("S07", "initialdir = run_$(Process) ; output = o ; queue 2", "initialdir = ."),
    ("S07", "transfer_input_files = run.sh, gone", "transfer_input_files = $(given), https://example.org/x"),
    ("S07", "log = gone/log", "log = log"),
    ("S07", "queue name from gone", "queue name from rows"),
    ("S08", "universe = java", "universe = java ; arguments = Main"),
    ("S08", "universe = java ; arguments = Main.class", "arguments = Main.class"),
    ("S09", "requirements = HasOctav", "requirements = HasOctave"),
    ("S09", 'requirements = Site == "nord"', 'requirements = Site == "North"'),
    ("S10", "ouput = out", "ouput = out ; arguments = $(ouput)"),
    ("S10", "request_memroy = 2048", "if false ; arguments = $(memo) ; endif ; memo = 1"),
    ("S10", "TransferInput = run.sh", "box_oauth_permissions = read" + UPSTREAM),
    ("S11", "executable = crlf.sh", "arguments = crlf.sh"),
    ("S12", "executable = bare.sh", "executable = /bin/sh"),
    ("S12", "executable = plain.sh ; transfer_executable = false", "executable = plain.sh"),
    ("S13", 'arguments = -t "two words"', "arguments = \"-t 'two words'\""),
    ("S13", "arguments = -t 'two words'", "arguments = it's Tom's"),
    ("S13", "arguments = data > out", "arguments = \"-c 'data > out'\""),
    ("S14", "getenv = true", "getenv = PATH, LANG"),
    ("S15", "request_disk = 20", "request_disk = 20MB"),
    ("S15", "request_memory = 4", "request_memory = 400"),
    ("S16", "request_memory = 900TB", "request_memory = 8GB"),
    ("S16", "request_gpus = 1", "request_gpus = 0"),
    ("S17", "queue ; queue", "queue 2"),
    ("S18", "output = out.$(Proces)", "output = out.$(Process).$(tag:x)"),
    ("S19", "should_transfer_files = maybe", "should_transfer_files = yes"),
    ("S19", "+Project = two words", '+Project = "two words"'),
    ("S20", "rank = Mips ; rank = KFlops", "rank = Mips ; rank = $(rank) + KFlops"),
    ("S21", "log_xml = true", "log_xml = true" + UPSTREAM),
    ("S21", "transfer_input_files = osdf:///data", "transfer_input_files = osdf:///data" + UPSTREAM),
    ("S22", "output = out # results", "output = out#1 ; batch_name = run #1"),
    ("S23", "require_gpus = Capability > 8", "notification = never"),
    ("S24", "requirements = OpSys == LINUX || true", 'requirements = OpSys == "LINUX" || true'),
    ("S24", "periodic_hold = regex(Cmd, Args)", "periodic_hold = ifThenElse(regexp(Cmd, Args), 1, 0)"),
    ("S24", "periodic_remove = 1 < NumHolds < 5", "periodic_remove = 1 < NumHolds && NumHolds < 5"),
    ("S25", "queue 5x", "queue 5"),
    ("S25", "output out", "queue $(count:1)"),
    ("S26", "buffer_size = 4096", "buffer_size = 4096 ; arguments = $(buffer_size)"),
]
DAG = [
    ("D01", "JOB a a.sub ; RETRY a often", "JOB a a.sub ; RETRY a 2"),
    ("D02", "JOB a a.sub ; PARENT a CHILD b", "JOB a a.sub ; PARENT a CHILD b ; JOB b a.sub"),
    ("D03", "JOB a a.sub ; JOB a a.sub", "JOB a a.sub ; JOB A a.sub"),
    ("D04", "JOB a a.sub ; PARENT a CHILD a", "JOB a a.sub"),
    ("D05", "JOB a gone.sub", "JOB a gone.sub NOOP"),
    ("D06", "JOB a a.sub ; SERVICE s a.sub ; RETRY s 1", "JOB a a.sub ; SERVICE s a.sub ; RETRY s 1" + UPSTREAM),
    ("D07", 'JOB a b.sub ; VARS a sampel="x"', 'JOB a b.sub ; VARS a sample="x" spare="y"'),
]
INVENTORY = [
    ("I01", "[execute] ; node1", GROUPS),
    ("I02", f"{GROUPS} ; node2 pool_address=192.0.2.2", f"{GROUPS} ; node2 pool_address=192.0.2.3"),
    ("I03", VARIABLES + "pool_password=secret", GROUPS),
    ("I04", VARIABLES + "pool_domian=example.org", VARIABLES + "pool_domain=example.org"),
    ("I05", VARIABLES + "pool_port=many", VARIABLES + "pool_port=9700"),
    ("I06", f"{GROUPS} ; [execute:cousins]", GROUPS),
]
EXAMPLES = [
    pytest.param(name, *example, id=f"{example[0]}: {example[1][-40:]}")
    for name, examples in (("condor_config", CONFIG), ("x.sub", SUBMIT), ("x.dag", DAG), ("hosts.ini", INVENTORY))
    for example in examples
]


def rules_broken(bench, name, rule, example):
    text, upstream, _ = example.partition(UPSTREAM)
    if name == "x.sub":
        text = ("" if text.startswith("executable") else "executable = run.sh ; ") + text
        text += "" if "queue" in text or rule == "S01" else " ; queue"
    bench.write(name, text.replace(" ; ", "\n") + "\n")
    findings = bench.findings(name, "--ads", "slots", *(["--target", "htcondor"] if upstream else []))
    return {found["rule"]: found for found in findings}


@pytest.mark.parametrize(("name", "rule", "failing", "passing"), EXAMPLES)
def test_rule(bench, name, rule, failing, passing):
    bench.write("slots", SLOTS)
    bench.write("rows", "one\n")
    bench.write("crlf.sh", "#!/bin/sh\r\n")
    bench.write("bare.sh", "echo hello\n")
    bench.write("plain.sh", "#!/bin/sh\n")
    bench.write("a.sub", "executable = run.sh\nqueue\n")
    bench.write("b.sub", "executable = run.sh\narguments = $(sample)\nqueue\n")
    found = rules_broken(bench, name, rule, failing)[rule]
    assert found["file"].endswith(name) and found["cause"]
    left = rules_broken(bench, name, rule, passing)
    assert rule not in left
    assert [other for other in left.values() if other["severity"] != "note"] == []


def test_every_rule_for_files_has_examples():
    assert {example.values[1] for example in EXAMPLES} == {rule for rule in RULES if not rule.startswith("H")}


def test_the_reference_page_is_current():
    assert (Path(__file__).parents[2] / "docs/reference/lint-rules.md").read_text() == reference.page()
