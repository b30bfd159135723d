"""Where included text comes from: a file, a command, or a command's saved output."""

from __future__ import annotations

import os

from pool_daemons.config.lines import MAX_FILE_CHARACTERS, Lines, Remark, read_text
from pool_daemons.errors import PoolError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pool_daemons.config.macros import Macros

COMMAND_TIMEOUT_S = 60
CHECKS_PER_SECOND = 20  # of how much a command has printed


def included(options: list[str], target: str, parent: Lines, macros: Macros) -> tuple[Lines | None, str]:
    """The text of `include [ifexist] [command [into FILE]] : target`, and a warning if there is one.

    Relative names start at the macros' directory, or at the current one if that is empty.
    """
    directory, reading = macros.directory, macros.reading
    words = [option.lower() for option in options]
    optional = words[:1] in (["ifexist"], ["ifexists"])
    words = words[optional:]
    saved = os.path.join(directory, options[-1]) if len(words) == 3 and words[:2] == ["command", "into"] else ""
    if not saved and words not in ([], ["command"]):
        raise PoolError(
            f"include does not know {' '.join(options)!r}", "Write include [ifexist] [command [into FILE]] : TARGET."
        )
    if not target:
        raise PoolError("include names nothing", "Put a file's name after the colon.")
    try:
        if saved and os.path.exists(saved):
            reading.permit(saved, parent)
            return parent.include(reading.text(saved), saved), ""
        if not words and not target.endswith("|"):
            reading.permit(path := os.path.join(directory, target), parent)
            return parent.include(reading.text(path, target), target), ""
        command = target.removesuffix("|").strip()
        reading.permit(f"{command} |", parent)
        text, failure = command_output(command, directory)
    except OSError as error:
        if optional and isinstance(error, FileNotFoundError | NotADirectoryError):
            return None, ""
        cause, fix = f"cannot include {target}: {error.strerror}", "Correct the name, or write include ifexist."
        raise Remark("missing", parent.error(cause, fix)) from None
    if saved and failure:
        if optional:
            return None, failure
        raise PoolError(failure, "Run it by hand to see why.")
    if saved:
        save(saved, text)
    return parent.include(text, f"{command} |"), failure


def command_output(command: str, directory: str = "") -> tuple[str, str]:
    """What a command prints and, if it failed, a sentence saying so. No shell is involved. Raises OSError."""
    import contextlib
    import shlex
    import subprocess
    import tempfile

    try:
        words = shlex.split(command[1:-1] if command.count('"') == 2 and command[0] == command[-1] == '"' else command)
    except ValueError:
        raise PoolError(f"the command {command!r} has an unclosed quote", "Close the quote.") from None
    with (
        tempfile.TemporaryFile() as output,
        subprocess.Popen(words or [""], stdin=subprocess.DEVNULL, stdout=output, cwd=directory or None) as done,
    ):
        try:
            for _ in range(int(COMMAND_TIMEOUT_S * CHECKS_PER_SECOND)):
                with contextlib.suppress(subprocess.TimeoutExpired):
                    done.wait(1 / CHECKS_PER_SECOND)
                if os.fstat(output.fileno()).st_size > MAX_FILE_CHARACTERS:
                    cause = f"the command {command!r} printed over {MAX_FILE_CHARACTERS >> 20} MiB"
                    raise PoolError(cause, "Does it ever end?")
                if done.returncode is not None:
                    break
            else:
                cause = f"the command {command!r} ran for more than {COMMAND_TIMEOUT_S} s"
                raise PoolError(cause, "Save its output and include that.")
        finally:
            done.kill()
        output.seek(0)
        text = read_text(os.dup(output.fileno()), command)
    return text, f"the command {command!r} ended with status {done.returncode}" if done.returncode else ""


def save(path: str, text: str) -> None:
    # Another process may be reading the configuration, and must not see half of this.
    partial = f"{path}.{os.getpid()}"
    try:
        with open(partial, "x", encoding="utf-8", errors="surrogateescape") as file:
            file.write(text)
        os.replace(partial, path)
    except OSError as error:
        raise PoolError(f"cannot write {path}: {error.strerror}", "Name a file in a writable directory.") from None
