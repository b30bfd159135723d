import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from pool_daemons.lint import lint_config_text

JOB = "executable = run.sh\nqueue\n"


def test_exit_statuses(bench):
    bench.write("clean.sub", JOB)
    bench.write("noted.sub", "spare = 1\n" + JOB)
    bench.write("warned.sub", "getenv = true\n" + JOB)
    bench.write("prose", "Nothing of ours.\n")
    statuses = [bench.run(name) for name in ("clean.sub", "noted.sub", "warned.sub", "gone", "prose", "/dev/null")]
    assert statuses == [0, 0, 1, 2, 2, 2]
    assert bench.run("clean.sub", "--ads", "prose") == 2 and "does not hold ads" in bench.err
    assert bench.run("--skip-unknown", "prose", "clean.sub") == 0


def test_a_finding_has_the_column_of_the_mistake(bench):
    bench.write("condor_config", "  START = A && \\\n     (B > 1\n")
    assert bench.run("condor_config") == 1
    assert bench.out.startswith("condor_config:2:6: error C06: ") and "opened at column 6 is" in bench.out


def test_every_mistake_in_a_file_is_reported(bench):
    text = "executable = run.sh\nnonsense\nrequest_memory = 2 lots\nrequest_disk = 3 lots\nhold = 1 2\nqueue\n"
    assert bench.lint("x.sub", text) == [("S25", 2), ("S19", 3), ("S19", 4), ("S19", 5)]
    text = "what\nif maybe so\nA = 1\nendif\nuse ROLE : None\nKILL = (\nif true\n"
    assert bench.lint("condor_config", text) == [("C17", 1), ("C17", 2), ("C17", 5), ("C06", 6), ("C17", 7)]
    text = "JOB a\nJOB b ok.sub\nPARENT a x CHILD b y\nRETRY b\nPARENT b CHILD b\n"
    bench.write("ok.sub", JOB)
    assert bench.lint("x.dag", text) == [("D01", 1), ("D02", 3), ("D02", 3), ("D01", 4), ("D04", 5)]


@pytest.mark.parametrize(
    ("text", "rule"),
    [
        ("NUM_CPUS = many\n", "C21"),
        ("ouput = x\n" + JOB, "S10"),
        ("Job a gone.sub\n", "D05"),
        ("all:\n  children:\n    execute:\n      hosts:\n        node1:\n", "I01"),
    ],
)
def test_the_content_tells_the_kind(bench, text, rule):
    assert rule in dict(bench.lint("file.yml" if rule[0] == "I" else "file", text))


def test_a_directory_gives_only_files_of_ours(bench):
    bench.write("deep/er/job", "getenv = true\nexecutable = /bin/sh\nqueue\n")
    bench.write("slurm.sub", "#!/bin/sh\n#SBATCH -n 1\nrun\n")
    bench.write("settings.conf", "log = debug\nport = 80\n")
    bench.write("notes.md", "executable = x\n")
    bench.write(".git/job.sub", "broken")
    os.mkfifo("pipe.sub")
    assert [found["file"] for found in bench.findings(".")] == ["deep/er/job"]


def test_files_that_belong_together_are_no_noise_to_each_other(bench):
    bench.write("config.d/10-hours", "AFTER_HOURS = ClockMin > 1080\nALLOW_DAEMON = a\n")
    assert bench.lint("config.d/20-policy", "START = $(AFTER_HOURS)\nALLOW_WRITE = a\n") == []
    bench.write("common.sub", "request_cpus = 2\n")
    bench.write("job.sub", "include : common.sub\n" + JOB)
    bench.write("node.sub", "executable = $(program)\narguments = $(JOB)\ninput = made_earlier\nqueue\n")
    bench.write("flow.dag", 'JOB a node.sub\nVARS a program="run.sh"\n')
    assert bench.places(".") == []


def test_a_dag_is_followed_into_its_parts(bench):
    bench.write("sub/inner.dag", "JOB a a.sub\nRETRY b 1\n")
    bench.write("sub/a.sub", "executable = /bin/sh\narguments = $(missing)\nqueue\n")
    bench.write("flow.dag", "SUBDAG EXTERNAL s inner.dag DIR sub\nJOB b {\n  executable = run.sh\n  ouput = o\n}\n")
    places = [(found["file"], found["line"], found["rule"]) for found in bench.findings("flow.dag")]
    assert places == [("flow.dag", 4, "S10"), ("sub/a.sub", 2, "S18"), ("sub/inner.dag", 2, "D02")]


def test_paths_may_start_at_the_file_or_at_the_current_directory(bench):
    bench.write("jobs/own.sh", "#!/bin/sh\n")
    assert bench.lint("jobs/a.sub", JOB) == bench.lint("jobs/b.sub", "executable = own.sh\nqueue\n") == []


