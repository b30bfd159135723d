"""Text to tokens. Written without `re`, which takes longer to import than a command takes to run."""

from __future__ import annotations

from pool_daemons.classad.limits import MAX_TEXT, MAX_TOKENS
from pool_daemons.classad.values import ERROR, UNDEFINED, from_bytes, to_bytes
from pool_daemons.errors import PoolError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    Token = tuple[str, Any, int]  # kind ("name", "literal", "end" or the symbol itself), value, offset

SPACE = " \t\r\n\f\v"
DIGITS = frozenset("0123456789")
SPELLINGS = "=?= =!= >>> == != <= >= << >> && || ?: + - * / % < > ! ~ & | ^ ? : ( ) { } [ ] , ; . ="
SYMBOLS = frozenset(SPELLINGS.split())
KEYWORDS: dict[str, tuple[str, object]] = {
    "true": ("literal", True),
    "false": ("literal", False),
    "undefined": ("literal", UNDEFINED),
    "error": ("literal", ERROR),
    "is": ("=?=", None),
    "isnt": ("=!=", None),
}
ESCAPES = {"a": "\a", "b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v"}
STRAY_FIXES = {
    "$": "A $(NAME) macro works only in configuration and submit files; name an attribute without it.",
    "#": "A comment needs a line of its own, or /* and */ round it.",
    **dict.fromkeys("\u201c\u201d\u2018\u2019", 'Use plain double quotes (").'),
}
# Translating a text through this marks the characters of names with 1, so that `find` can seek where one ends.
NAME_MARKS = bytes(48) + b"\1" * 10 + bytes(7) + b"\1" * 26 + bytes(4) + b"\1\0" + b"\1" * 26 + bytes(133)


class ParseError(PoolError):
    """Text that is not a ClassAd expression. `column` counts characters from 1."""

    def __init__(self, cause: str, fix: str = "", column: int = 1) -> None:
        super().__init__(cause, fix)
        self.column = column


def mistake(offset: int, cause: str, fix: str) -> ParseError:
    """The error for `cause`, in which @ stands for the place."""
    before, _, after = cause.rpartition("@")
    return ParseError(f"{before}at column {offset + 1}{after}", fix, offset + 1)


def is_name(text: str) -> bool:
    """Whether `text` can name an attribute without quotes."""
    return text.isidentifier() and text.isascii() and text.lower() not in KEYWORDS


def tokenize(text: str, old: bool) -> list[Token]:
    if len(text) > MAX_TEXT:
        raise mistake(MAX_TEXT, f"The expression passes the limit of {MAX_TEXT:,} characters @", "Shorten it.")
    tokens: list[Token] = []
    for token in scan(text, old):
        tokens.append(token)
        if len(tokens) > MAX_TOKENS:
            raise mistake(token[2], f"The expression passes the limit of {MAX_TOKENS:,} tokens @", "Shorten it.")
    return [*tokens, ("end", None, len(text))]


def scan(text: str, old: bool) -> Iterator[Token]:
    marks = text.encode("ascii", "replace").translate(NAME_MARKS) + b"\0"
    text = text.rstrip(SPACE)
    at, size = 0, len(text)
    while at < size:
        start, char = at, text[at]
        if char in SPACE:
            at += 1
        elif char in DIGITS or (char == "." and text[at + 1 : at + 2] in DIGITS):
            number, at = read_number(text, at)
            yield "literal", number, start
        elif marks[at]:
            at = marks.find(0, at)
            word = text[start:at]
            kind, value = KEYWORDS.get(word.lower()) or ("name", word)
            yield kind, value, start
        elif char in "\"'":
            quoted, at = read_quoted(text, at, old)
            yield "literal" if char == '"' else "name", quoted, start
        elif char == "/" and text.startswith(("//", "/*"), at):
            at = skip_comment(text, at)
        elif char in SYMBOLS:
            symbol = text[at : at + 3]
            while symbol not in SYMBOLS:
                symbol = symbol[:-1]
            at += len(symbol)
            yield symbol, None, start
        else:
            fix = STRAY_FIXES.get(char, "Remove it, or put the text in double quotes.")
            raise mistake(at, f"The character {char!r} @ cannot be part of an expression", fix)


def skip_comment(text: str, start: int) -> int:
    closer = "\n" if text[start + 1] == "/" else "*/"
    end = text.find(closer, start + 2)
    if end >= 0:
        return end + len(closer)
    if closer == "\n":
        return len(text)
    raise mistake(start, "The comment opened @ is never closed", "End it with */.")


def skip_digits(text: str, at: int) -> int:
    while text[at : at + 1] in DIGITS:
        at += 1
    return at


def read_number(text: str, start: int) -> tuple[int | float, int]:
    at = whole_end = skip_digits(text, start)
    if text.startswith(".", at):
        at = skip_digits(text, at + 1)
        if at == whole_end + 1:
            raise mistake(start, "The number @ ends with a point", "Add a digit, as in 3.0.")
    if text.startswith(("e", "E"), at):
        exponent = at + 1 + text.startswith(("+", "-"), at + 1)
        at = skip_digits(text, exponent)
        if at == exponent:
            raise mistake(start, "The number @ has no digits in its exponent", "Write it as in 1e6.")
    digits = text[start:at]
    if at > whole_end:
        return float(digits), at
    if digits[0] == "0" and len(digits) > 1:
        raise mistake(start, "The number @ starts with a zero", "Remove the zero; numbers are always decimal.")
    return int(digits[:20]), at  # twenty digits are enough for the parser to see that it is too large


def read_quoted(text: str, start: int, old: bool) -> tuple[str, int]:
    """A string or quoted name, joined with any that follow it directly, and where they end."""
    quote, pieces, at = text[start], [], start
    while text.startswith(quote, at):
        end = closing_quote(text, at, old)
        body = text[at + 1 : end]
        if "\\" in body:
            body = body.replace("\\" + quote, quote) if old else unescape(body)
        pieces.append(body)
        at = end + 1
        while at < len(text) and text[at] in SPACE:
            at += 1
    value = "".join(pieces)
    if "\0" in value:
        raise mistake(start, "The string @ holds a zero byte", "Remove it; write a backslash as \\\\.")
    return value if value.isascii() else from_bytes(to_bytes(value)), at


def closing_quote(text: str, start: int, old: bool) -> int:
    quote, at = text[start], start
    while (end := text.find(quote, at + 1)) >= 0:
        inside = text[at + 1 : end]
        backslashes = len(inside) - len(inside.rstrip("\\"))
        # In the old syntax a final \" closes the string, so that "C:\dir\" can be written.
        if (not backslashes or end == len(text) - 1) if old else backslashes % 2 == 0:
            return end
        at = end
    raise mistake(start, "The quote opened @ is never closed", f"Add the closing {quote}.")


def unescape(body: str) -> str:
    pieces, at = [], 0
    while (backslash := body.find("\\", at)) >= 0:
        pieces.append(body[at:backslash])
        char = body[backslash + 1]
        window = body[backslash + 1 : backslash + (4 if char <= "3" else 3)]
        octal = window[: len(window) - len(window.lstrip("01234567"))]
        pieces.append(from_bytes(bytes([int(octal, 8)])) if octal else ESCAPES.get(char, char))
        at = backslash + 1 + (len(octal) or 1)
    return "".join([*pieces, body[at:]])
