import pytest


@pytest.mark.parametrize(
    ("text", "clue"),
    [
        ("executable = absent.sh", "absent.sh"),
        ("executable = dos.sh", "Windows line endings"),
        ("initialdir = a/x", "is not a directory"),
        ("input = absent", "absent does not exist"),
        ("transfer_input_files = a/x, absent", "absent does not exist"),
        ("transfer_input_files = a/*", "Wildcards"),
        ("transfer_input_files = ftp://files.pool.test/x", "cannot fetch"),
        ("transfer_input_files = a/x, b/x", "both arrive as x"),
        ("transfer_input_files = a/, b/", "both arrive as x"),
        ("transfer_input_files = a/x, http://files.pool.test/x?v=1", "both arrive as x"),
        ("transfer_input_files = c/run.sh", "both arrive as run.sh"),
        ("output = nowhere/out", "its directory does not exist"),
        ("error = $(d)/err\nqueue d in a nowhere", "its directory does not exist"),
        ("log = a", "is a directory"),
    ],
)
def test_refusals(desk, text, clue):
    for name in ("a/x", "b/x", "c/run.sh"):
        desk.write(name)
    desk.write("dos.sh", "#!/bin/sh\r\n")
    said = desk.refusal(text)
    assert said.startswith("job.sub, line 2: ") and clue in said


@pytest.mark.parametrize(
    "text",
    [
        "transfer_input_files = a/x, ./a/x, a/../run.sh\ninput = a/x",
        "transfer_input_files = a/x, b/x\npreserve_relative_paths = true",
        "transfer_input_files = absent\nskip_filechecks = true",
        "transfer_input_files = data.$$(Arch)",
        "input = /on/the/worker\ntransfer_input = false",
        "output = /dev/null\nlog = /dev/null",
    ],
)
def test_sound_files_are_accepted(desk, text):
    desk.write("a/x")
    desk.write("b/x")
    assert desk.job(text)["Cmd"] == str(desk.directory / "run.sh")


def test_a_dry_run_needs_no_inputs(desk):
    assert desk.job("input = absent\noutput = nowhere/out", dry_run=True)["In"] == "absent"


def test_paths_start_at_the_initial_directory_but_the_executable_does_not(desk):
    desk.write("area/data/big", "x" * 5000)
    job = desk.job("initialdir = ./area/\nlog = job.log\ntransfer_input_files = data")
    assert [job["Cmd"], job["Iwd"], job["UserLog"]] == [
        str(desk.directory / name) for name in ("run.sh", "area", "area/job.log")
    ]
    assert job["DiskUsage"] == 6


def test_nothing_is_created_or_truncated(desk):
    earlier = desk.write("out", "results")
    desk.refusal("output = out\nerror = err\nlog = log\nqueue\ninput = absent\nqueue")
    assert earlier.read_text() == "results"
    assert sorted(path.name for path in desk.directory.iterdir()) == ["out", "run.sh"]
