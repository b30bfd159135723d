"""What a Java job's files say about how to run it."""

import functools
import glob
import os
import re
import zipfile


@functools.lru_cache(maxsize=64)
def read_jar(path: str) -> tuple[frozenset[str], str]:
    """Its entries and its Main-Class. A file that is no JAR has neither, and the JVM will say so."""
    try:
        with zipfile.ZipFile(path) as jar:
            entries = frozenset(jar.namelist())
            manifest = jar.open("META-INF/MANIFEST.MF").read(1 << 20) if "META-INF/MANIFEST.MF" in entries else b""
    except (OSError, zipfile.BadZipFile):
        return frozenset(), ""
    unfolded = re.sub(r"\r?\n ", "", manifest.decode(errors="replace"))
    named = re.search(r"(?im)^Main-Class: *(\S+)", unfolded)
    return entries, named[1] if named else ""


def unnamed_main_class(program: str, jars: list[str], directory: str, first_argument: str) -> str:
    """The class to put before the arguments, or "" if they start with one."""
    entry = first_argument.replace(".", "/") + ".class"
    if os.path.exists(os.path.join(directory, entry)) or any(entry in read_jar(jar)[0] for jar in [program, *jars]):
        return ""
    return read_jar(program)[1]


@functools.lru_cache(maxsize=64)
def inner_classes(program: str) -> list[str]:
    """The compiler puts each nested class of Main in a file of its own, such as Main$1.class."""
    stem, suffix = os.path.splitext(program)
    return sorted(glob.glob(glob.escape(stem) + "$*.class")) if suffix == ".class" else []
