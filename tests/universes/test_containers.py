"""Real Apptainer, on images built here from this machine's own shell."""

import gzip
import hashlib
import http.server
import io
import json
import os
import re
import shutil
import subprocess
import tarfile
import tempfile
import threading
from pathlib import Path

import pytest
from hosts import Host
from pools import HELD, Pool, need, until

from pool_daemons.keys import authority

pytestmark = [pytest.mark.slow, pytest.mark.ci]
NOBODY = 65534
SCRIPT = 'read mark < /mark; echo "$mark|$WORDS|$1"; [ -e /etc/debian_version ] && echo leak; echo made > made; exit 3'


def build_tree(tree):
    shell = os.path.realpath("/bin/sh")
    for library in re.findall(r"/\S+", subprocess.run(["ldd", shell], capture_output=True, text=True).stdout):
        (tree / library[1:]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(library, tree / library[1:])
    for name in ("bin", "etc", "tmp", "var/tmp", "proc", "sys", "dev"):
        (tree / name).mkdir(parents=True, exist_ok=True)
    shutil.copy(shell, tree / "bin/sh")
    (tree / "mark").write_text("inside\n")


@pytest.fixture(scope="module")
def desk():
    """As an ordinary user, since that is how jobs run."""
    apptainer = need("apptainer")
    with tempfile.TemporaryDirectory() as directory:
        pool = Pool(Path(directory), f"SINGULARITY = {apptainer}\nSINGULARITY_EXTRA_ARGUMENTS = --no-https")
        build_tree(pool.work / "tree")
        if os.geteuid() == 0:
            subprocess.run(["chown", "-R", f"{NOBODY}:{NOBODY}", directory], check=True)
            pool.prefix = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
        own = {"PATH": f"{os.path.dirname(apptainer)}:{os.defpath}", "APPTAINER_CONFIGDIR": directory}
        pool.run(apptainer, "build", "image.sif", "tree", env=own | {"APPTAINER_CACHEDIR": directory})
        pool.start()
        until(lambda: pool.out("condor_status", "-af", "HasSIF ?: ContainerError") != "undefined\n")
        assert pool.out("condor_status", "-af", "ContainerError ?: HasSIF") == "true\n"
        yield pool
        pool.stop()


@pytest.fixture(scope="module")
def registry(desk):
    """A Docker registry on loopback, with one image whose entry point announces itself."""
    with tarfile.open(fileobj=(layer := io.BytesIO()), mode="w") as archive:
        archive.add(desk.work / "tree", ".")
    served = {}

    def store(kind, data):
        served[digest := f"sha256:{hashlib.sha256(data).hexdigest()}"] = f"application/vnd.oci.image.{kind}", data
        return {"mediaType": served[digest][0], "digest": digest, "size": len(data)}

    settings = {
        "architecture": {"x86_64": "amd64", "aarch64": "arm64"}[os.uname().machine],
        "os": "linux",
        "config": {"Entrypoint": ["/bin/sh", "-c", 'echo entry; exec "$@"', "-"], "Cmd": ["sh", "-c", "echo default"]},
        "rootfs": {"type": "layers", "diff_ids": [f"sha256:{hashlib.sha256(layer.getvalue()).hexdigest()}"]},
    }
    manifest = {
        "schemaVersion": 2,
        "mediaType": "application/vnd.oci.image.manifest.v1+json",
        "config": store("config.v1+json", json.dumps(settings).encode()),
        "layers": [store("layer.v1.tar+gzip", gzip.compress(layer.getvalue()))],
    }
    served["1"] = served[store("manifest.v1+json", json.dumps(manifest).encode())["digest"]]
    served[""] = "application/json", b"{}"

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            kind, data = served.get(self.path.rpartition("/")[2], ("", b""))
            self.send_response(200 if kind else 404)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(data)))
            self.send_header("Docker-Content-Digest", f"sha256:{hashlib.sha256(data).hexdigest()}")
            self.end_headers()
            self.wfile.write(data if self.command == "GET" else b"")

        do_HEAD = do_GET

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"127.0.0.1:{server.server_port}/shell"
        server.shutdown()


