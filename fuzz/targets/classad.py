"""Any text is parsed or refused; what is parsed evaluates, and reads back the same from each of its forms."""

import contextlib
import json

import msgpack

from pool_daemons import classad
from pool_daemons.classad import Ad, ParseError, evaluate, from_wire, parse, parse_ads, to_wire, unparse
from pool_daemons.classad.functions import FAMILY_OF
from pool_daemons.classad.lexer import SPELLINGS
from targets import as_text

SEEDS = [
    b'TARGET.Memory >= MY.Request * 2 && (Name == "slot1@node" || isUndefined(Absent)) ? 1.5e3 : -7 % 2',
    b'[a = {1, "two", [b = a[0]]}; c = a[2].b ?: parent.Name].c',
    b'regexps("(s\\\\w+)@(.*)", Name, "\\\\2 \\\\1", "i")',
    b'formatTime(absTime("2030-01-31T12:00:00Z") + relTime("1+02:30:00"), "%c")',
    b"strcat(substr(\"caf\\303\\251\", -2), string({1.0, error}), 'odd name') /* remark */",
    b'evalInEachContext(x + 1, {[x = 1], [x = eval("List[1]")]})',
    b'A = 1\nB = "C:\\dir\\"\n\nA = {A, B}\n',
    *(f'{name}(List, "a,b", 2)'.encode() for name in FAMILY_OF),
]
WORDS = [*SPELLINGS.split(), *(f"{name}(" for name in FAMILY_OF), "9223372036854775807", "1e999", "undefined", '\\"']
MY = Ad({"Request": 512, "List": parse('{1, 2.5, "x"}'), "Loop": parse("Loop + 1")})
TARGET = Ad({"Memory": 4096, "Name": "slot1@node"})


def check(data: bytes) -> None:
    text = as_text(data)
    with contextlib.suppress(ParseError):
        parse_ads(text)
    for old in (False, True):
        try:
            stored = parse(text, old=old)
        except ParseError:
            continue
        check_forms(stored)
        classad.referenced_names(Ad({"x": stored}), ["x"])
        value = evaluate(stored, MY, TARGET, now=0)
        parse(unparse(value))
        msgpack.packb(to_wire(value))


def check_forms(stored: classad.Stored) -> None:
    exact = unparse(stored)
    assert unparse(parse(exact)) == exact
    assert unparse(from_wire(msgpack.unpackb(msgpack.packb(to_wire(stored)), use_list=False))) == exact
    json.loads(classad.json_form([("A", stored)]))
    if "'" not in exact:  # the old syntax cannot spell every quoted name
        (ad,) = parse_ads(classad.long_form([("A", stored)]))
        assert list(ad) == ["A"]
        parse(f"({classad.embedded(stored)}) || true", old=True)
