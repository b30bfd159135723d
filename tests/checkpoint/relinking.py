"""Relinked programs, the files that they expect, and what they give when nothing interrupts them."""

import functools
import platform
import subprocess
import tempfile
from pathlib import Path

import pytest
from pools import need

from pool_daemons.checkpoint.linking import build_library, relinking

SOURCES = Path(__file__).with_name("programs")
COMPILERS = {".c": "cc", ".cpp": "c++", ".f90": "gfortran"}
WORKING = ["files.c", "process.c", "streams.cpp", "units.f90"]
BUILT = tempfile.TemporaryDirectory(prefix="relinked.")


@functools.cache
def library():
    if platform.machine() != "x86_64":
        pytest.skip("needs x86_64")
    need("cc")
    return build_library(Path(BUILT.name), "-Wall", "-Wextra", "-Werror")


@functools.cache
def built(source, relinked=True):
    program = Path(BUILT.name, Path(source).stem + ("" if relinked else ".plain"))
    compiler, words = need(COMPILERS[Path(source).suffix]), [str(SOURCES / source), "-w", "-lm", "-o", str(program)]
    subprocess.run(relinking(compiler, words, library()) if relinked else [compiler, *words], check=True)
    return program


def furnish(directory, steps):
    lines = "".join(f"{step}\n" for step in range(steps))
    texts = {"in": lines, "data/table": lines + "9\n" * 9, "data/other": "", "old/deep/leaf": "leaf\n"}
    for name, text in (texts | {"counter": "5\n", "journal": "earlier\n", "obsolete": "x"}).items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text)
    return directory


def contents(directory):
    paths = (path for path in directory.rglob("*") if path.suffix != ".ckpt")
    return {str(path.relative_to(directory)): path.is_dir() or path.read_bytes() for path in paths}


@functools.cache
def uninterrupted(source, steps):
    """From the program as the compiler alone builds it."""
    directory = furnish(Path(tempfile.mkdtemp(dir=BUILT.name)), steps)
    subprocess.run(f"{built(source, False)} {steps} <in >out 2>err", shell=True, cwd=directory, check=True)
    return contents(directory)
