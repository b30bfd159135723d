"""Where a grid job goes: `batch slurm [[user@]host[:port]] [--rgahp-key FILE]`."""

from __future__ import annotations

from pool_daemons.errors import PoolError

FORM = "Write batch slurm, or batch slurm user@host for a cluster that is reached over SSH."


class Resource:
    """With no host, Slurm's commands run on the submit host."""

    __slots__ = ("host", "key_file", "port", "user")

    def __init__(self, text: str) -> None:
        words = text.split()
        if [word.lower() for word in words[:2]] != ["batch", "slurm"]:
            raise PoolError(f"this pool forwards jobs only to Slurm, and not to {text[:200]!r}", FORM)
        login = words[2] if len(words) > 2 else ""
        has_key = len(words) == 5 and words[3] == "--rgahp-key"
        if login.startswith("-") or not text.replace("\t", " ").isprintable() or (len(words) > 3 and not has_key):
            raise PoolError(f"the grid resource {text[:200]!r} has words that mean nothing here", FORM)
        self.user, _, address = login.rpartition("@")
        self.host, colon, port = address.partition(":")
        if (login and not self.host) or (colon and not (port.isdecimal() and len(port) < 6 and 0 < int(port) < 65536)):
            raise PoolError(f"{login[:200]!r} is not [user@]host[:port]", FORM)
        self.port = int(port or 0)
        self.key_file = words[4] if has_key else ""
