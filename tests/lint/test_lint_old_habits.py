"""Files as they were written for the Condor of long ago, with the slips that were common then."""

UPSTREAM = ("--target", "htcondor")
OLD_CONFIG = """\
CONDOR_HOST    =    BOSS
LOCAL_DIR      =    $(TILDE)
UID_DOMAIN     =    $(FULL_HOSTNAME)
FILESYSTEM_DOMAIN=  $(FULL_HOSTNAME)
HOSTALOW_WRITE = *
HOSTALLOW_ADMINISTRATOR = *
    SUSPEND = $(UWCS_SUSPEND)
    KILL = $(ActivityTimer) > $(MaxVacateTime)
LOCAL_DIR      =    /srv/pool
DAEMON_LIST    =    MASTER, COLLECTOR, NEGOCIATOR
JAVA_MAXHEAP_ARGUMENT = -Xmx700m
"""
UNJOINED_RANK = """\
  executable = run.sh
    output   = out.$(Process)
    rank = (Rack =?= LastRack) *10 + Bandwidth +
                Campus == "west" +
                Team == "optics"
    getenv   = True
    queue 4
"""


def test_an_old_configuration(bench):
    here = [("C01", 5), ("C02", 6), ("C03", 6), ("C09", 9), ("C07", 10)]
    assert [place for place in bench.lint("condor_config", OLD_CONFIG) if place[0] != "C20"] == here
    assert bench.places("condor_config", *UPSTREAM) == [*here[:3], ("C05", 7), *here[3:], ("C04", 11)]
    assert bench.findings("condor_config")[0]["fix"] == "Did you mean ALLOW_WRITE?"


def test_old_policy_macros_are_named_even_when_the_local_file_is_elsewhere(bench):
    text = "LOCAL_CONFIG_FILE = /srv/gone\nSTART = $(UWCS_START) && $(FROM_THERE)\n"
    assert bench.lint("condor_config", text, *UPSTREAM) == [("C10", 1), ("C05", 2)]


def test_a_rank_over_three_lines_has_both_its_mistakes_named_and_repaired(bench):
    assert bench.lint("sim.cmd", UNJOINED_RANK) == [("S03", 3), ("S04", 4), ("S03", 4), ("S14", 6)]
    assert bench.places("sim.cmd", "--fix") == [("S14", 6)]
    lines = [line.strip() for line in (bench.directory / "sim.cmd").read_text().splitlines()]
    assert lines[2:5] == [
        "rank = (Rack =?= LastRack) *10 + Bandwidth + \\",
        '(Campus == "west") + \\',
        '(Team == "optics")',
    ]


def test_memory_in_requirements_and_numbered_inputs(bench):
    bench.write("data.0")
    text = "Executable = run.sh\nRequirements = Memory >= 48\nRank = Memory >= 96\nInput = data.$(Process)\nQueue 50\n"
    assert bench.lint("job", text) == [("S05", 2), ("S07", 4)]


def test_the_standard_universe_with_directories_still_to_make(bench):
    text = "Executable = run.sh\nUniverse = standard\nInput = in\nOutput = o\ninitialdir = part_$(Process)\nQueue 3\n"
    assert bench.lint("job", text, *UPSTREAM) == [("S02", 2), ("S07", 5)]
    assert "part_0 does not exist (and so for at least 2 more)" in bench.findings("job")[-1]["cause"]


def test_a_file_that_stops_short_of_queue(bench):
    assert bench.lint("echo.submit", "executable = run.sh\narguments = a b\n") == [("S01", 2)]


def test_java_by_its_marketing_number_and_with_no_class(bench):
    bench.write("slots", 'Name = "slot1@a"\nHasJava = true\nJavaVersion = "1.7.0_9"\n')
    bench.write("Tool.jar", b"PK\0")
    text = 'universe = java\nexecutable = Tool.jar\n%s\nrequirements = (JavaVersion=="7.0")\nqueue\n'
    assert bench.lint("job", text % "arguments = Tool", "--ads", "slots") == [("S09", 4)]
    assert '"1.7.0_9"' in bench.out.replace("\\", "")
    assert bench.lint("job", text % "") == [("S08", 1)]


def test_text_copied_from_a_web_page(bench):
    text = 'Executable~ = run.sh\n~~Output~~=~o~# mine\n+Title = "a~b"\nQueue~2\n'.replace("~", "\u00a0")
    assert bench.lint("job", text) == [("L02", 1), ("L02", 2), ("S06", 2), ("S22", 2), ("L02", 4)]
    bench.run("job", "--fix")
    fixed = 'Executable  = run.sh\n  # mine\n  Output  = o\n+Title = "a\u00a0b"\nQueue 2\n'
    assert (bench.directory / "job").read_text() == fixed


def test_attribute_spellings_are_no_mistake(bench):
    text = "executable = /bin/sh\nshould_transfer_files = IF_NEEDED\nWhenToTransferOutput = ON_EXIT\nqueue\n"
    assert bench.lint("job", text) == bench.places("job", *UPSTREAM) == []
