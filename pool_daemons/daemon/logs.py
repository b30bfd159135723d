"""A daemon's rotated log. Procd writes one as root in condor's directory, so no link is followed."""

import contextlib
import os
import stat
import time

FLAGS = os.O_WRONLY | os.O_APPEND | os.O_CREAT | os.O_NOFOLLOW | os.O_NONBLOCK
CONTROL_CHARACTERS = dict.fromkeys([*range(32), *range(127, 160), 0x2028, 0x2029], " ")


class Log:
    def __init__(self, path: str, max_bytes: int, keep: int) -> None:
        self.path = path
        self.max_bytes = max_bytes
        self.keep = keep
        self.fd = self._open()
        self.lost = 0  # lines, since the last that was written

    def write(self, *lines: str) -> None:
        """Each is kept on one line, since it may quote users' text. A full disk loses lines, not the daemon."""
        stamp = time.strftime("%m/%d/%y %H:%M:%S")
        clean = (line if line.isprintable() else line.translate(CONTROL_CHARACTERS) for line in lines)
        gap = f"\n{stamp} ERROR: {self.lost} line(s) were lost, as this log could not be written\n" if self.lost else ""
        data = (gap + "".join(f"{stamp} {line}\n" for line in clean)).encode(errors="backslashreplace")
        written = 0
        with contextlib.suppress(OSError):
            if 0 < self.max_bytes < self.size:
                self._rotate()
        with contextlib.suppress(OSError):
            written = os.write(self.fd, data)
        self.size += written
        self.lost = 0 if written == len(data) else self.lost + len(lines)

    def close(self) -> None:
        os.close(self.fd)

    def _open(self) -> int:
        fd = os.open(self.path, FLAGS, 0o644)
        status = os.fstat(fd)
        if os.geteuid() == 0 and stat.S_ISREG(status.st_mode):
            if status.st_nlink > 1:
                os.close(fd)
                raise PermissionError(f"{self.path} is a hard link to another file")
            directory = os.stat(os.path.dirname(self.path) or ".")
            os.fchown(fd, directory.st_uid, directory.st_gid)
        if not stat.S_ISREG(status.st_mode):
            self.max_bytes = 0  # such as /dev/null
        self.size = status.st_size
        return fd

    def _rotate(self) -> None:
        os.close(os.dup(self.fd))  # with no descriptor for the new log, the old ones must stay as they are
        names = [self.path, f"{self.path}.old", *(f"{self.path}.old{age}" for age in range(2, self.keep + 1))]
        for age in reversed(range(len(names) - 1)):
            with contextlib.suppress(FileNotFoundError):
                os.replace(names[age], names[age + 1])
        previous, self.fd = self.fd, self._open()
        os.close(previous)


def open_log(path: str, max_bytes: int, keep: int = 1) -> Log:
    """An empty path keeps no log."""
    return Log(path or os.devnull, max_bytes, keep)
