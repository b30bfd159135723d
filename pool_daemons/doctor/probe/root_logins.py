"""Whom this host lets in as root without a password, and which keys its root holds."""

import os
import re

from pool_daemons.doctor.facts import RootLogins
from pool_daemons.doctor.probe.reading import children, lines_of, text_of

TRUST_FILES = ("~root/.shosts", "~root/.rhosts", "/etc/hosts.equiv", "/etc/ssh/shosts.equiv")
PUBLIC_KEY = re.compile(r"(?:ssh|ecdsa)-\S+ (AAAA[\w+/=]+)")


def gather() -> RootLogins:
    found = RootLogins()
    for path in map(os.path.expanduser, TRUST_FILES):
        if any(not line.startswith("-") for line in lines_of(path)):  # a minus sign shuts a host out
            found.trust_files.append(path)
    for path in children(os.path.expanduser("~root/.ssh")):
        if os.path.basename(path) in ("authorized_keys", "authorized_keys2"):
            # A key that is tied to one command, as for backups, gives no login.
            found.accepted_keys += PUBLIC_KEY.findall(
                "\n".join(line for line in lines_of(path) if "command=" not in line)
            )
        elif path.endswith(".pub") and os.path.exists(private := path.removesuffix(".pub")):
            for key in PUBLIC_KEY.findall(text_of(path)):
                found.own_keys[private] = key
    return found
