"""Rules for what a job asks of a slot: its requests, its rank, and the Requirements composed from them."""

from __future__ import annotations

from pool_daemons.classad import Ad, Expr, embedded, evaluate, parse, unparse
from pool_daemons.errors import did_you_mean
from pool_daemons.jobs.status import GRID, JAVA, STANDARD, VANILLA, VM
from pool_daemons.submit.commands import COMMANDS
from pool_daemons.submit.job import KIB, MIB, comma_list, read_quantity
from pool_daemons.submit.program import in_container, runs_on_submit_host, universe
from pool_daemons.submit.transfer import transfer_mode, url_schemes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pool_daemons.classad import Stored
    from pool_daemons.submit.job import Attributes, Job

STANDARD_REQUESTS = {"request_cpus": 0, "request_memory": MIB, "request_disk": KIB, "request_gpus": 0}
NEAR_MISSES = ("request_cpu", "request_gpu", "request_gpus_memory", "request_gpu_memory")
# For each command, the property of a GPU that it bounds.
GPU_BOUNDS = {
    "gpus_minimum_capability": "Capability >=",
    "gpus_maximum_capability": "Capability <=",
    "gpus_minimum_memory": "GlobalMemoryMb >=",
    "gpus_minimum_runtime": "MaxSupportedVersion >=",
}
GUESSED_MEMORY = 128
OPERATING_SYSTEM_NAMES = {"opsys", "opsysandver", "opsyslongname", "opsysshortname", "opsysname", "opsyslegacy"}


def requests(job: Job) -> Attributes:
    attributes: Attributes = {}
    for name, unit in STANDARD_REQUESTS.items():
        attribute, text = COMMANDS[name].attribute, request_text(job, name)
        if text and text.lower() != "undefined":
            value = job.size(name, unit, text) if unit else job.expression(name, text)
            assert value is not None
            attributes[attribute] = value
    for key in job.keys:
        if key.startswith("request_") and key not in STANDARD_REQUESTS and key not in NEAR_MISSES:
            attributes |= custom_request(job, key)
    for key in job.keys:
        if key.startswith("my.request") and len(key) > len("my.request"):
            name = next((name for name in attributes if name.lower() == key[3:]), job.spelling(key)[3:])
            attributes.pop(name, None)
            if (value := job.expression(key)) is not None:
                attributes[name] = value
    return attributes


def unstated_memory(job: Job) -> Attributes:
    """Neither the user nor the site has chosen a size, so the request is only a guess."""
    if job.text("request_memory") or job.text("my.requestmemory") or job.of(memory_retries):
        return {}
    return {"MemoryUnstated": True} if job.of(requests).get("RequestMemory") == GUESSED_MEMORY else {}


def request_text(job: Job, name: str) -> str:
    if text := job.text(name):
        if STANDARD_REQUESTS[name] and text.isdecimal():
            insist_on_unit(job, name)
        return memory_steps(text)[0] if name == "request_memory" else text
    if job.of(universe)["JobUniverse"] == VM and name == "request_memory":
        return "MY.JobVMMemory"
    if str(job.of(universe).get("GridResource", "")).lower().startswith("batch"):
        return ""
    return job.knob("JOB_DEFAULT_" + name.replace("_", "").upper())


def insist_on_unit(job: Job, name: str) -> None:
    strictness = job.knob("SUBMIT_REQUEST_MISSING_UNITS").lower()
    cause = f"{name} has no unit, so it counts {'MiB' if STANDARD_REQUESTS[name] == MIB else 'KiB'}"
    if strictness == "error":
        raise job.error(name, cause, "This pool wants K, M, G or T after the number.")
    if strictness:
        job.warn(name, cause, "Put K, M, G or T after the number.")


def memory_steps(text: str) -> list[str]:
    """`1G, 4G` is a request and its retries. Without units it is more likely 1,024, which is left to be refused."""
    steps = comma_list(text)
    listed = "," in text and steps and all(step[-1].isalpha() and read_quantity(step, MIB) for step in steps)
    return steps if listed else [text]


