"""Looking at the files that jobs name, each path once. Nothing is created or changed."""

from __future__ import annotations

import os
import stat

from pool_daemons.errors import PoolError


class Files:
    """Methods raise PoolError. Unless `strict`, inputs and outputs are measured but need not be there."""

    def __init__(self, strict: bool) -> None:
        self.strict = strict
        self._kib: dict[str, int] = {}
        self._entries: dict[str, list[str]] = {}
        self._programs: set[str] = set()
        self._enterable: set[str] = set()
        self._writable: set[str] = set()

    def check_directory(self, path: str) -> None:
        if path not in self._enterable:
            if not os.access(path + "/.", os.X_OK):
                raise PoolError(f"the initial directory {path} {why_not(path, 'entered')}", "Create it first.")
            self._enterable.add(path)

    def check_program(self, path: str, allow_crlf: bool) -> None:
        if path in self._programs:
            return
        try:
            descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
            try:
                first_line, newline, _ = os.read(descriptor, 256).partition(b"\n")
            finally:
                os.close(descriptor)
        except OSError as error:
            fix = "A relative path starts where condor_submit runs; PATH is not searched."
            if " " in os.path.basename(path):
                fix = "Give only the program here, and the rest in arguments."
            raise PoolError(f"cannot read the executable {path}: {error.strerror}", fix) from None
        if first_line.startswith(b"#!") and first_line.endswith(b"\r") and newline and not allow_crlf:
            fix = f"Convert it with: sed -i 's/\\r$//' {path}"
            raise PoolError(f"the script {path} has Windows line endings, so Linux cannot run it", fix)
        self._programs.add(path)

    def kib(self, path: str, needed: bool) -> int:
        """The size of an input file, or of all that a directory holds."""
        size = self._kib.get(path)
        if size is None:
            size = self._kib[path] = measured(path)
        if size < 0 and needed and self.strict:
            fix = "Relative paths start at initialdir, and commas separate the names."
            if "*" in path:
                fix = "Wildcards are not expanded here: list the files, or name their directory."
            raise PoolError(f"the input {path} {why_not(path, 'read')}", fix)
        return max(size, 0)

    def plain_entries(self, directory: str) -> list[str]:
        """The names in a directory, other than those of directories, which can be merged."""
        if directory not in self._entries:
            self._entries[directory] = next(os.walk(directory), ("", [], []))[2]
        return self._entries[directory]

    def check_writable(self, path: str, thoroughly: bool) -> None:
        """Whether a job could write `path`. Unless `thoroughly`, a writable directory is taken to be enough."""
        folder = path[: path.rfind("/") + 1]
        if not self.strict or (folder in self._writable and not thoroughly) or "$$(" in path:
            return
        if os.path.isdir(path):
            raise PoolError(f"{path} is a directory", "Name a file.")
        if os.path.exists(path):
            if not os.access(path, os.W_OK):
                raise PoolError(f"you may not write to {path}", "Choose another name, or change its permissions.")
        elif not os.access(folder, os.W_OK | os.X_OK):
            cause = f"{path} cannot be made: its directory {why_not(folder, 'written to')}"
            raise PoolError(cause, "Create the directory, or choose another.")
        if folder not in self._writable and os.access(folder, os.W_OK | os.X_OK):
            self._writable.add(folder)


def measured(path: str) -> int:
    """KiB, or -1 for what cannot be read."""
    try:
        status = os.stat(path)
    except OSError:
        return -1
    plainly_readable = status.st_uid == os.geteuid() and status.st_mode & stat.S_IRUSR
    if not plainly_readable and not os.access(path, os.R_OK):
        return -1
    if not stat.S_ISDIR(status.st_mode):
        return -(-status.st_size // 1024)
    inside = (os.path.join(folder, name) for folder, _, names in os.walk(path) for name in names)
    return sum(max(measured(file), 0) for file in inside)


def why_not(path: str, action: str) -> str:
    if not os.path.exists(path.rstrip("/") or "/"):
        return "does not exist"
    if action != "read" and not os.path.isdir(path):
        return "is not a directory"
    return f"cannot be {action} by you"


def located(directory: str, path: str) -> str:
    """An absolute path. `..` is kept, since only the kernel knows where it leads after a symbolic link."""
    if path[0] != "/":
        path = f"{directory}/{path}"
    if "/./" in path or "//" in path or path.endswith("/."):
        return "/" + "/".join(part for part in path.split("/") if part not in ("", "."))
    return path


def url_scheme(name: str) -> str:
    scheme, found, _ = name.partition("://")
    return scheme.lower() if found and scheme.replace("+", "").replace("-", "").replace(".", "").isalnum() else ""
