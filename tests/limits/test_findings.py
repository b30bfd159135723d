"""What fuzzing and reading for limits found, each as the user would have met it."""

import contextlib
import os

import msgpack
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pool_daemons.classad import embedded, evaluate, long_form, parse, parse_ads, to_stored
from pool_daemons.commands.submitting import add_jobs
from pool_daemons.config import from_text
from pool_daemons.errors import PoolError
from pool_daemons.submit import Submission
from pool_daemons.submit.commands import COMMANDS
from pool_daemons.transfer.records import END, FILE, TransferError, record
from pool_daemons.transfer.unpacking import Scratch, unpack

JOB = "executable = /bin/true\n"


@settings(derandomize=True, deadline=None)
@given(st.text('\\"a ', max_size=6))
def test_a_string_reads_back_whatever_follows_it(text):
    assert evaluate(parse(f'{{{embedded(text)}, "next"}}', old=True)) == [text, "next"]
    (ad,) = parse_ads(long_form([("List", to_stored([text, text])), ("Text", text)]))
    assert ad.evaluate("List") == [text, text] and ad["Text"] == text


def test_requirements_may_end_in_a_backslash(desk):
    desk.write("job.sub", JOB + '+Folder = "C:\\data\\"\nrequirements = Folder == "C:\\data\\"\nqueue')
    desk.run("condor_submit", "-dry-run", "ads", "job.sub")
    (job,) = parse_ads(desk.read("ads"))
    assert job["Folder"] == "C:\\data\\" and evaluate(job["Requirements"].conjuncts()[0], job) is True


def test_the_linter_names_a_file_of_rows_that_is_not_text(desk, refusal):
    desk.write("job.sub", JOB + "queue from rows\n")
    (desk.work / "rows").write_text("one\n", "utf-16")
    assert "rows:1:1" in (said := refusal("poolctl", "lint", "--no-pool", "job.sub")) and "UTF-8" in said


@pytest.mark.parametrize("value", ["1e300", "-1e300", "9" * 400, "$INT(Zero,%c)", "\udcff", "[a=1]"], ids=ascii)
def test_every_submit_command_takes_or_refuses_an_awkward_value(tmp_path, value):
    config, taken = from_text(""), 0
    for command in COMMANDS:
        text = f"{JOB}Zero = 0\nrequest_gpus = 1\nmax_retries = 1\n{command} = {value}\nqueue"
        with contextlib.suppress(PoolError):
            (cluster,) = Submission(text, "job.sub", config, str(tmp_path), dry_run=True).clusters(lambda: 1)
            taken += bool(msgpack.packb(list(add_jobs(cluster))))
    assert 0 < taken < len(COMMANDS)


def test_a_size_of_hundreds_of_digits_is_refused():
    with pytest.raises(PoolError, match="not a size"):
        from_text(f"MAX_SCHEDD_LOG = {'9' * 400} Mb").size("MAX_SCHEDD_LOG")


def test_a_macro_cannot_make_a_nul_byte():
    with pytest.raises(PoolError, match=r"line 2: .* NUL byte"):
        from_text("Zero = 0\ninclude : $INT(Zero,%c)")


@pytest.mark.parametrize("name", [b"a/" * 1500 + b"a", b"a" * 60_000], ids=["deep", "long"])
def test_a_stream_with_a_name_past_the_limits_is_refused(tmp_path, name):
    with pytest.raises(TransferError, match="too long or too deep"):
        unpack([record(FILE, name) + record(END)], Scratch(os.fsencode(tmp_path)))
    assert not os.listdir(tmp_path)


def test_a_number_may_stand_beside_a_blank_that_int_does_not_know():
    config = from_text("N = \x1c2\nA = $EVAL(N)\nSIZE = 2\x1cKb")
    assert config.text("A") == "2" and config.size("SIZE") == 2048
