"""Apptainer on this host: what it is seen to do, and the command that runs a job in a container."""

import os
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from pool_daemons.classad import Scope, Stored
from pool_daemons.config import Config
from pool_daemons.errors import PoolError
from pool_daemons.jobs import launch, sandbox, values
from pool_daemons.jobs.arguments import knob_words
from pool_daemons.jobs.launch import raw
from pool_daemons.programs import output_of
from pool_daemons.wire.files import STDERR
from pool_daemons.wire.processes import Spawn

Facts = dict[str, Stored | None]

ANY_IMAGE = ("HasContainer", "HasSingularity", "HasSandboxImage")
PACKED_IMAGES = ("HasSIF", "HasDockerURL", "HasDocker")  # Apptainer turns a Docker image into a SIF file
NO_CONTAINERS: Facts = dict.fromkeys([*ANY_IMAGE, *PACKED_IMAGES, "SingularityVersion", "UnpacksSIF", "ContainerError"])
# Nothing of the host is shared but what is bound, and the job's variables are not read as shell text.
ISOLATION = ("--contain", "--ipc", "--cleanenv", "--no-eval")
SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
SYSTEM_DIRECTORIES = ("bin", "lib", "lib64", "usr")
OWN_FAILURE = 255


@dataclass(frozen=True)
class Apptainer:
    program: str = ""
    arguments: tuple[str, ...] = ()
    binds: tuple[str, ...] = ()

    def environment(self, cache: str, temporary: str) -> dict[str, str]:
        return {
            "PATH": f"{os.path.dirname(self.program)}:{SYSTEM_PATH}",  # its helpers may lie beside it
            "APPTAINER_CONFIGDIR": cache,
            "APPTAINER_CACHEDIR": cache,
            "APPTAINER_TMPDIR": temporary,
        }


def read_apptainer(config: Config) -> Apptainer:
    named = config.text("SINGULARITY")
    is_asked_for = "SINGULARITY" in map(str.upper, config.names())
    program = shutil.which(named) or (named if is_asked_for else "")
    binds = config.text("SINGULARITY_BIND_EXPR").strip('"').replace(",", " ").split()
    return Apptainer(program, tuple(knob_words(config, "SINGULARITY_EXTRA_ARGUMENTS")), tuple(binds))


def checked_facts(apptainer: Apptainer) -> Facts:
    """Run a program in each kind of image. The image is empty, and borrows this host's programs."""
    facts = dict(NO_CONTAINERS)
    if not apptainer.program:
        return facts
    try:
        with tempfile.TemporaryDirectory() as directory:
            try_images(apptainer, directory, facts)
    except (OSError, PoolError) as error:
        what = "SIF and Docker images" if facts["HasContainer"] else "containers"
        facts["ContainerError"] = f"{what} do not run here: {' '.join(str(error).split())}"
    return facts


def try_images(apptainer: Apptainer, directory: str, facts: Facts) -> None:
    tree, packed = f"{directory}/tree", f"{directory}/image.sif"
    borrowed = [f"/{name}" for name in SYSTEM_DIRECTORIES if os.path.exists(f"/{name}")]
    for path in (*borrowed, "/etc", "/tmp", "/var/tmp", "/proc", "/sys", "/dev"):
        Path(tree + path).mkdir(parents=True)

    def ask(*words: str) -> str:
        return output_of(apptainer.program, "--silent", *words, environment=apptainer.environment(directory, directory))

    def run(image: str, *options: str) -> None:
        places = ("--home", directory, "--bind", ",".join(borrowed))
        if ask("exec", *ISOLATION, *places, *options, *apptainer.arguments, image, "/bin/echo", "in") != "in\n":
            raise PoolError(f"{apptainer.program} did not run the test program")

    run(tree)
    facts |= dict.fromkeys(ANY_IMAGE, True) | {"SingularityVersion": ask("version").strip()}
    ask("build", packed, tree)
    try:
        run(packed)
    except PoolError:  # mounting needs FUSE, or a setuid installation
        run(packed, "--unsquash")
        facts["UnpacksSIF"] = True
    facts |= dict.fromkeys(PACKED_IMAGES, True)