def custom_request(job: Job, key: str) -> Attributes:
    resource = job.spelling(key)[len("request_") :]
    if len(resource) < 2 or not resource.isidentifier() or resource[0] == "_":
        return {}
    value = job.expression(key)
    if suggestion := did_you_mean(resource, [name.removeprefix("request_") for name in STANDARD_REQUESTS]):
        job.warn(key, f"{key} asks for a resource named {resource}", suggestion.replace("mean ", "mean request_"))
    return {} if value is None else {f"Request{resource}": value}


def asks_for(value: Stored | None, least: int = 0) -> bool:
    return value is not None and (not isinstance(value, int | float) or value > least)


def gpu_properties(job: Job) -> Attributes:
    if not any(name.lower() == "requestgpus" for name in job.of(requests)):
        return {}
    required = job.expression("my.requiregpus") or job.expression("require_gpus")
    attributes: Attributes = {}
    clauses = []
    for name, test in GPU_BOUNDS.items():
        if name == "gpus_minimum_runtime":
            value = runtime_version(job)
        else:
            value = job.size(name, MIB) if name == "gpus_minimum_memory" else job.expression(name)
        if value is not None:
            attributes[COMMANDS[name].attribute] = value
            if test.split()[0].lower() not in mentioned(required):
                clauses.append(f"{test} {COMMANDS[name].attribute}")
    if clauses:
        required = parse(" && ".join(clauses if required is None else [f"({unparse(required)})", *clauses]))
    return attributes if required is None else attributes | {"RequireGPUs": required}


def runtime_version(job: Job) -> Stored | None:
    """CUDA writes 11.2 as 11020."""
    major, dot, minor = job.text("gpus_minimum_runtime").partition(".")
    if not (major.isdecimal() and (minor.isdecimal() or not dot) and len(major + minor) < 9):
        return job.expression("gpus_minimum_runtime")
    return int(major) if int(major) >= 1000 else int(major) * 1000 + int(minor or 0) * 10


def memory_retries(job: Job) -> Attributes:
    """The sizes to try in turn, as RetryRequestMemory; or else NextRequestMemory, up to MaxRequestMemory."""
    name = "retry_request_memory"
    text = job.text(name) or ",".join(memory_steps(job.text("request_memory"))[1:])
    limit, increase = job.size(f"{name}_max", MIB), job.size(f"{name}_increase", MIB)
    sizes = [read_quantity(step, MIB) or 0 for step in comma_list(text)]
    if text and all(sizes):
        if sizes != sorted(set(sizes)):
            raise job.invalid(name, "a list of rising sizes")
        return {"RetryRequestMemory": parse("{" + ",".join(map(str, sizes)) + "}")}
    following = job.expression(name) if text else limit
    if not text and increase is not None:
        following = parse(f"RequestMemory + {increase}") if isinstance(increase, int) else increase
    if following is None:
        return {}
    if limit is None:  # then the request rises only once
        limit = parse(unparse(evaluate(following, Ad(job.of(requests)))))
        if not isinstance(limit, int | float):
            raise job.error(name, "the size to retry with is not a number", "Give a size, such as 4GB.")
    return {"NextRequestMemory": following, "MaxRequestMemory": limit}


def site_setting(job: Job, knob: str, vanilla_knob: str) -> str:
    is_vanilla = job.of(universe)["JobUniverse"] == VANILLA
    return (job.knob(vanilla_knob) if is_vanilla else "") or job.knob(knob)


def rank(job: Job) -> Attributes:
    job.expression("rank")
    terms = [job.text("rank") or site_setting(job, "DEFAULT_RANK", "DEFAULT_RANK_VANILLA")]
    terms = [term for term in [*terms, site_setting(job, "APPEND_RANK", "APPEND_RANK_VANILLA")] if term]
    value = job.expression("rank", " + ".join(bracketed(job, "rank", term) if terms[1:] else term for term in terms))
    return {"Rank": 0.0 if value is None else value}


def mentioned(value: Stored | None) -> set[str]:
    return {name for _, name in value.references} if isinstance(value, Expr) else set()


