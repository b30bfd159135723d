"""A gateway's map, bans and authorities, from the inventory's variables to the text of their files."""

import re
import tempfile
from collections.abc import Callable, Iterator
from typing import Any

from cryptography import x509

from pool_daemons.errors import SourceError
from pool_daemons.installer.problems import Mistake
from pool_daemons.keys import mapping

Settings = dict[str, Any]


def files(settings: Settings) -> dict[str, str]:
    return {
        "map": "\n".join(_map_lines(settings)),
        "bans": "\n".join(_ban_lines(settings)),
        "authorities": "".join(f"{block}\n" for text in settings["pool_gateway_authorities"] for block in _pem(text)),
    }


def mistakes(settings: Settings) -> Iterator[Mistake]:
    """A mistake in either list would make the gateway refuse everybody."""
    yield from _unreadable("pool_gateway_map", _map_lines(settings), mapping.read_map)
    yield from _unreadable("pool_gateway_bans", _ban_lines(settings), mapping.read_bans)
    name = "pool_gateway_authorities"
    for number, text in enumerate(settings[name], 1):
        if "PRIVATE KEY" in text:
            yield Mistake("I03", name, f"entry {number} of {name} holds a private key", "Give the certificate alone.")
        elif not _pem(text) or not all(map(_is_readable, _pem(text))):
            fix = "Give the text, not a path: \"{{ lookup('file', inventory_dir ~ '/ca.pem') }}\""
            yield Mistake("I05", name, f"entry {number} of {name} is not a PEM certificate or revocation list", fix)


def _map_lines(settings: Settings) -> list[str]:
    return [
        f'"{row["identity"]}" {row["account"]} {row["group"] or ""}'.rstrip() for row in settings["pool_gateway_map"]
    ]


def _ban_lines(settings: Settings) -> list[str]:
    return [f'"{entry}"' for entry in settings["pool_gateway_bans"]]


def _unreadable(name: str, lines: list[str], read: Callable[[str], object]) -> Iterator[Mistake]:
    # A line break or a quote of its own would let one entry pass for another.
    if odd := [line for line in lines if not line.isprintable() or line.count('"') != 2]:
        yield Mistake("I05", name, f"{odd[0]!r} in {name} holds a quote or a control character", "Delete it.")
    elif lines:
        with tempfile.NamedTemporaryFile("w", encoding="utf-8") as draft:
            draft.write("\n".join(lines))
            draft.flush()
            try:
                read(draft.name)
            except SourceError as error:
                yield Mistake("I05", name, f"entry {error.line} of {name}: {error.cause}", error.fix)


def _pem(text: str) -> list[str]:
    blocks = re.findall(r"-----BEGIN [A-Z0-9 ]+-----[^-]*-----END [A-Z0-9 ]+-----", text)
    return ["\n".join(block.splitlines()) for block in blocks]


def _is_readable(block: str) -> bool:
    try:
        (x509.load_pem_x509_crl if "X509 CRL" in block else x509.load_pem_x509_certificate)(block.encode())
    except ValueError:
        return False
    return True