def is_wanted(job: Scope) -> bool:
    return job.lookup("wantcontainer") is True or job.lookup("wantdocker") is True


def image_of(job: Scope, spawn: Spawn, transfers: bool) -> bytes:
    if name := values.text(job, "dockerimage"):
        return b"docker://" + raw(name.removeprefix("docker://"))
    name, origin = values.text(job, "containerimage"), values.text(job, "containerimagefullpath")
    if transfers and origin in values.names(job, "transferinput"):
        preserve = values.flag(job, "preserverelativepaths") and not sandbox.is_url(origin)
        return os.path.join(spawn.directory, sandbox.arrival_name(origin, preserve))
    return raw(name) if sandbox.is_url(name) else raw(os.path.join(values.text(job, "iwd", "/"), origin or name))


def put_inside(apptainer: Apptainer, spawn: Spawn, job: Scope, slot: Scope, transfers: bool) -> None:
    """Turn the job's process into the Apptainer that runs it."""
    scratch, image = spawn.environment[b"_CONDOR_SCRATCH_DIR"], image_of(job, spawn, transfers)
    inside = raw(values.text(job, "containertargetdir")) or spawn.directory
    binds = [(scratch, b"/tmp"), (scratch, b"/var/tmp"), (scratch, scratch)]  # in this order, should one hide another
    binds += [(spawn.directory, spawn.directory), (spawn.directory, inside)]
    command = [spawn.program, *spawn.argv[1:]]
    if not sandbox.sends_program(job):  # it is the image's own, or else the image's default command runs
        command = [*filter(None, [raw(values.text(job, "cmd"))]), *spawn.argv[1:]]
    elif not transfers:
        binds.append((spawn.program, spawn.program))
    options = [*ISOLATION, *apptainer.arguments, *(f"--bind={bind}" for bind in apptainer.binds)]
    options += ["--unsquash"] if values.flag(slot, "unpackssif") and not values.flag(job, "wantsandboximage") else []
    options += ["--nv"] if values.text(slot, "assignedgpus") else []
    options += ["--net", "--network=none"] if values.text(job, "dockernetworktype").lower() == "none" else []
    # As under Docker, the image's entry point gets the command as its arguments.
    keeps_entry = values.flag(job, "wantdocker") and not values.flag(job, "dockeroverrideentrypoint")
    action = b"run" if keeps_entry or not values.text(job, "cmd") else b"exec"
    spawn.program = raw(apptainer.program)
    spawn.argv = [spawn.program, b"--silent", action, *map(raw, options), b"--home", scratch, b"--pwd", inside]
    spawn.argv += [mount(*bind) for bind in dict.fromkeys(binds)] + [image, *command]
    own = apptainer.environment(os.fsdecode(os.path.dirname(scratch)) + "/images", os.fsdecode(scratch))
    passed_on = {b"APPTAINERENV_" + name: value for name, value in spawn.environment.items() if name != b"HOME"}
    spawn.environment |= passed_on | {raw(name): raw(value) for name, value in own.items()}
    if spawn.stderr == raw(launch.NULL):
        spawn.stderr = scratch + b"." + STDERR  # where Apptainer says why it failed


def mount(source: bytes, destination: bytes) -> bytes:
    """The fields are CSV, so a path may hold commas and colons, which --bind would split at."""
    fields = (b"type=bind", b"source=" + source, b"destination=" + destination)
    return b"--mount=" + b",".join(b'"' + field.replace(b'"', b'""') + b'"' for field in fields)


def failure(status: int, stderr_tail: str) -> str:
    """Why the container never started, if that is how the run ended."""
    _, fatal, cause = stderr_tail.rpartition("FATAL:")
    return f"its container did not start: {cause.strip()}" if fatal and status == OWN_FAILURE else ""