def requirements(job: Job) -> Attributes:
    """The user's clause, the pool's, and then those that neither has a say on."""
    clauses, named = [], set()
    for text in (job.text("requirements"), site_setting(job, "APPEND_REQUIREMENTS", "APPEND_REQ_VANILLA")):
        if text:
            named |= mentioned(job.expression("requirements", text))
            clauses.append(bracketed(job, "requirements", text))
    if job.text("requirements") and job.text("my.requirements"):
        job.warn("requirements", "+Requirements replaces this line", "Keep one of the two.")
    for resource in ("memory", "disk"):
        if resource in mentioned(job.expression("requirements")) and not job.text(f"request_{resource}"):
            job.warn("requirements", f"testing {resource} here reserves none", f"Set request_{resource} instead.")
    kind = job.of(universe)
    if kind["JobUniverse"] != GRID or str(kind["GridResource"]).lower().startswith("condor"):
        clauses += platform_clauses(job, named) + resource_clauses(job, named)
    if kind["JobUniverse"] != GRID and not runs_on_submit_host(job):
        clauses += file_clauses(job, named)
    return {"Requirements": job.expression("requirements", " && ".join(clauses)) or bool(not clauses)}


def bracketed(job: Job, name: str, text: str) -> str:
    """Only at the very end does a backslash leave the closing quote alone, as in "C:\\dir\\"."""
    if text.endswith('\\"') and (expression := job.expression(name, text)) is not None:
        text = embedded(expression)
    return f"({text})"


def platform_clauses(job: Job, named: set[str]) -> list[str]:
    kind = job.of(universe)
    if kind["JobUniverse"] == JAVA:
        return ["TARGET.HasJava"]
    clauses = [] if "arch" in named else [f"(TARGET.Arch == {unparse(job.knob('ARCH'))})"]
    if kind["JobUniverse"] == VM or in_container(job):
        from pool_daemons.submit.universes import host_clauses

        return clauses + host_clauses(kind)
    if not named & OPERATING_SYSTEM_NAMES:
        clauses.append(f"(TARGET.OpSys == {unparse(job.knob('OPSYS'))})")
    if kind["JobUniverse"] == STANDARD:
        clauses.append('stringListSubsetMatch(MY.LastCheckpointPlatform ?: "x86_64", TARGET.CheckpointPlatform ?: "")')
    return clauses


def resource_clauses(job: Job, named: set[str]) -> list[str]:
    asked = {name[len("Request") :].lower(): (name, value) for name, value in job.of(requests).items()}
    clauses = [] if "disk" in asked or "disk" in named else ["(TARGET.Disk >= DiskUsage)"]
    for resource in dict.fromkeys(["disk", "memory", "cpus", "gpus", *sorted(asked)]):
        name, value = asked.get(resource, ("", None))
        offered = f"TARGET.{name[len('Request') :]}"
        if not asks_for(value, 1 if resource == "cpus" else 0):
            continue
        if resource in named and resource not in ("disk", "memory"):
            continue
        if resource == "memory" and job.of(universe)["JobUniverse"] == VM:
            continue
        if resource == "gpus" and "RequireGPUs" in job.of(gpu_properties):
            clauses.append("(countMatches(MY.RequireGPUs, TARGET.AvailableGPUs) >= RequestGPUs)")
        elif isinstance(value, str) and f"request_{resource}" not in STANDARD_REQUESTS:
            clauses.append(f"regexp({name}, {offered})")
        else:
            clauses.append(f"({offered} >= {name})")
    return clauses


def file_clauses(job: Job, named: set[str]) -> list[str]:
    should = job.of(transfer_mode)["ShouldTransferFiles"]
    shared = [] if "filesystemdomain" in named else ["(TARGET.FileSystemDomain == MY.FileSystemDomain)"]
    if should == "NO":
        return shared
    if "hasfiletransfer" in named:
        return []
    schemes = comma_list(str(job.of(url_schemes).get("WantTransferPluginMethods", "")))
    tests = [f'stringListIMember("{scheme}", TARGET.HasFileTransferPluginMethods)' for scheme in schemes]
    transferred = f"({' && '.join(['TARGET.HasFileTransfer', *tests])})"
    return [f"({shared[0]} || {transferred})" if should == "IF_NEEDED" and shared else transferred]
