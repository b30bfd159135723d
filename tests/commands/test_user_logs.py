import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pool_daemons.errors import PoolError
from pool_daemons.jobs.log_reader import MAX_EVENT_BYTES, LogReader

BIN = Path(sys.executable).parent


def event(code, proc, text="Something happened.", cluster=7):
    return f"{code:03} ({cluster:03}.{proc:03}.000) 2027-01-02 10:00:00 {text}\n\tdétail\n...\n"


LOG = event(0, 0) + event(0, 1) + event(1, 0, "Job executing on host: <192.0.2.1:9618>") + event(5, 0)
STORY = [(0, 7, 0), (0, 7, 1), (1, 7, 0), (5, 7, 0)]


def story(reader):
    return [(found.code, found.cluster, found.proc) for found in reader.events()]


def run(*argv):
    return subprocess.run([BIN / argv[0], *argv[1:]], capture_output=True, text=True, timeout=60)


@pytest.fixture
def log(tmp_path):
    (tmp_path / "job.log").write_text(LOG)
    return tmp_path / "job.log"


@pytest.mark.parametrize(
    "text", [LOG, LOG.rstrip(), LOG.replace("\n", "\r\n"), "\ufeff" + LOG, LOG.replace("...\n", "...\n\n")]
)
def test_files_saved_by_other_programs_read_the_same(log, text):
    log.write_bytes(text.encode())
    assert story(LogReader(str(log))) == STORY


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.integers(0, len(LOG.encode())), max_size=6))
def test_writes_may_be_cut_anywhere(tmp_path_factory, cuts):
    path = tmp_path_factory.mktemp("log") / "job.log"
    with path.open("wb", buffering=0) as file:
        reader, seen = LogReader(str(path)), []
        for cut in [*sorted(cuts), None]:
            file.write(LOG.encode()[file.tell() : cut])
            seen += story(reader)
    assert seen == STORY


def test_a_replaced_log_is_followed(log):
    reader = LogReader(str(log))
    story(reader)
    log.rename(log.with_suffix(".old"))
    log.write_text(event(5, 1))
    assert story(reader) == [(5, 7, 1)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [("queue\n", "does not start an event"), ("x" * 2 * MAX_EVENT_BYTES, "longer")],
    ids=["text", "huge"],
)
def test_other_files_are_refused(log, text, cause):
    log.write_text(text)
    with pytest.raises(PoolError, match=cause):
        story(LogReader(str(log)))


@pytest.mark.parametrize(
    ("options", "status", "said"),
    [
        (["7.0"], 0, "All jobs done.\n"),
        (["-num", "1"], 0, "Specified number of jobs (1) done.\n"),
        (["-wait", "0", "7"], 1, "Time expired.\n"),
        (
            ["-status", "7.0"],
            0,
            "7.0.0 submitted\n7.0.0 executing on host <192.0.2.1:9618>\n7.0.0 completed\nAll jobs done.\n",
        ),
    ],
)
def test_wait(log, options, status, said):
    done = run("condor_wait", log, *options)
    assert (done.returncode, done.stdout, done.stderr) == (status, said, "")


def test_wait_says_when_the_job_or_the_log_is_missing(log):
    assert "mentions no job 8" in run("condor_wait", log, "8").stderr
    missing = run("condor_wait", log.with_suffix(".absent"))
    assert missing.returncode == 1 and "No such file" in missing.stderr


def test_wait_outlasts_a_cluster_that_makes_its_jobs_late(log):
    log.write_text(event(35, -1) + event(0, 0) + event(5, 0))
    with subprocess.Popen([BIN / "condor_wait", "-status", log], stdout=subprocess.PIPE, text=True) as waiting:
        assert [waiting.stdout.readline() for _ in range(2)] == ["7.0.0 submitted\n", "7.0.0 completed\n"]
        with log.open("a") as file:
            file.write(event(0, 1) + event(9, 1) + event(36, -1))
        assert waiting.stdout.read() == "7.1.0 submitted\n7.1.0 aborted\nAll jobs done.\n"


def test_watch_q_follows_a_log(log):
    done = run("condor_watch_q", "-files", log, "-exit", "all,done", "-exit", "any,idle,3")
    assert done.returncode == 3
    assert done.stdout.splitlines()[1].split()[1:6] == ["1", "-", "1", "2", "7.0-1"]
    assert f"[{'#' * 39}{'-' * 39}]\n\nTotal: 2 jobs; 1 completed, 1 idle\n" in done.stdout