def test_no_path_means_the_configuration_in_force(bench, monkeypatch):
    monkeypatch.setenv("CONDOR_CONFIG", str(bench.write("root", "LOCAL_CONFIG_FILE = gone, $(CONFIG_ROOT)/local\n")))
    bench.write("local", "DAEMON_LIST = MASTER SHEDD\n")
    found = [(Path(each["file"]).name, each["rule"], each["severity"]) for each in bench.findings()]
    assert found == [("local", "C07", "error"), ("root", "C10", "error")]
    assert bench.places("--fix") == [("C10", 1)]
    monkeypatch.setenv("CONDOR_CONFIG", "gone")
    assert bench.run() == 2 and "cannot read the configuration file gone" in bench.err


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("condor_config", "include command : touch made\ninclude : touch made |\nSTART = $(FROM_THERE)\n"),
        ("condor_config", "include command into made : echo A = 1\n"),
        ("condor_config", "LOCAL_CONFIG_FILE = touch made |\n"),
        ("condor_config", "include : pipe\n"),
        ("x.sub", "executable = run.sh\noutput = made\nlog = made\ninput = $(name)\nqueue name from touch made |\n"),
        ("x.sub", "include command : touch made\n"),
        ("x.sub", "executable = pipe\nqueue name from -\n"),
        ("x.dag", "INCLUDE pipe\n"),
    ],
)
def test_nothing_that_a_file_names_is_run_written_or_waited_for(bench, monkeypatch, name, text):
    os.mkfifo("pipe")
    bench.write(name, text)
    assert {rule for rule, _ in bench.places(name, "--fix")} == {"L01"}
    assert not Path("made").exists()


def test_the_configuration_in_force_runs_no_command_either(bench, monkeypatch):
    monkeypatch.setenv("CONDOR_CONFIG", str(bench.write("root", "LOCAL_CONFIG_FILE = touch made |\n")))
    assert bench.places() == [("L01", 1)] and bench.lint("x.sub", JOB) == []
    assert not Path("made").exists()


@pytest.mark.parametrize(
    ("name", "line"), [("condor_config", "include : "), ("x.sub", "include : "), ("x.dag", "INCLUDE ")]
)
def test_a_file_that_includes_itself_twice_ends(bench, name, line):
    bench.write(name, f"{line}{name}\n" * 2)
    assert any("nested more than" in found["cause"] for found in bench.findings(name))


def test_silencing(bench):
    text = "# poolctl: disable=S14, s15\n# why\ngetenv = true\nrequest_disk = 1\n" + JOB
    assert bench.lint("x.sub", text) == [("S15", 4)]
    assert bench.lint("x.sub", text + "#poolctl: disable-file=S15\n") == []
    assert lint_config_text("# poolctl: disable=C06\nSTART = A && \\\n (B\n", "c") == []


def test_a_rendered_configuration_is_checked_without_its_files():
    text = "LOCAL_CONFIG_FILE = /gone\nNETWORK_INTERFACE = far0\nALLOW_READ = $(IP_ADDRESS)\nKILL = (\n"
    assert [(found.rule, found.path, found.line) for found in lint_config_text(text, "new")] == [("C06", "new", 4)]


def test_sarif(bench):
    bench.write("my job.sub", "+List = {1,\n\n" + JOB)
    assert bench.run("--format", "sarif", "my job.sub") == 1
    log = json.loads(bench.out)
    (run,) = log["runs"]
    (result,) = run["results"]
    assert log["version"] == "2.1.0" and [rule["id"] for rule in run["tool"]["driver"]["rules"]] == [result["ruleId"]]
    place = result["locations"][0]["physicalLocation"]
    assert place == {"artifactLocation": {"uri": "my%20job.sub"}, "region": {"startLine": 1, "startColumn": 12}}
    assert result["level"] == "error" and "{{1," in result["message"]["text"]


def test_a_file_cannot_steer_the_terminal(bench):
    bench.write("x.sub", b"executable = \x1b[2Jrun\xff\nqueue\n")
    assert bench.run("x.sub") == 1
    assert "\\x1b[2Jrun" in bench.out and "\x1b" not in bench.out


def test_utf16_is_named(bench):
    bench.write("x.sub", JOB.encode("utf-16"))
    assert bench.run("x.sub") == 1 and "UTF-16" in bench.out


def test_our_examples_lack_only_what_their_readers_build(bench):
    assert {rule for rule, _ in bench.places(str(Path(__file__).parents[2] / "examples"))} <= {"S07"}
    assert bench.places(str(Path(__file__).parents[2] / "examples/dag")) == []


def test_condor_submit_gives_the_same_warnings_and_loads_little(bench):
    text = "executable = run.sh\noutput = o\n# poolctl: disable=S15\nrequest_disk = 9\nrequest_memory = 2\nqueue 2\n"
    program = (
        "import sys; from pool_daemons.commands.condor_submit import main; main();"
        "print(*(name for name in sys.modules if name.startswith('pool_daemons.lint.')))"
    )

    def submit(text):
        bench.write("x.sub", text)
        command = [sys.executable, "-c", program, "-dry-run", "/dev/null", "x.sub"]
        return subprocess.run(command, capture_output=True, text=True, check=True)

    warnings = submit(text).stderr.splitlines()
    findings = bench.findings("x.sub")
    assert len(findings) == 2
    assert set(warnings) == {"WARNING: x.sub, line {line}: {cause}. {fix} ({rule})".format(**each) for each in findings}
    clean = submit(JOB)
    assert not clean.stderr and "lint.rules" not in clean.stdout and "lint.silence" not in clean.stdout


def test_a_running_pool_is_asked_for_its_slots(shared_pool):
    shared_pool.write("big.sub", "executable = /bin/sh\nrequest_memory = 900TB\nqueue\n")
    shared_pool.write("small.sub", "executable = /bin/sh\nrequest_memory = 32MB\nqueue\n")
    found = shared_pool.run("poolctl", "lint", "big.sub", "small.sub", check=False).stdout
    assert found.startswith("big.sub:2:1: warning S16: ") and found.count("\n") == 1
    assert shared_pool.out("poolctl", "lint", "--no-pool", "big.sub") == ""
    shared_pool.write("slots", shared_pool.out("condor_status", "-long"))
    assert shared_pool.run("poolctl", "lint", "--no-pool", "--ads", "slots", "big.sub", check=False).stdout == found
