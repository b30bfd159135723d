"""Matching and replacing with regular expressions."""

from __future__ import annotations

import regex

from pool_daemons.classad.functions.string_lists import DELIMITERS, all_strings, items_of
from pool_daemons.classad.limits import MAX_TEXT
from pool_daemons.classad.operators import mismatch
from pool_daemons.classad.patterns import compiled, search
from pool_daemons.classad.runtime import Abandoned, Items
from pool_daemons.classad.values import ERROR, UNDEFINED, from_bytes, to_bytes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from pool_daemons.classad.functions import Function
    from pool_daemons.classad.patterns import Pattern
    from pool_daemons.classad.runtime import Run

GROUP_REFERENCE = regex.compile(rb"\\(\d)")


def regexp(run: Run, text: Any, subject: Any, options: Any = "") -> Any:
    if not all_strings(text, subject, options):
        return mismatch(text, subject, options)
    pattern = compiled(run, text, options)
    return ERROR if pattern is None else search(run, pattern, to_bytes(subject)) is not None


def regexp_member(run: Run, text: Any, items: Any, options: Any = "") -> Any:
    if not all_strings(text, options) or type(items) is not Items:
        return mismatch(text, items, options)
    pattern = compiled(run, text, options)
    result: object = False
    for item in items.each(run):
        if item is UNDEFINED:
            result = UNDEFINED
        elif type(item) is not str:
            return ERROR
        elif pattern is not None:
            run.spend_on(item)
            if search(run, pattern, to_bytes(item)):
                return True
    return result


def string_list_member(run: Run, text: Any, items: Any, delimiters: Any = DELIMITERS, options: Any = "") -> Any:
    pattern = compiled(run, text, options) if all_strings(text, items, delimiters, options) else None
    if pattern is None:
        return ERROR
    subjects = items_of(run, items, delimiters)
    return any(search(run, pattern, subject) for subject in subjects) if subjects else UNDEFINED


def replaced(run: Run, pattern: Pattern, subject: bytes, template: bytes, modes: str) -> Iterator[bytes]:
    """The pieces of the result. Mode g replaces every match; mode f keeps the text that did not match."""
    parts = GROUP_REFERENCE.split(template)
    done = start = 0
    while start <= len(subject) and (match := search(run, pattern, subject, start)):
        run.spend(len(parts))
        if "f" in modes:
            yield subject[done : match.start()]
        for position, part in enumerate(parts):
            yield part if position % 2 == 0 else match[int(part)] or b""
        done = match.end()
        start = max(done + (done == match.start()), start + 1)
        if "g" not in modes:
            break
    if "f" in modes:
        yield subject[done:]


def substitution(fixed_modes: str) -> Function:
    def substitute(run: Run, text: Any, subject: Any, template: Any, options: Any = "") -> Any:
        if not all_strings(text, subject, template, options):
            return mismatch(text, subject, template, options)
        pattern = compiled(run, text, options)
        if pattern is None:
            return ERROR
        run.spend(template.count("\\"))
        result = bytearray()
        try:
            for piece in replaced(run, pattern, to_bytes(subject), to_bytes(template), fixed_modes + options.lower()):
                result += piece
                if len(result) > MAX_TEXT:
                    raise Abandoned
        except IndexError:  # the template names a group that the pattern lacks
            return ERROR
        return from_bytes(bytes(result))

    return substitute


FUNCTIONS: dict[str, Function] = {
    "regexp": regexp,
    "regexpmember": regexp_member,
    "stringlist_regexpmember": string_list_member,
    "regexps": substitution(""),
    "replace": substitution("f"),
    "replaceall": substitution("fg"),
}
