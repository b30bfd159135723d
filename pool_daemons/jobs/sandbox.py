"""Which files travel with a job that runs in a scratch directory, and under which names."""

import os
import urllib.parse
from collections import Counter

from pool_daemons.classad import Scope
from pool_daemons.jobs import values
from pool_daemons.jobs.launch import NULL, path_of, raw
from pool_daemons.jobs.status import JAVA
from pool_daemons.wire.files import STDERR, STDOUT, Placement, Source
from pool_daemons.wire.processes import Spawn

URL_PUNCTUATION = "%/:=&?~#+!$,;'@()*[]"
LOG_KEYS = ("userlog", "dagmannodeslog")


def is_url(name: str) -> bool:
    scheme, found, _ = name.partition("://")
    return bool(found) and scheme.replace("+", "").isalnum()


def urls(job: Scope) -> list[str]:
    """In plain ASCII, with whatever else was typed in them escaped."""
    names = ([values.text(job, "in")] if travels(job, "in") else []) + values.names(job, "transferinput")
    return list(dict.fromkeys(urllib.parse.quote(raw(name), URL_PUNCTUATION) for name in names if is_url(name)))


def travels(job: Scope, stream: str) -> bool:
    """Whether "in", "out" or "err" is a file that is transferred."""
    return values.text(job, stream, NULL) not in ("", NULL) and values.flag(job, f"transfer{stream}", True)


def sends_program(job: Scope) -> bool:
    return values.flag(job, "transferexecutable", True)


def merges_streams(job: Scope) -> bool:
    return travels(job, "out") and travels(job, "err") and tidy_path(job, "out") == tidy_path(job, "err")


def tidy_path(job: Scope, key: str) -> bytes:
    return os.path.normpath(path_of(job, key))


def base_name(job: Scope, key: str) -> bytes:
    name = values.text(job, key)
    return os.path.basename(urllib.parse.unquote_to_bytes(raw(name.partition("?")[0])) if is_url(name) else raw(name))


def arrival_name(listed: str, preserve: bool) -> bytes:
    """A trailing slash means a directory's contents, which have no name of their own."""
    plain = os.path.normpath(listed)
    if preserve and not plain.startswith(("/", "../")) and plain not in (".", ".."):
        return raw(plain)
    return b"" if listed.endswith("/") or os.path.basename(plain) in (".", "..") else raw(os.path.basename(plain))


def inputs(job: Scope) -> list[Source]:
    directory, preserve = values.text(job, "iwd", "/"), values.flag(job, "preserverelativepaths")
    sources = [Source(path_of(job, "cmd"), base_name(job, "cmd"), executable=True)] if sends_program(job) else []
    if travels(job, "in") and not is_url(values.text(job, "in")):
        sources.append(Source(path_of(job, "in"), base_name(job, "in")))
    for name in values.names(job, "transferinput"):
        if not is_url(name):
            sources.append(Source(raw(os.path.join(directory, name)), arrival_name(name, preserve)))
    return distinct(sources + jar_files(job))


def jar_files(job: Scope) -> list[Source]:
    names = values.names(job, "jarfiles") if job.lookup("jobuniverse") == JAVA else []
    return [Source(raw(os.path.join(values.text(job, "iwd", "/"), name)), arrival_name(name, False)) for name in names]


def distinct(sources: list[Source]) -> list[Source]:
    """People often list the program or standard input among the inputs as well."""
    first: dict[tuple[bytes, bytes], Source] = {}
    for source in sources:
        first.setdefault((os.path.normpath(source.path), source.name), source)
    return list(first.values())


