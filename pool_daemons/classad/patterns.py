"""Regular expressions in PCRE's syntax, matched against bytes within an evaluation's time budget."""

from __future__ import annotations

import functools
import time

import regex

from pool_daemons.classad.limits import MAX_PATTERN, MAX_REGEX_SECONDS, MAX_STEPS, MAX_UNROLLED_PATTERN
from pool_daemons.classad.runtime import EFFORT, Abandoned
from pool_daemons.classad.values import to_bytes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pool_daemons.classad.runtime import Run

    Pattern = regex.Pattern[bytes]
    Match = regex.Match[bytes]

FLAGS = {"i": regex.IGNORECASE, "m": regex.MULTILINE, "s": regex.DOTALL, "x": regex.VERBOSE}
PCRE_ESCAPES = {rb"\Z": rb"(?=\n?\Z)", rb"\z": rb"\Z", rb"\e": b"\x1b", rb"\E": b"", rb"\N": rb"[^\n]"}
STEPS_PER_PATTERN_CHARACTER = 8
STEPS_PER_SEARCH = 8


def compiled(run: Run, text: str, options: str) -> Pattern | None:
    """None for a pattern that is wrong or too large. The cost is the same whether or not it was cached."""
    if len(text) > MAX_PATTERN:
        return None
    pattern, size = compile_pattern(text, sum(flag for letter, flag in FLAGS.items() if letter in options.lower()))
    run.spend(STEPS_PER_PATTERN_CHARACTER * len(text) + size // 4)
    return pattern


@functools.lru_cache(maxsize=128)
def compile_pattern(text: str, flags: int) -> tuple[Pattern | None, int]:
    source = regex.sub(rb"(?s)\\Q(.*?)(?:\\E|\Z)|\\x\{([\da-fA-F]{1,2})\}|\\.", respelled, to_bytes(text))
    size = unrolled_size(source)
    if size > MAX_UNROLLED_PATTERN:
        return None, 0
    try:
        return regex.compile(source, flags, cache_pattern=False), size
    except Exception:  # besides regex.error, odd patterns raise KeyError, ValueError, RecursionError and more
        return None, 0


def respelled(escape: Match) -> bytes:
    if escape[2]:
        return rb"\x" + escape[2].zfill(2)
    return regex.escape(escape[1]) if escape[1] is not None else PCRE_ESCAPES.get(escape[0], escape[0])


def unrolled_size(source: bytes) -> int:
    """An upper bound on the compiled size, which no timeout covers: `x{n}` is stored as n + 1 copies of x.

    Every repeated group is taken to be nested in all the others, so the pattern need not be parsed.
    """
    size, factor = len(source), 1
    for repeat in regex.finditer(rb"\+|\{((?:[\s\d]|#[^\n]*+\n)++)", source):
        digits = regex.sub(rb"#[^\n]*|\s", b"", repeat[1] or b"1")
        copies = int(digits.lstrip(b"0")[:9] or b"0") + 1
        before = source[repeat.start() - 1 : repeat.start()]
        if before == b")" or before.isspace():
            factor *= copies
        else:
            size += copies
        if size * factor > MAX_UNROLLED_PATTERN:
            break
    return size * factor


def search(run: Run, pattern: Pattern, subject: bytes, start: int = 0) -> Match | None:
    run.spend(STEPS_PER_SEARCH)
    if run.regex_seconds <= 0:
        raise Abandoned
    began = time.thread_time()
    try:
        return pattern.search(subject, start, timeout=run.regex_seconds, concurrent=False)
    except (TimeoutError, MemoryError, RuntimeError):
        raise Abandoned from None
    finally:
        seconds = time.thread_time() - began
        run.regex_seconds -= seconds
        EFFORT.steps += int(MAX_STEPS * seconds / MAX_REGEX_SECONDS)