def check_script(desk, text):
    (desk.work / "made").unlink(missing_ok=True)
    desk.submit_script(SCRIPT, f"arguments = \"'a $b'\"\nenvironment = \"WORDS='$(DOLLAR)(id) `x`'\"\n{text}").wait(3)
    assert desk.read("made") == "made\n"
    return desk.read("out")


@pytest.mark.parametrize("transfer", ["YES", "NO"])
@pytest.mark.parametrize("image", ["image.sif", "tree"])
def test_a_script_runs_inside_the_image(desk, image, transfer):
    text = f"container_image = {image}\nshould_transfer_files = {transfer}\nrequest_memory = 500"
    assert check_script(desk, text) == "inside|$(id) `x`|a $b\n"


def test_the_images_own_program_in_a_target_directory(desk):
    text = "container_image = image.sif\ncontainer_target_dir = /srv\nexecutable = sh\ntransfer_executable = false"
    desk.submit(f'{text}\narguments = "-c pwd"\noutput = out\nshould_transfer_files = YES').wait()
    assert desk.read("out") == "/srv\n"


def test_docker_images(desk, registry):
    common = "request_memory = 1000\nshould_transfer_files = YES\n"
    assert check_script(desk, f"{common}container_image = docker://{registry}:1") == "inside|$(id) `x`|a $b\n"
    docker = f"{common}universe = docker\ndocker_image = {registry}:1\n"
    assert check_script(desk, docker) == "entry\ninside|$(id) `x`|a $b\n"
    assert check_script(desk, docker + "docker_override_entrypoint = true").startswith("inside")
    desk.submit(docker + "output = out").wait()
    assert desk.read("out") == "entry\ndefault\n"


def test_an_image_that_cannot_be_had_holds_the_job(desk, registry):
    job = desk.submit(f"container_image = docker://{registry}:missing\nexecutable = /bin/true")
    assert "container did not start" in job.event(HELD) and "shell:missing" in job.event(HELD)


def test_the_slots_memory_limit_holds_inside(desk):
    grow = 'text=x; while :; do text="$text$text"; [ ${#text} -lt 200000000 ] || break; done; while :; do :; done'
    assert "memory" in desk.submit_script(grow, "container_image = tree\nrequest_memory = 100").event(HELD)


def test_a_host_whose_apptainer_fails_says_so_and_takes_no_job(start_pool):
    pool = start_pool("SINGULARITY = /bin/false")
    job = pool.submit("container_image = docker://example\nexecutable = /bin/true")
    until(lambda: "/bin/false ended with status 1" in pool.out("condor_status", "-af", "ContainerError"))
    assert pool.out("condor_status", "-af", "HasContainer") == "undefined\n" and job.queued("JobStatus") == [["1"]]


def test_the_example(desk):
    shutil.copytree(desk.work, work := desk.root / "example", symlinks=True)
    desk.work, earlier = work, desk.work
    try:
        assert desk.run_example("container", "chmod", "-R", "a+rwX", ".") == "in image.sif\n"
    finally:
        desk.work = earlier


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can make a host with several accounts")
def test_in_a_system_pool_it_runs_under_the_jobs_account(desk):
    host = Host("head.pool.test", "127.0.0.1", "COLLECTOR, NEGOTIATOR, SCHEDD, STARTD", ada=2001)
    try:
        settings = f"CONDOR_HOST = 127.0.0.1\nSINGULARITY = {need('apptainer')}\n"
        host.write("condor_config", (host.files / "condor_config").read_text() + settings)
        shutil.copy(desk.work / "image.sif", host.files / "image.sif")
        authority.create(host.keys)
        host.enroll(host.keys, ["manager", "submit", "execute"])
        host.start()
        until(lambda: "true" in host.attempt("ada", "condor_status", "-af", "HasSIF").stdout, 60)
        script = (
            "read mark < /mark; while read name id _; do [ $name != Uid: ] || echo $mark $id; done < /proc/self/status"
        )
        job = host.submit("ada", script, "container_image = /srv/image.sif\nshould_transfer_files = YES")
        assert host.output_of("ada", job) == "inside 2001\n"
    finally:
        host.close()
