"""Attributes' values in the old ClassAd syntax, where a backslash escapes nothing but a double quote."""

import functools
import re

from pool_daemons.classad import Stored, WireValue, from_wire, parse
from pool_daemons.classad.forms import value_tree
from pool_daemons.classad.unparser import Exact

PLAIN_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")
CACHED_CHARACTERS = 2000


class Spelling(Exact):
    def string(self, text: str) -> str:
        if text.endswith("\\"):  # inside an expression that would escape the quote, and fail the client's whole query
            return f"substr({quoted(text + ' ')},0,-1)"
        return quoted(text)


SPELLING = Spelling()


def quoted(text: str) -> str:
    return '"' + text.replace('"', '\\"') + '"'


def spell(value: WireValue) -> str:
    if type(value) is str:
        return quoted(value)
    if type(value) is int:
        return str(value)
    if isinstance(value, tuple):
        return (_cached_spelling if len(value[0]) < CACHED_CHARACTERS else _spelling)(value)
    return SPELLING.literal(value)


def _spelling(value: tuple[str]) -> str:
    stored = from_wire(value)
    return quoted(stored) if isinstance(stored, str) else SPELLING.text(value_tree(stored))


_cached_spelling = functools.lru_cache(maxsize=4096)(_spelling)


def understand(text: str) -> Stored:
    """Raises ParseError."""
    if text.count('"') == 2 and text[0] == text[-1] == '"' and text.isascii():
        return text[1:-1]
    if PLAIN_INTEGER.fullmatch(text):
        return int(text)
    return parse(text, old=True)
