"""Which files travel with a job that runs in a scratch directory, and under which names."""

import os

from pool_daemons.classad import Scope
from pool_daemons.jobs import values
from pool_daemons.jobs.launch import NULL, path_of, raw
from pool_daemons.wire.files import STDERR, STDOUT, Placement, Source


def is_url(name: str) -> bool:
    scheme, found, _ = name.partition("://")
    return bool(found) and scheme.replace("+", "").isalnum()


def urls(job: Scope) -> list[str]:
    stdin = [values.text(job, "in")] if travels(job, "in") else []
    return list(dict.fromkeys(name for name in stdin + values.names(job, "transferinput") if is_url(name)))


def travels(job: Scope, stream: str) -> bool:
    """Whether "in", "out" or "err" is a file that is transferred."""
    return values.text(job, stream, NULL) not in ("", NULL) and values.flag(job, f"transfer{stream}", True)


def sends_program(job: Scope) -> bool:
    return values.flag(job, "transferexecutable", True)


def merges_streams(job: Scope) -> bool:
    return travels(job, "out") and travels(job, "err") and path_of(job, "out") == path_of(job, "err")


def base_name(job: Scope, key: str) -> bytes:
    name = values.text(job, key)
    return raw(os.path.basename(name.partition("?")[0] if is_url(name) else name))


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
    return distinct(sources)


def distinct(sources: list[Source]) -> list[Source]:
    """People often list the program or standard input among the inputs as well."""
    first: dict[tuple[bytes, bytes], Source] = {}
    for source in sources:
        first.setdefault((os.path.normpath(source.path), source.name), source)
    return list(first.values())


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
    listed, preserve = listed_outputs(job), values.flag(job, "preserverelativepaths")
    files = [Source(raw(name), arrival_name(name, preserve)) for name in listed or ()]
    return distinct(streams(job) + files), listed is None


def saved_files(job: Scope, checkpoint: bool) -> tuple[list[Source], bool]:
    """The same for a checkpoint or an eviction. These keep their paths, to be put back where they were."""
    listed = listed_outputs(job, "transfercheckpoint") if checkpoint else None
    required = listed is not None
    if listed is None:
        listed = listed_outputs(job)
    files = [Source(raw(name), arrival_name(name, preserve=True), optional=not required) for name in listed or ()]
    return distinct(streams(job) + files), listed is None


def placement(job: Scope) -> Placement:
    preserve = values.flag(job, "preserverelativepaths")
    listed = {name.rstrip("/") for name in listed_outputs(job) or ()}
    remaps = {
        arrival_name(name, preserve) if name in listed else raw(name): raw(destination)
        for name, destination in read_remaps(values.text(job, "transferoutputremaps"))
    }
    in_place = []
    for name, stream in ((STDOUT, "out"), (STDERR, "err")):
        if travels(job, stream):
            remaps[name] = remaps.get(raw(values.text(job, stream)), path_of(job, stream))
            in_place += [name] if values.flag(job, f"stream{stream}") else []
    return Placement(raw(values.text(job, "iwd", "/")), remaps, in_place)


def read_remaps(text: str) -> list[tuple[str, str]]:
    """`a = b; c = d`, where a backslash protects a semicolon or an equals sign."""
    protected = text.replace("\\;", "\0s").replace("\\=", "\0e")
    pairs = (entry.partition("=") for entry in protected.split(";"))

    def restored(part: str) -> str:
        return part.strip().replace("\0s", ";").replace("\0e", "=")

    return [(restored(name).rstrip("/"), restored(place)) for name, _, place in pairs if name.strip() and place.strip()]
