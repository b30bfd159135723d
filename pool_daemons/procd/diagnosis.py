"""Why a program would not start, where the kernel's error alone misleads."""

import errno
import os

HEAD_BYTES = 256  # as much of a #! line as the kernel reads


def explain_exec_failure(program: bytes, code: int) -> str:
    name = os.fsdecode(program)
    if os.path.isdir(program):
        return f"{name} is a directory, not a program"
    if not os.path.isfile(program) or code not in (errno.ENOENT, errno.ENOEXEC, errno.EACCES):
        return f"cannot run {name}: {os.strerror(code)}"
    if not os.access(program, os.X_OK):
        return f"{name} is not executable. Run chmod +x on it, and keep it off file systems mounted noexec"
    try:
        with open(program, "rb") as file:
            fault = fault_in(file.read(HEAD_BYTES), code)
    except OSError:
        fault = ""
    return f"{name} {fault}" if fault else f"cannot run {name}: {os.strerror(code)}"


def fault_in(head: bytes, code: int) -> str:
    first_line = head.partition(b"\n")[0]
    if head.startswith(b"\x7fELF"):
        if code == errno.ENOENT:
            return "needs a dynamic loader that this host lacks. Link it statically, or build it for this system"
        return "is built for another kind of processor, or is damaged" if code == errno.ENOEXEC else ""
    if head.startswith(b"\xef\xbb\xbf#!"):
        return "has a byte-order mark before its #! line. Save it as UTF-8 without one"
    if not head.startswith(b"#!"):
        if b"\0" in head:
            return "is not a Linux program"
        return "is a script with no #! line. Make its first line name the interpreter, such as #!/bin/sh"
    if first_line.endswith(b"\r"):
        return "has Windows (CRLF) line endings, which break its #! line. Convert it with dos2unix"
    words = first_line[2:].split()
    if not words:
        return "names no interpreter on its #! line. Write one such as #!/bin/sh"
    state = "cannot be run" if os.path.exists(words[0]) else "does not exist"
    return f"names the interpreter {os.fsdecode(words[0])} on its #! line, and that {state} on this host"
