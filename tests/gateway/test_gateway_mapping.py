import fnmatch
import pwd
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pool_daemons.config.loader import from_text
from pool_daemons.errors import PoolError
from pool_daemons.keys.mapping import Mapped, Mapping, fits

ORIGIN = "198.51.100.7"
UIDS = {"root": 0, "daemon": 2, "condor": 5000, "nobody": 65534, "slot1": 5001, "ada": 2001, "guest": 2002}


@pytest.fixture
def admit(tmp_path, monkeypatch):
    monkeypatch.setattr(pwd, "getpwnam", lambda name: pwd.struct_passwd((name, "", UIDS[name], 0, "", "", "")))
    mapping = Mapping(from_text(f"ETC = {tmp_path}\nPOOL_JOB_ACCOUNTS = slot1"), personal=False)

    def admit(identity, lines, bans=""):
        (tmp_path / "gateway.map").write_text(lines)
        (tmp_path / "gateway.ban").write_text(bans)
        return mapping.admit(identity, ORIGIN)

    return admit


def test_a_full_name_comes_before_a_pattern_however_the_file_was_saved(admit):
    lines = '\ufeff# people\r\n\r\n*@example.org\tguest\r\n "Ada@Example.org"  ada optics # since May\r\n'
    assert admit("ada@example.org", lines) == Mapped("ada", "optics")
    assert admit("bob@example.org", lines) == Mapped("guest")


def test_a_pattern_for_tokens_lets_in_no_certificate(admit):
    with pytest.raises(PoolError, match="is mapped to no account"):
        admit("/CN=x/emailAddress=ada@example.org", "*@example.org guest\n* guest\n")
    assert admit("/O=Example/CN=Ada L", '"/O=Example/*" guest\n') == Mapped("guest")


@pytest.mark.parametrize("account", ["root", "daemon", "condor", "nobody", "slot1"])
def test_no_one_gets_a_system_account(admit, account):
    with pytest.raises(PoolError, match=f"is mapped to {account}, which is a system account"):
        admit("ada@example.org", f"ada@example.org {account}\n")


@pytest.mark.parametrize(
    ("lines", "bans", "reason"),
    [
        ("a@b absent", "", "this host has no such account"),
        ("a@b ada\nA@B guest", "", "gateway.map, line 2: an earlier line maps this identity differently"),
        ("a@b ada\n/O=Example/CN=Ada Mary L ada", "", "gateway.map, line 2: this is not a mapping"),
        ('a@b ada\n"/O=Example ada', "", "gateway.map, line 2: a quote is out of place"),
        ("a@b ada", "*@b", "a@b is banned"),
        ("a@b ada", "198.51.100.0/24 # a flood", "the address 198.51.100.7 is banned"),
        ("a@b ada", "198.51.100.*", "gateway.ban, line 1: this is not an address"),
        ("a@b ada", "/O=Example/CN=Ada L", "gateway.ban, line 1: a line holds one identity or address"),
        ("a@b ada", "c@d,a@b", "gateway.ban, line 1: this is not an identity"),
        ("a@b ada", "c@da@b", "gateway.ban, line 1: this is not an identity"),
        ("a@b ada", "a", "gateway.ban, line 1: this is not an identity"),
        ("a@b ada", "a\0@\0b\0", "gateway.ban, line 1: this line is not plain UTF-8 text"),
    ],
)
def test_a_refusal_says_why(admit, lines, bans, reason):
    with pytest.raises(PoolError, match=re.escape(reason)):
        admit("a@b", lines, bans)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.text("ab@", max_size=3), min_size=2, max_size=4), st.text("ab@", max_size=8))
def test_a_star_stands_for_any_text(parts, identity):
    assert fits(parts, identity) == fnmatch.fnmatchcase(identity, "*".join(parts))
