"""A map file or ban list is read or refused, and its patterns agree with a regular expression's."""

import contextlib
import re

from pool_daemons.errors import PoolError
from pool_daemons.keys.mapping import fits, read_bans, read_map
from targets import write_files

SEEDS = [
    b'ada@example.org ada\n"/O=Site/CN=Ada L" ada group # remark\n*@*.example.org guest\n/O=Site/* guest\n',
    b"192.0.2.0/24\n2001:db8::/32\nbad@*\n",
]
WORDS = ["*", '"', "/CN=", "@"]
IDENTITIES = ("ada@example.org", "a@b.example.org", "/o=site/cn=ada l", "/a@b.example.org")


def check(data: bytes) -> None:
    write_files(data)
    with contextlib.suppress(PoolError):
        read_bans("main")
    with contextlib.suppress(PoolError):
        for parts, _ in read_map("main").wild:
            pattern = re.sub(r"(\.\*){2,}", ".*", ".*".join(map(re.escape, parts)))
            for identity in IDENTITIES:
                is_same_kind = parts[0].startswith("/") == identity.startswith("/")
                assert fits(parts, identity) == bool(is_same_kind and re.fullmatch(pattern, identity))
