import os
import re

import pytest
from pools import ABORTED, EXECUTING, HELD, TERMINATED, until


def left_behind(job):
    found = re.search(r"Not transferred from the scratch directory: (.*)", job.event(TERMINATED))
    return found[1].split(", ") if found else []


def test_new_files_with_awkward_names_come_back(pool):
    names = ["two words", "a,b", "line\nbreak", "-rf", "latin\udce9", ".hidden", "n" * 255]
    pool.submit_script("\n".join(f"echo made > './{name}'" for name in names)).wait()
    assert [pool.read(name) for name in names] == ["made\n"] * len(names)
    assert not list(pool.work.glob(".condor*"))


def test_remaps_of_every_form(pool):
    (pool.work / "there").mkdir()
    elsewhere = pool.work / "absolute"
    remaps = f"a=new/deep/a2; b = there; c=made/; d={elsewhere}; e=/dev/null; x\\;y\\=z=plain; tree=moved; out=said"
    pool.submit_script(
        "echo hello; mkdir -p tree one two; for f in a b c d e 'x;y=z' tree/f one/same two/same; do echo $f > $f; done",
        f"""
        transfer_output_files = a, b, c, d, e, x;y=z, tree, one/same, two/same
        transfer_output_remaps = "{remaps}; one/same = first; two/same = second"
        """,
    ).wait()
    found = {str(path.relative_to(pool.work)): path for path in pool.work.rglob("*") if path.is_file()}
    assert {name: path.read_text().strip() for name, path in found.items() if not name.startswith("job")} == {
        "new/deep/a2": "a",
        "there/b": "b",
        "made/c": "c",
        "absolute": "d",
        "plain": "x;y=z",
        "moved/f": "tree/f",
        "first": "one/same",
        "second": "two/same",
        "said": "hello",
        "err": "",
    }


@pytest.mark.parametrize(
    ("body", "commands", "name", "kept", "spare"),
    [
        ("mkdir a b; echo 1 > a/x; echo 2 > b/x", "transfer_output_files = a/x, b/x", "x", "2\n", "1\n"),
        ("echo 1 > a; echo 2 > b", 'transfer_output_remaps = "a = x; b = ./x"', "x", "2\n", "1\n"),
        ("echo 1; echo 2 > out", "", "out", "2\n", "1\n"),
        ("echo 1; echo 2 > out", "stream_output = true", "out", "1\n", "2\n"),
    ],
)
def test_two_outputs_with_one_name_are_both_kept(pool, body, commands, name, kept, spare):
    job = pool.submit_script(body, commands).wait()
    assert f"kept as {name}.{job}.0.1" in job.event(TERMINATED)
    assert (pool.read(name), pool.read(f"{name}.{job}.0.1")) == (kept, spare)


@pytest.mark.parametrize("body", ["echo same | tee out", "echo same > out"])
def test_a_namesake_that_adds_nothing_is_not_kept(pool, body):
    pool.submit_script(body).wait()
    assert [path.read_text() for path in pool.work.glob("out*")] == ["same\n"]


def test_an_output_never_replaces_the_log(pool):
    job = pool.submit_script("echo mine > job.log").wait()
    assert job.story() == [0, EXECUTING, TERMINATED]
    assert pool.read(f"job.log.{job}.0.1") == "mine\n"


@pytest.mark.parametrize(
    "commands", ["error = out", "error = ./out", "error = out\nstream_error = true", "error = out\nuniverse = local"]
)
def test_output_and_error_can_share_a_file(pool, commands):
    pool.submit_script("echo 1; echo 2 >&2; echo 3", commands).wait()
    assert pool.read("out") == "1\n2\n3\n"


def test_the_whole_scratch_directory_comes_back_without_the_pools_files(pool):
    (pool.work / "results").mkdir()
    pool.submit_script(
        "mkdir d; touch a d/b", "initialdir = results\nlog = ../job.log\ntransfer_output_files = ."
    ).wait()
    assert sorted(os.listdir(pool.work / "results")) == ["a", "d", "err", "job0.sh", "out"]


@pytest.mark.parametrize(
    ("commands", "expected"),
    [
        ("", ["data/changed", "data/new", "link", "pipe", "r/"]),
        ("transfer_output_files = r/wanted", ["data/changed", "data/new", "link", "pipe", "r/link", "r/other", "top"]),
        ("transfer_output_files = r, data, top", ["link", "pipe", "r/link"]),
    ],
)
def test_the_log_lists_what_was_left_behind(pool, commands, expected):
    for name in ("changed", "untouched"):
        os.utime(pool.write(f"data/{name}"), (0, 0))
    body = """
        mkdir r; echo x | tee data/changed data/new top r/wanted r/other
        mkfifo pipe; ln -s nowhere link; cp -P link r
    """
    assert left_behind(pool.submit_script(body, f"transfer_input_files = data\n{commands}")) == expected


