"""Building the checkpoint library, and the command lines that link a program with it."""

import os
import platform
import re
import shutil
import subprocess
from pathlib import Path

from pool_daemons.errors import PoolError

SOURCES = Path(__file__).with_name("library")
# The library runs where there is no thread-local storage or memcpy yet, and it changes stacks.
LIBRARY_FLAGS = (
    "-O2",
    "-U_FORTIFY_SOURCE",
    "-ffreestanding",
    "-fno-stack-protector",
    "-fcf-protection=none",
    "-fno-pie",
)
TOOL = re.compile(r"(.+-linux-gnu-)?(cc|CC|c89|c99|[gc]\+\+|gcc|clang(\+\+)?|gfortran|[fg]77|f9[05]|ld)(-[\d.]+)?")
SUCCESSORS = {"f77": "gfortran", "g77": "gfortran", "f90": "gfortran", "f95": "gfortran", "CC": "c++"}
MAKES_NO_PROGRAM = {"-c", "-S", "-E", "-M", "-MM", "-fsyntax-only", "-shared", "-r"}
AGAINST_STATIC = {"-pie", "-static-pie", "-rdynamic", "-lgcc_s"}
START_FILE = re.compile(r"(.*/)?[Sr]?crt(1|i|n|begin|end)[ST]?\.o")


def find_tool(name: str) -> str:
    if found := shutil.which(name) or shutil.which(SUCCESSORS.get(name, name)):
        return found
    raise PoolError(f"{name} is not installed", "On Debian, the packages are gcc, g++, gfortran and make.")


def build_library(directory: Path, *more_flags: str) -> Path:
    if (machine := platform.machine()) != "x86_64":
        fix = "Build the program without condor_compile, and run it as a vanilla job."
        raise PoolError(f"checkpoints work on x86_64 only, and this host is {machine}", fix)
    library = directory / "condor_checkpoint.o"
    sources = sorted(map(str, SOURCES.glob("*.c")))
    build = [find_tool("cc"), *LIBRARY_FLAGS, *more_flags, "-fvisibility=hidden", "-r", "-nostdlib", *sources, "-o"]
    hide = [find_tool("objcopy"), "--localize-hidden"]  # its own names must not clash with a program's
    for command in (build, hide):
        done = subprocess.run([*command, library], capture_output=True, text=True, errors="replace", check=False)
        if done.returncode:
            fix = "It needs the headers of glibc 2.34 or later: libc6-dev on Debian."
            raise PoolError(f"the checkpoint library cannot be built here:\n{done.stderr[:2000].strip()}", fix)
    return library


def makes_program(words: list[str]) -> bool:
    return MAKES_NO_PROGRAM.isdisjoint(words) and any(word == "-" or not word.startswith("-") for word in words)


def relinking(tool: str, words: list[str], library: Path) -> list[str]:
    """The command that makes the same program with the library in it."""
    words = [word for word in words if word not in AGAINST_STATIC]
    if re.search(r"(^|-)ld$", os.path.basename(tool)):
        tool, words = find_tool("cc"), for_compiler(words)
    wrapped = sorted(set(re.findall(rb"__wrap_(\w+)\0", library.read_bytes())))
    wraps = ",".join(f"--wrap={name.decode()}" for name in wrapped)
    if any(word.startswith("-mcmodel=") for word in words):
        # glibc borrows the rest of the page at _end, which gigabytes of arrays put out of its reach.
        wraps += ",--wrap=_end,--defsym=__wrap__end=4096"
    return [tool, str(library), *words, "-static", "-no-pie", f"-Wl,--build-id,{wraps}"]


def for_compiler(linker_words: list[str]) -> list[str]:
    """The compiler knows the start files and libraries that a static program needs, in place of any given."""
    words, remaining = [], iter(linker_words)
    for word in remaining:
        if word.lstrip("-") == "dynamic-linker":
            next(remaining, None)
        elif word == "-o":
            words += [word, next(remaining, "")]
        elif not START_FILE.fullmatch(word) and word != "-lc":
            words += ["-Xlinker", word]
    return words
