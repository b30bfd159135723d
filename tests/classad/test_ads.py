import copy
import json
import subprocess
import sys

import msgspec
import pytest

from pool_daemons.classad import Ad, ParseError, WireAd, from_wire, json_form, long_form, parse, parse_ads

SAMPLE = Ad({"b": 3.0, "A": 'C:\\x "y"', "List": parse("{1, x is -y}"), "u": parse("undefined"), "t": True})


def test_names_ignore_case_and_keep_their_first_spelling():
    ad = Ad({"Cpus": 1, "Memory": 2})
    ad["CPUS"] = 4
    del ad["memory"]
    assert ad.items() == [("Cpus", 4)]


def test_a_parent_supplies_what_is_missing_and_is_never_changed():
    cluster = Ad({"N": 1, "Twice": parse("N * 2")})
    job = Ad({"n": 0}, parent=cluster)
    assert (job.evaluate("twice"), len(job)) == (0, 2)
    job.pop("n")
    assert (job.evaluate("twice"), cluster["n"]) == (2, 1)


@pytest.mark.parametrize("duplicate", [Ad.copy, copy.deepcopy])
def test_copies_are_independent(duplicate):
    twin = duplicate(SAMPLE)
    assert twin == SAMPLE
    twin["b"] = 4
    assert (twin["b"], SAMPLE["b"]) == (4, 3.0)


def test_wire_form_keeps_types_and_stray_bytes():
    ad = Ad([*SAMPLE.items(), ("Raw", "caf\udce9")])
    assert Ad.from_wire(msgspec.msgpack.decode(msgspec.msgpack.encode(ad.to_wire()), type=WireAd)) == ad


def test_wire_integers_must_fit():
    with pytest.raises(ParseError, match="64 bits"):
        from_wire(1 << 63)


def test_long_form():
    text = long_form(SAMPLE.items())
    assert text == 'A = "C:\\x \\"y\\""\nb = 3.0\nList = { 1,x =?=  -y }\nt = true\nu = undefined\n'
    assert parse_ads(f"{text}\n{text}") == [SAMPLE, SAMPLE]


def test_json_form():
    expected = {"A": 'C:\\x "y"', "b": 3.0, "List": [1, "/Expr(x is  -y)/"], "t": True, "u": None}
    assert json.loads(json_form(SAMPLE.items())) == expected


@pytest.mark.parametrize("text", ["a = 1\nb = 2\n", "# note\na = 1\nb = 2", "{\n[a = 1;\nb = 2]\n}\n"])
def test_crlf_marks_and_blank_rows_change_nothing(text):
    assert parse_ads("\ufeff\r\n" + text.replace("\n", "\r\n") + "\r\n\r\n") == [Ad({"a": 1, "b": 2})]


@pytest.mark.parametrize("text", ["a = 1\nbb = (2\n", "[a = 1;\nbb = (2]"])
def test_mistakes_in_ads_name_the_line(text):
    with pytest.raises(ParseError, match="Line 2: The bracket opened at column 6"):
        parse_ads(text)


def test_import_stays_light():
    script = "import sys; before = set(sys.modules); import pool_daemons.classad; print(*set(sys.modules) - before)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert {name.partition(".")[0] for name in loaded} <= {"pool_daemons", "__future__", "time"}