def test_a_long_list_of_leftovers_is_cut_short(pool):
    names = left_behind(pool.submit_script("touch $(seq 100 199)", 'transfer_output_files = ""'))
    assert names == [*map(str, range(100, 120)), "and 80 more"]


def test_a_sparse_file_stays_sparse(pool):
    pool.submit_script("echo start > big; truncate -s 40M big; echo end >> big; truncate -s 64M big").wait()
    data = (pool.work / "big").read_bytes()
    assert len(data) == 64 << 20 and data.find(b"end\n") == 40 << 20 and data.replace(b"\0", b"") == b"start\nend\n"
    assert (pool.work / "big").stat().st_blocks * 512 < 4 << 20


def test_existing_destinations_keep_their_links_and_privacy(pool):
    pool.write("private", "old", 0o600)
    (pool.work / "linked").symlink_to(pool.write("store/target", "old"))
    pool.write("locked/file", "a longer old text").parent.chmod(0o555)
    pool.write("frozen", "old", 0o444)
    pool.submit_script("echo new | tee private linked frozen; chmod 444 frozen", "output = locked/file").wait()
    assert {pool.read(name) for name in ("private", "store/target", "locked/file", "frozen")} == {"new\n"}
    assert (pool.work / "private").stat().st_mode & 0o777 == 0o600 and (pool.work / "linked").is_symlink()


@pytest.mark.parametrize(
    ("before", "after", "cause"),
    [
        ("echo old > a; chmod 444 a", "", "Permission denied"),
        ("mkdir a", "", "Is a directory"),
        ("ln -s /dev/full a", "", "No space left on device"),
        ("", "chmod 0 a", "cannot read a: Permission denied"),
    ],
)
def test_one_output_that_fails_holds_the_job_and_the_rest_arrive(pool, before, after, cause):
    pool.run("sh", "-c", before)
    reason = pool.submit_script(f"echo new | tee a b; {after}").event(HELD)
    assert cause in reason and "Code 12 " in reason
    assert (pool.read("b"), pool.read("out")) == ("new\n", "new\n")
    assert not list(pool.work.glob(".condor*"))


def test_a_crash_is_named_before_the_output_that_it_left_missing(pool):
    job = pool.submit_script(
        "printf 'bad \\377\\n...\\n005 (1.0.0)\\n' >&2; exit 7", "error =\ntransfer_output_files = a"
    )
    assert (
        job.event(HELD).splitlines()[1].startswith("\tthe job exited with code 7 (its stderr ends: bad \ufffd ... 005")
    )


@pytest.mark.parametrize("status", [0, 3])
def test_on_success_leaves_a_failed_jobs_files(pool, status):
    commands = "when_to_transfer_output = ON_SUCCESS\ntransfer_output_files = a"
    job = pool.submit_script(f"echo said; touch a; exit {status}", commands).wait(status)
    assert left_behind(job) == (["a"] if status else [])
    assert (pool.read("out"), (pool.work / "a").exists()) == ("said\n", status == 0)


def test_a_streamed_file_gets_the_last_words_of_a_removed_job(pool):
    job = pool.submit_script(
        "trap 'echo bye; exit' TERM; echo ready; await never",
        'stream_output = true\ntransfer_output_remaps = "out = watched"',
    )
    until(lambda: pool.read("watched") == "ready\n")
    pool.run("condor_rm", job)
    job.event(ABORTED)
    assert pool.read("watched") == "ready\nbye\n"


def test_a_spooled_job_needs_no_files_once_submitted_and_returns_them_when_asked(pool):
    pool.write("data/in put", "text")
    job = pool.submit_script(
        "mkdir r; cat 'data/in put' | tee r/copy",
        """
        transfer_input_files = data
        transfer_output_files = r
        transfer_output_remaps = "r = results"
        requirements = Go
        """,
        "-spool",
    )
    pool.run("rm", "-r", "data", "job0.sh")
    pool.run("condor_qedit", job, "Go", "true")
    job.wait()
    assert job.queued("JobStatus") == [["4"]] and not (pool.work / "results").exists()
    pool.run("condor_transfer_data", job)
    assert (pool.read("out"), pool.read("results/copy")) == ("text", "text")
    pool.run("condor_rm", job, check=False)
    until(lambda: not list(pool.root.glob(f"spool/users/*/{job}.0")))
