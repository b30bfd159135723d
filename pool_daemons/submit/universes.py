"""The attributes of the universes other than vanilla, local and scheduler."""

from __future__ import annotations

from pool_daemons.errors import PoolError
from pool_daemons.jobs.arguments import join_arguments, split_arguments, split_plain
from pool_daemons.jobs.grid_resource import Resource
from pool_daemons.jobs.status import MOST_NODES
from pool_daemons.submit.files import located, url_scheme
from pool_daemons.submit.job import MIB, comma_list, read_quantity, unquoted
from pool_daemons.submit.program import executable, initial_directory, word_list
from pool_daemons.submit.queue import words

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pool_daemons.submit.job import Attributes, Job

GRID_TYPES = ("condor", "batch", "arc", "ec2", "gce", "azure")
REGISTRIES = ("docker", "oras", "library")  # Apptainer fetches from these itself
VM_CLAUSES = [
    "(TARGET.HasVM =?= true)",
    "(TARGET.VM_Type == MY.JobVMType)",
    "(TARGET.VM_AvailNum > 0)",
    "(TARGET.TotalMemory >= MY.JobVMMemory)",
    "(TARGET.VM_Memory >= MY.JobVMMemory)",
]
CONTAINER_CLAUSES = {
    "WantDocker": "TARGET.HasDocker",
    "WantContainer": "TARGET.HasContainer",
    "WantDockerImage": "TARGET.HasDockerURL",
    "WantSIF": "TARGET.HasSIF",
    "WantSandboxImage": "TARGET.HasSandboxImage",
}


def needed(job: Job, name: str, example: str) -> str:
    if text := job.text(name):
        return text
    raise job.error("universe", f"a job of this universe needs {name}", f"Add, for example, {name} = {example}")


def java(job: Job) -> Attributes:
    return word_list(job, "java_vm_args", "JavaVMArgs", "JavaVMArguments") if job.text("java_vm_args") else {}


def with_main_class(job: Job, listed: Attributes) -> Attributes:
    from pool_daemons.submit.jars import unnamed_main_class

    given = split_arguments(str(listed.get("Arguments", ""))) or split_plain(str(listed.get("Args", "")))
    program, directory = str(job.of(executable)["Cmd"]), str(job.of(initial_directory)["Iwd"])
    jars = [located(directory, name) for name in comma_list(job.text("jar_files"))]
    if main := unnamed_main_class(program, jars, directory, given[0] if given else ""):
        return {"Arguments": join_arguments([main, *given])}
    if not given:
        fix = "Add, for example, arguments = Main, or give the JAR a Main-Class."
        raise job.error("universe", "the first argument of a Java job names its main class, and there is none", fix)
    return listed


def parallel(job: Job) -> Attributes:
    needed(job, "machine_count", "4")
    count = job.integer("machine_count") or 0
    if not 0 < count <= MOST_NODES:
        raise job.invalid("machine_count", f"a number from 1 to {MOST_NODES:,}")
    if job.text("process") not in ("", "0") and not job.submission.dry_run:
        fix = "HTCondor would join them into one. Give all the nodes in one machine_count, with one `queue`."
        job.warn("machine_count", "each queued job is a parallel job of its own, with its own node 0", fix)
    return {"MinHosts": count, "MaxHosts": count, "WantIOProxy": True, "JobRequiresSandbox": True}


def grid(job: Job) -> Attributes:
    resource = needed(job, "grid_resource", "batch slurm")
    if resource.split()[0].lower() not in GRID_TYPES and "$$(" not in resource:
        raise job.invalid("grid_resource", f"a line that starts with one of {', '.join(GRID_TYPES)}")
    if not job.submission.dry_run:
        try:
            Resource(resource)
        except PoolError as error:
            raise job.error("grid_resource", error.cause, error.fix) from None
        for name in ("stream_output", "stream_error", "checkpoint_exit_code", "concurrency_limits", "container_image"):
            if job.text(name).lower() not in ("", "false"):
                job.warn(name, f"{name} has no effect on a job that goes to Slurm")
    return {"GridResource": resource}


def virtual_machine(job: Job) -> Attributes:
    memory = read_quantity(needed(job, "vm_memory", "2GB"), MIB)
    if not memory:
        raise job.invalid("vm_memory", "a size above 0, such as 2GB")
    return {
        "JobVMType": needed(job, "vm_type", "kvm").lower(),
        "JobVMMemory": memory,
        "VMPARAM_vm_Disk": needed(job, "vm_disk", "disk.img:vda:w"),
        "JobVM_VCPUS": 1,
        "JobVMCheckpoint": False,
        "JobVMNetworking": False,
        "JobVMVNCConsole": False,
    }


def docker(job: Job) -> Attributes:
    if job.text("container_image"):
        raise job.error("container_image", "the docker universe takes no container_image", "Write docker_image.")
    return {"WantDocker": True, "DockerImage": unquoted(needed(job, "docker_image", "debian:12")), **services(job)}


def container(job: Job) -> Attributes:
    attributes: Attributes = {"WantContainer": True, **services(job)}
    if job.text("docker_image"):
        if job.text("container_image"):
            raise job.error("docker_image", "container_image is set as well", "Keep one of the two.")
        return attributes | {"DockerImage": unquoted(job.text("docker_image")), "WantDockerImage": True}
    image = unquoted(needed(job, "container_image", "docker://debian:12"))
    scheme = url_scheme(image)
    if scheme in REGISTRIES:
        return attributes | {"ContainerImage": image, "WantDockerImage": True, "ContainerImageSource": scheme}
    attributes["WantSIF" if image.endswith(".sif") else "WantSandboxImage"] = True
    if "WantSandboxImage" in attributes and not job.submission.dry_run:  # a transfer would follow its links
        if job.text("should_transfer_files").upper() in ("YES", "TRUE") and not image.startswith("/"):
            fix = "Workers must see it at the same path. To have it sent, pack it: apptainer build NAME.sif DIRECTORY."
            job.warn("container_image", "an image that is a directory is not transferred", fix)
        return attributes | {"ContainerImage": image, "ContainerImageSource": "local"}
    if image.startswith(tuple(job.config.items("CONTAINER_SHARED_FS"))) or not job.boolean("transfer_container", True):
        return attributes | {"ContainerImage": image, "ContainerImageSource": "local"}
    return attributes | {
        "ContainerImage": image.rstrip("/").rpartition("/")[2],
        "ContainerImageSource": scheme or "cedar",
        "ContainerImageFullPath": image,
    }


def services(job: Job) -> Attributes:
    names = job.text("container_service_names")
    attributes: Attributes = {"ContainerServiceNames": names} if names else {}
    for name in words(names):
        command = f"{name}_container_port".lower()
        needed(job, command, "8080")
        attributes[f"{name}_ContainerPort"] = job.integer(command) or 0
    return attributes


def host_clauses(kind: Attributes) -> list[str]:
    """What a host needs in order to run this container or virtual machine."""
    return VM_CLAUSES if "JobVMType" in kind else [test for want, test in CONTAINER_CLAUSES.items() if want in kind]


ATTRIBUTES = {
    "java": java,
    "parallel": parallel,
    "grid": grid,
    "vm": virtual_machine,
    "docker": docker,
    "container": container,
}
