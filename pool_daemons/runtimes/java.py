"""This host's JVM: whether it works, and the command that runs a Java job on it."""

import os
import re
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
from pool_daemons.runtimes import java_speed
from pool_daemons.wire.processes import Spawn

Facts = dict[str, Stored | None]

PROPERTIES = {
    "JavaVendor": "java.vendor",
    "JavaVersion": "java.version",
    "JavaSpecificationVersion": "java.specification.version",
}
NO_JAVA: Facts = dict.fromkeys(["HasJava", "JavaChecked", "JavaError", "JavaMFlops", *PROPERTIES])
MEBIBYTES = {"k": 1 / 1024, "m": 1, "g": 1024, "t": 1024**2, "": 1 / 1024**2}
JVM_MEBIBYTES = 56  # what it needs beside the heap, with an eighth of the slot for its collector's tables
SMALLEST_HEAP = 16


@dataclass(frozen=True)
class Jvm:
    program: str = ""
    heap_flag: str = ""
    largest_heap: int = 0  # MiB; 0 leaves it to the slot
    arguments: tuple[str, ...] = ()
    class_path: tuple[str, ...] = ()

    def command(self, slot_mebibytes: int) -> list[str]:
        heap = max(SMALLEST_HEAP, slot_mebibytes * 7 // 8 - JVM_MEBIBYTES)
        size = [f"{self.heap_flag}{min(heap, self.largest_heap or heap)}m"] if self.heap_flag else []
        return [self.program, *size, *self.arguments]


def read_jvm(config: Config) -> Jvm:
    flag, largest = config.text("JAVA_MAXHEAP_ARGUMENT"), 0
    if sized := re.fullmatch(r"(\D+)(\d+)([kmgt]?)", flag, re.IGNORECASE):
        flag, largest = sized[1], max(SMALLEST_HEAP, int(int(sized[2]) * MEBIBYTES[sized[3].lower()]))
    named = config.text("JAVA")
    if "JAVA" not in map(str.upper, config.names()) and not os.path.exists(named):
        named = ""  # no JVM was asked for, so its absence needs no explaining
    arguments = tuple(knob_words(config, "JAVA_EXTRA_ARGUMENTS"))
    return Jvm(shutil.which(named) or named, flag, largest, arguments, tuple(config.items("JAVA_CLASSPATH_DEFAULT")))


def installed_facts(jvm: Jvm) -> Facts:
    """What the JVM's own files say, which takes no time. Jobs are taken only once `checked_facts` agrees."""
    try:
        release = (Path(jvm.program).resolve().parent.parent / "release").read_text(errors="replace")
    except OSError:
        return NO_JAVA
    fields = dict(re.findall(r'(?m)^(\w+)="(.*)"$', release))
    if not jvm.program or "JAVA_VERSION" not in fields:
        return NO_JAVA
    return NO_JAVA | {"HasJava": True, "JavaVendor": fields.get("IMPLEMENTOR"), "JavaVersion": fields["JAVA_VERSION"]}


def checked_facts(jvm: Jvm) -> Facts:
    if not jvm.program:
        return NO_JAVA
    try:
        said = output_of(*jvm.command(256), "-XshowSettings:properties", "-version", with_errors=True)
        found = dict(re.findall(r"(?m)^ +([\w.]+) = (.*)$", said))
        if "java.version" not in found:
            raise PoolError(f"{jvm.program} does not answer as a JVM does")
    except PoolError as error:
        return broken(error)
    return NO_JAVA | {"HasJava": True, "JavaChecked": True} | {name: found.get(key) for name, key in PROPERTIES.items()}


def speed_facts(jvm: Jvm) -> Facts:
    try:
        with tempfile.TemporaryDirectory() as directory:
            Path(directory, f"{java_speed.NAME}.class").write_bytes(java_speed.class_file())
            said = output_of(*jvm.command(256), "-classpath", directory, java_speed.NAME)
    except (OSError, PoolError) as error:
        return {"JavaError": f"JavaMFlops was not measured: {error}"}
    return {"JavaMFlops": java_speed.mflops(said)}


def broken(error: PoolError) -> Facts:
    advice = "Check JAVA, JAVA_MAXHEAP_ARGUMENT and JAVA_EXTRA_ARGUMENTS, then run condor_reconfig."
    return NO_JAVA | {"JavaError": f"{' '.join(error.cause.split())}. {advice}"}


def put_in_front(jvm: Jvm, spawn: Spawn, job: Scope, slot_mebibytes: int, transfers: bool) -> None:
    """Turn the job's process, as if its executable were a program, into the JVM that runs it."""
    listed = sandbox.jar_files(job)
    jars = [os.path.join(spawn.directory, source.name) if transfers else source.path for source in listed]
    own = spawn.program if spawn.program.lower().endswith(b".jar") else os.path.dirname(spawn.program)
    class_path = [own, *jars, *map(raw, jvm.class_path)]
    spawn.program = raw(jvm.program)
    spawn.argv = [
        *map(raw, jvm.command(slot_mebibytes)),
        b"-Djava.io.tmpdir=" + spawn.environment[b"TMPDIR"],
        b"-classpath",
        b":".join(os.path.relpath(os.path.join(spawn.directory, path), spawn.directory) for path in class_path),
        *map(raw, launch.word_list(values.text(job, "javavmarguments"), values.text(job, "javavmargs"))),
        *spawn.argv[1:],
    ]
