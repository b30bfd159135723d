import os
import subprocess
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pools import need

BEFORE = "executable = run.sh\n  output = o # results\nrank = Mips +\n  KFlops"
AFTER = "executable = run.sh\n  # results\n  output = o\nrank = Mips + \\\n  KFlops\nqueue"


@pytest.mark.parametrize("mark", [b"", b"\xef\xbb\xbf"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("last", ["", "\n"])
def test_fix_keeps_the_rest_of_the_file_as_it_is(bench, mark, ending, last):
    def saved(text):
        return mark + b"# caf\xe9" + f"\n{text}{last}".replace("\n", ending).encode()

    path = bench.write("x.sub", saved(BEFORE))
    path.chmod(0o640)
    assert bench.run("x.sub", "--fix") == 0
    assert path.read_bytes() == saved(AFTER) and path.stat().st_mode & 0o777 == 0o640
    fixed = path.stat().st_ino
    assert bench.run("x.sub", "--fix") == 0 and path.stat().st_ino == fixed
    assert sorted(os.listdir()) == ["run.sh", "x.sub"]


def test_diff_writes_nothing_and_gives_a_patch(bench):
    need("patch")
    path = bench.write("x.sub", BEFORE)
    assert bench.run("x.sub", "--fix", "--diff") == 1 and path.read_text() == BEFORE
    subprocess.run(["patch", "-s", "-p0"], input=bench.out, text=True, check=True)
    assert path.read_text() == AFTER


def test_a_link_stays_a_link(bench):
    real = bench.write("real", "DAEMON_LIST = MASTER SHEDD\nHOSTDENY_READ = a\n")
    Path("condor_config").symlink_to("real")
    assert bench.run("condor_config", "--fix") == 0
    assert Path("condor_config").is_symlink() and real.read_text() == "DAEMON_LIST = MASTER SCHEDD\nDENY_READ = a\n"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("condor_config", "HOSTALLOW_WRITE = *\n"),
        ("condor_config", "HOSTALLOW_READ = a\nALLOW_READ = b\n"),
        ("condor_config", "HOSTALLOW_READ = a\nDENY_WRITE = $(HOSTALLOW_READ)\n"),
        ("condor_config", "GREETING = we are # 1\n"),
        ("condor_config", "include : other\n"),
        ("x.sub", "executable = run.sh\narguments = -c # 5\nqueue\n"),
        ("x.sub", "executable = run.sh\narguments = $(Item)\n"),
        ("x.sub", "executable = run.sh\n# poolctl: disable=S22\noutput = o # mine\nqueue\n"),
    ],
)
def test_what_is_not_certain_or_not_named_is_left(bench, name, text):
    other = bench.write("other", "DAEMON_LIST = SHEDD\n")
    path = bench.write(name, text)
    bench.run(name, "--fix")
    assert (path.read_text(), other.read_text()) == (text, "DAEMON_LIST = SHEDD\n")


def test_a_failed_write_loses_nothing(bench, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    path = bench.write("x.sub", BEFORE)
    monkeypatch.setattr(os, "fsync", full)
    assert bench.run("x.sub", "--fix") == 2 and "No space left" in bench.err
    assert path.read_text() == BEFORE and sorted(os.listdir()) == ["run.sh", "x.sub"]


NAMES = (
    "executable output rank requirements arguments universe initialdir +A x START DAEMON_LIST HOSTDENY_READ NUM_CPUS"
)
VALUES = [
    "run.sh",
    "java",
    "SHEDD",
    "$(x)",
    "$(",
    "$INT(x)",
    "+",
    "&&",
    '== "a"',
    "(",
    '"',
    "'",
    "# c",
    "\\",
    "2G",
    "\u00a0",
    "A",
    "|",
]
STARTS = [
    "queue",
    "queue x in (",
    ")",
    "if",
    "else",
    "endif",
    "use",
    "include :",
    "x @=e",
    "@e",
    "JOB a",
    "JOB a {",
    "}",
    "",
]
STARTS += ["PARENT a CHILD", "VARS a", "SPLICE s", "SUBDAG EXTERNAL s", *(f"{name} =" for name in NAMES.split())]
LINES = st.builds(
    lambda start, rest: " ".join([start, *rest]), st.sampled_from(STARTS), st.lists(st.sampled_from(VALUES), max_size=4)
)


@settings(
    derandomize=True, deadline=None, max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture]
)
@given(lines=st.lists(LINES, max_size=8), kind=st.sampled_from(["config", "submit", "dag"]))
def test_any_text_gives_findings_inside_it_and_fixing_twice_is_fixing_once(bench, lines, kind):
    with tempfile.NamedTemporaryFile(dir=".") as file:
        path = bench.write(Path(file.name).name, "\n".join(lines))
        for found in bench.findings(path.name, "--kind", kind):
            if found["file"] == path.name:
                assert 1 <= found["line"] <= max(len(lines), 1) + 1 and found["column"] >= 1
        left = bench.findings(path.name, "--kind", kind, "--fix")
        once = path.read_bytes()
        assert bench.findings(path.name, "--kind", kind, "--fix") == left and path.read_bytes() == once
