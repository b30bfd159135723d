"""Mail through the program that MAIL names."""

import re
import subprocess
import tempfile

from pool_daemons.errors import PoolError

# Mailers take a leading dash as an option and a bar or slash as a command or a file, and some use a shell.
ADDRESS = re.compile(r"\w[\w.+=%'@-]*")


def send_mail(program: str, recipients: str, subject: str, body: str) -> subprocess.Popen[bytes]:
    """Starts the mailer and does not wait for it."""
    addresses = recipients.replace(",", " ").split()
    if not addresses or not all(map(ADDRESS.fullmatch, addresses)):
        raise PoolError(f"{recipients!r} is not a list of mail addresses")
    command = [program, "-s", " ".join(f"[Condor] {subject}".split()), *addresses]
    try:
        with tempfile.TemporaryFile("w+", errors="replace") as text:
            text.write(body.replace("\n~", "\n ~"))  # some mailers run a line that starts with a tilde
            text.seek(0)
            return subprocess.Popen(command, stdin=text, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    except OSError as error:
        raise PoolError(f"cannot run {program}: {error.strerror}", "Set MAIL to a mail program.") from None
