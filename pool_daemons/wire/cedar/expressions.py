"""Attributes' values in the old ClassAd syntax, where a backslash escapes nothing but a double quote."""

import functools
import re

from pool_daemons.classad import Stored, WireValue, from_wire, parse
from pool_daemons.classad.forms import value_tree
from pool_daemons.classad.unparser import Exact, without_last_backslash

PLAIN_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")
CACHED_CHARACTERS = 2000
QUOTE_THEN_NEWLINE = '"\n'  # which clients take for the end of the expression
AFTER_SUCH_QUOTE = re.compile('(?<=")(?=\n)')
NEEDS_ESCAPE = re.compile(r"""[^ -~]|[\\'"]""")


class Spelling(Exact):
    """One value that a client cannot parse fails its whole query, so what the syntax lacks is spelled another way."""

    def string(self, text: str) -> str:
        if QUOTE_THEN_NEWLINE in text:
            return f"strcat({','.join(map(self.string, AFTER_SUCH_QUOTE.split(text)))})"
        return without_last_backslash(text, quoted)

    def name(self, name: str) -> str:
        return super().name(NEEDS_ESCAPE.sub("?", name))


SPELLING = Spelling()


def quoted(text: str) -> str:
    return '"' + text.replace('"', '\\"') + '"'


def spell(value: WireValue) -> str:
    if type(value) is str and QUOTE_THEN_NEWLINE not in value:
        return quoted(value)
    if type(value) is int:
        return str(value)
    if isinstance(value, tuple):
        return (_cached_spelling if len(value[0]) < CACHED_CHARACTERS else _spelling)(value)
    return SPELLING.literal(value)


def _spelling(value: tuple[str]) -> str:
    stored = from_wire(value)
    is_plain = isinstance(stored, str) and QUOTE_THEN_NEWLINE not in stored
    return quoted(str(stored)) if is_plain else SPELLING.text(value_tree(stored))


_cached_spelling = functools.lru_cache(maxsize=4096)(_spelling)


def understand(text: str) -> Stored:
    """Raises ParseError."""
    if text.count('"') == 2 and text[0] == text[-1] == '"' and text.isascii():
        return text[1:-1]
    if PLAIN_INTEGER.fullmatch(text):
        return int(text)
    return parse(text, old=True)
