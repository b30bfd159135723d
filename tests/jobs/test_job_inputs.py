import base64
import http.server
import os
import threading

import pytest
from pools import EXECUTING, HELD, until

AWKWARD = ["two words", "it's", 'say "hi"', "-rf", "caf\u00e9", "latin\udce9", "a;b=c", "back\\slash", "n" * 255]


def test_awkward_names_can_be_listed(pool):
    for name in AWKWARD:
        (pool.work / name).write_bytes(os.fsencode(name) + b"\n")
    pool.script("list.sh", 'for name in ./*; do case "$name" in *.sh|./_condor*) ;; *) cat "$name";; esac; done')
    pool.submit(f"executable = list.sh\noutput = out\ntransfer_input_files = {', '.join(AWKWARD)}").wait()
    assert sorted(pool.read("out").splitlines()) == sorted(AWKWARD)


def test_a_tree_makes_the_round_trip_unchanged(pool):
    for name in [*AWKWARD, "comma, too", "line\nbreak", " padded ", "deep/" * 60 + "file"]:
        pool.write(f"tree/{name}", name)
    pool.write("tree/empty")
    pool.write("tree/program", "#!/bin/sh\n", 0o751)
    pool.write("tree/read-only", "kept", 0o444)
    (pool.work / "tree/empty directory").mkdir()

    def contents(root):
        return {
            path.relative_to(root): path.is_file() and (path.read_bytes(), path.stat().st_mode)
            for path in root.rglob("*")
        }

    pool.submit_script("mv tree copy", "transfer_input_files = tree\ntransfer_output_files = copy").wait()
    assert contents(pool.work / "copy") == contents(pool.work / "tree")


@pytest.mark.parametrize("transfer", ["YES", "NO"])
def test_the_program_and_its_streams_may_have_awkward_names(pool, transfer):
    pool.script("my dir/-run it\udcff", 'basename "$0"; cat; echo problem >&2')
    pool.write("my dir/-in \udcfe", "text\n")
    pool.submit(f"""
        executable = my dir/-run it\udcff
        input = my dir/-in \udcfe
        output = my dir/-out \udcfd
        error = my dir/-err 'q'
        should_transfer_files = {transfer}
    """).wait()
    assert pool.read("my dir/-out \udcfd") == "-run it\udcff\ntext\n"
    assert pool.read("my dir/-err 'q'") == "problem\n"


def test_links_are_followed_and_what_holds_no_data_is_skipped(pool):
    pool.write("elsewhere/file", "behind a link")
    (data := pool.work / "data").mkdir()
    (data / "to-file").symlink_to("../elsewhere/file")
    (data / "to-directory").symlink_to("../elsewhere")
    (data / "dangling").symlink_to("nowhere")
    os.mkfifo(data / "pipe")
    pool.submit_script("find data ! -type d -printf '%y %p\\n' | sort", "transfer_input_files = data").wait()
    assert pool.read("out") == "f data/to-directory/file\nf data/to-file\n"


def test_one_input_reached_by_several_routes_arrives_once(pool):
    pool.write("data", "text")
    pool.submit_script("cat - data", "input = data\ntransfer_input_files = data, ./data, ./, job0.sh").wait()
    assert pool.read("out") == "texttext"


def test_relative_paths_can_be_kept_both_ways(pool):
    pool.write("a/x", "first")
    pool.write("b/x", "second")
    pool.submit_script(
        "mkdir -p r/s; cat a/x b/x > r/s/both",
        "transfer_input_files = a/x, b/x\ntransfer_output_files = r/s/both\npreserve_relative_paths = true",
    ).wait()
    assert pool.read("r/s/both") == "firstsecond"


@pytest.mark.parametrize(
    ("damage", "listed", "cause"),
    [
        ("chmod 0 a/file", "a", "a/file: Permission denied"),
        ("ln -s .. a/up", "a", "links to a directory that contains it"),
        ("rm a/file; mkfifo a/file", "a/file", "a/file is not an ordinary file"),
        ("echo other > b/file", "a/, b/", "two inputs would both be named file"),
        ("rm job0.sh; mkdir job0.sh", "a", "job0.sh is not an ordinary file"),
    ],
)
def test_an_input_that_cannot_be_sent_holds_the_job_before_it_runs(pool, damage, listed, cause):
    pool.write("a/file", "text")
    pool.write("b/another")
    job = pool.submit_script("true", f"transfer_input_files = {listed}\nhold = true")
    pool.run("sh", "-c", damage)
    pool.run("condor_release", job)
    reason = job.event(HELD)
    assert cause in reason and "Code 13 " in reason
    assert not job.events(EXECUTING)


def test_files_already_on_the_worker_are_used_where_they_are(pool):
    given, kept = pool.write("given", "text"), pool.work / "kept"
    pool.submit(f"""
        executable = /bin/cat
        transfer_executable = false
        input = {given}
        transfer_input = false
        output = {kept}
        transfer_output = false
    """).wait()
    assert kept.read_text() == "text"


class Files(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        login = "Basic " + base64.b64encode(b"user:s3cret").decode()
        refused = self.path == "/missing" or (self.path == "/private" and self.headers["Authorization"] != login)
        self.send_response(404 if refused else 302 if self.path == "/moved" else 200)
        self.send_header("Location", "/new-place")
        self.send_header("Content-Length", str(1 << 50 if self.path in ("/short", "/endless") else len(self.path)))
        self.end_headers()
        try:
            self.wfile.write(self.path.encode())
            while self.path == "/endless":
                self.server.asked.set()
                self.wfile.write(bytes(1 << 16))
                self.server.hung_up.wait(0.005)
        except ConnectionError:
            self.server.hung_up.set()

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Files) as server:
        server.host = f"127.0.0.1:{server.server_port}"
        server.asked, server.hung_up = threading.Event(), threading.Event()
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_urls_are_fetched_even_where_the_file_system_is_shared(pool, server):
    local = pool.write("far/away", "file")
    urls = [f"http://{server.host}/{path}" for path in ("moved", "a b?token=1", "\udce9")]
    urls += [f"http://user:s3cret@{server.host}/private", f"file://{local}"]
    pool.submit_script(
        "for name in - moved 'a b' \udce9 private away; do cat \"$name\"; echo; done",
        f"""
        should_transfer_files = IF_NEEDED
        input = http://{server.host}/std%20in
        transfer_input_files = {",".join(urls)}
        """,
    ).wait()
    assert pool.read("out").split() == ["/std%20in", "/new-place", "/a%20b?token=1", "/%E9", "/private", "file"]
    assert not (pool.work / "moved").exists()


@pytest.mark.parametrize(("path", "cause"), [("missing", "Subcode 404"), ("short", "hung up early")])
def test_a_failed_download_is_explained_without_its_password(pool, server, path, cause):
    reason = pool.submit_script("true", f"transfer_input_files = http://user:s3cret@{server.host}/{path}").event(HELD)
    assert cause in reason and f"{server.host}/{path}" in reason and "s3cret" not in reason


def test_allowed_job_duration_ends_a_download_and_its_scratch_directory(pool, server):
    job = pool.submit_script("true", f"transfer_input_files = http://{server.host}/endless\nallowed_job_duration = 1")
    assert "Code 46 " in job.event(HELD)
    assert server.hung_up.wait(30) if server.asked.is_set() else not job.events(EXECUTING)
    until(lambda: not list(pool.root.glob("execute/*/dir_*")))
