"""condor_compile: run a compiler, a linker or a build so that the programs it makes can be checkpointed."""

import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from pool_daemons.checkpoint import linking
from pool_daemons.errors import PoolError

USAGE = """\
Usage: condor_compile COMMAND [ARGUMENT]...

COMMAND is a compiler (cc, c++, gfortran, f77), ld, or something that runs them, such as make.
The programs that it links can be checkpointed, and run in the standard universe."""
NOTHING_LINKED = """\
condor_compile: WARNING: {} linked no program that can be checkpointed.
Remove the program so that it is linked again, and name the compiler without a directory."""


def main() -> int:
    words = sys.argv[1:]
    if not words or words[0].startswith("-"):
        asked = words[:1] in (["-h"], ["-help"], ["--help"])
        print(USAGE, file=sys.stdout if asked else sys.stderr)
        return 0 if asked else 1
    try:
        with tempfile.TemporaryDirectory(prefix="condor_compile.") as directory:
            return condor_compile(words[0], words[1:], Path(directory))
    except PoolError as error:
        print(f"ERROR: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130


def condor_compile(command: str, words: list[str], directory: Path) -> int:
    tool = linking.find_tool(command)
    if not linking.TOOL.fullmatch(os.path.basename(command)):
        return run_build([tool, *words], linking.build_library(directory))
    if not linking.makes_program(words):
        return run([tool, *words])
    return run(linking.relinking(tool, words, linking.build_library(directory)))


def run_build(command: list[str], library: Path) -> int:
    """With a stand-in for each compiler first on PATH."""
    path, stand_ins = os.environ.get("PATH", os.defpath), library.parent / "bin"
    stand_ins.mkdir()
    names = {entry.name for folder in path.split(":") for entry in Path(folder).glob("*")} | set(linking.SUCCESSORS)
    ourselves = shlex.join([sys.executable, "-I", "-m", __spec__.name, str(library)])
    for name in filter(linking.TOOL.fullmatch, names):
        (stand_ins / name).write_text(f'#!/bin/sh\nPATH={shlex.quote(path)} exec {ourselves} {name} "$@"\n')
        (stand_ins / name).chmod(0o755)
    status = run(command, os.environ | {"PATH": f"{stand_ins}:{path}"})
    if not status and not library.with_suffix(".used").exists():
        print(NOTHING_LINKED.format(os.path.basename(command[0])), file=sys.stderr)
    return status


def run(command: list[str], environment: dict[str, str] | None = None) -> int:
    try:
        status = subprocess.call(command, env=environment, close_fds=False)  # make passes descriptors down
    except OSError as error:
        raise PoolError(f"cannot run {command[0]}: {error.strerror}") from None
    return 128 - status if status < 0 else status


def stand_in(library: Path, name: str, words: list[str]) -> int:
    tool = linking.find_tool(name)
    if not linking.makes_program(words):
        return run([tool, *words])
    library.with_suffix(".used").touch()
    return run(linking.relinking(tool, words, library))


if __name__ == "__main__":
    try:
        sys.exit(stand_in(Path(sys.argv[1]), sys.argv[2], sys.argv[3:]))
    except PoolError as error:
        sys.exit(f"ERROR: {error}")