def move_into(spawn: Spawn, job: Scope, scratch: bytes) -> None:
    def untransferred(key: str) -> bytes:
        return os.path.join(scratch, raw(values.text(job, key) or NULL))

    spawn.directory = scratch
    if sends_program(job):
        spawn.program = spawn.argv[0] = os.path.join(scratch, base_name(job, "cmd"))
    sent = travels(job, "in")
    spawn.stdin = os.path.join(scratch, base_name(job, "in")) if sent else untransferred("in")
    spawn.stdout = scratch + b"." + STDOUT if travels(job, "out") else untransferred("out")
    spawn.stderr = scratch + b"." + STDERR if travels(job, "err") else untransferred("err")
    if merges_streams(job):
        spawn.stderr = spawn.stdout
    elif spawn.stderr == raw(NULL):
        spawn.stderr = scratch + b"." + STDERR  # kept for the hold reason, should the job crash


def listed_outputs(job: Scope, key: str = "transferoutput") -> list[str] | None:
    """None if the job lists none, which means its new and changed files."""
    return values.names(job, key) if isinstance(values.value(job, key), str) else None


def streams(job: Scope) -> list[Source]:
    wanted = [STDOUT] if travels(job, "out") else []
    if travels(job, "err") and not merges_streams(job):
        wanted.append(STDERR)
    return [Source(name, name, optional=True) for name in wanted]


def outputs(job: Scope) -> tuple[list[Source], bool]:
    """What to bring back when the job ends, and whether that includes its new and changed files."""
    files = [Source(raw(name), arrival) for name, arrival in output_names(job).items()]
    return distinct(streams(job) + files), listed_outputs(job) is None


def withholds_outputs(job: Scope, status: int) -> bool:
    on_success = values.text(job, "whentotransferoutput").upper() == "ON_SUCCESS"
    return on_success and status != values.integer(job, "jobsuccessexitcode")


def output_names(job: Scope) -> dict[str, bytes]:
    """What each listed output travels as. Namesakes keep their directories if a remap tells them apart."""
    preserve = values.flag(job, "preserverelativepaths")
    names = {name: arrival_name(name, preserve) for name in listed_outputs(job) or ()}
    uses = Counter(names.values())
    for name, _ in read_remaps(values.text(job, "transferoutputremaps")):
        if name in names and uses[names[name]] > 1:
            names[name] = arrival_name(name, preserve=True)
    return names


def saved_files(job: Scope, checkpoint: bool) -> tuple[list[Source], bool]:
    """The same for a checkpoint or an eviction. These keep their paths, to be put back where they were."""
    listed = listed_outputs(job, "transfercheckpoint") if checkpoint else None
    required = listed is not None
    if listed is None:
        listed = listed_outputs(job)
    files = [Source(raw(name), arrival_name(name, preserve=True), optional=not required) for name in listed or ()]
    return distinct(streams(job) + files), listed is None


def placement(job: Scope) -> Placement:
    names = output_names(job)
    remaps = {
        names.get(name) or raw(name): raw(destination)
        for name, destination in read_remaps(values.text(job, "transferoutputremaps"))
    }
    for name in names.values():  # it is asked for by name, so it may replace a hidden file of the home directory
        if name.startswith(b"."):
            remaps.setdefault(name, name)
    in_place = []
    for source in streams(job):
        stream = "out" if source.name == STDOUT else "err"
        remaps[source.name] = remaps.get(raw(values.text(job, stream)), path_of(job, stream))
        if values.flag(job, f"stream{stream}") or (merges_streams(job) and values.flag(job, "streamerr")):
            in_place.append(source.name)
    logs = [path_of(job, key) for key in LOG_KEYS if values.text(job, key, NULL) != NULL]
    return Placement(raw(values.text(job, "iwd", "/")), remaps, in_place, logs)


def read_remaps(text: str) -> list[tuple[str, str]]:
    """`a = b; c = d`, where a backslash protects a semicolon or an equals sign."""
    protected = text.replace("\\;", "\0s").replace("\\=", "\0e")
    pairs = (entry.partition("=") for entry in protected.split(";"))

    def restored(part: str) -> str:
        return part.strip().replace("\0s", ";").replace("\0e", "=")

    return [(restored(name).rstrip("/"), restored(place)) for name, _, place in pairs if name.strip() and place.strip()]
