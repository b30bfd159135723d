import os
import subprocess
import time

import jwt
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pools import BIN, need

from pool_daemons.config.loader import from_text
from pool_daemons.errors import PoolError
from pool_daemons.keys import ledger
from pool_daemons.keys.tokens import Issuer, create_key, read_keys
from pool_daemons.wire.claims import Claims
from pool_daemons.wire.wallet import tokens_in

seeded = settings(derandomize=True, deadline=None, max_examples=100)
CLAIMS = {"iss": "pool.test", "sub": "ada@example.org", "jti": "1"}


def issuer_in(directory):
    create_key(directory)
    return Issuer(from_text(f"POOL_TOKEN_KEY_DIR = {directory}\nUID_DOMAIN = pool.test"))


@pytest.fixture(scope="module")
def issuer(tmp_path_factory):
    return issuer_in(tmp_path_factory.mktemp("keys"))


def signed(issuer, key="POOL", algorithm="HS256", **claims):
    secret = read_keys(issuer.directory)["POOL"] * 2 ** (algorithm != "HS256")
    return jwt.encode(CLAIMS | claims, jwt.Key.from_secret(secret, algorithm), algorithm, {"kid": key})


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"iss": "elsewhere"}, "issued by elsewhere, and this pool is pool.test"),
        ({"exp": 86400}, "expired at 1970-01-02 00:00:00 UTC"),
        ({"nbf": 2**33}, "is not valid before 2242-"),
        ({"scope": "condor:/ADMINISTRATOR"}, "has neither the scope READ nor WRITE"),
        ({"scope": ""}, "has neither the scope READ nor WRITE"),
        ({"key": "../POOL"}, "key ../POOL, which this pool does not have"),
        ({"algorithm": "HS512"}, "is damaged"),
        ({"sub": "/O=Example/CN=Ada"}, "is damaged"),
        ({"sub": "ada\n01/01/27 Admitted"}, "is damaged"),
        ({"exp": float("nan")}, "is damaged"),
        ({"exp": "never"}, "is damaged"),
    ],
)
def test_a_refusal_says_why(issuer, changes, reason):
    with pytest.raises(PoolError, match=reason):
        issuer.verify(signed(issuer, **changes))


def test_scopes_give_levels(issuer):
    assert issuer.verify(signed(issuer)).levels == ("READ", "WRITE")
    assert issuer.verify(signed(issuer, scope="condor:/WRITE")).levels == ("READ", "WRITE")
    assert issuer.verify(signed(issuer, scope="condor:/READ other")).levels == ("READ",)


@seeded
@given(st.data())
def test_no_changed_token_passes(issuer, data):
    token = signed(issuer)
    at = data.draw(st.integers(0, len(token) - 2))  # the last character has bits to spare
    changed = token[:at] + data.draw(st.text(max_size=2)) + token[at + 1 :]
    if changed != token:
        with pytest.raises(PoolError):
            issuer.verify(changed)


def test_a_token_of_another_key_with_the_same_name_is_refused(issuer, tmp_path):
    with pytest.raises(PoolError, match="was not signed with this pool's key POOL"):
        issuer.verify(issuer_in(tmp_path).create("ada@example.org", ["READ"], None, "POOL"))


def test_revoking_one_token_leaves_the_others(issuer):
    first, second = (issuer.create("ada@example.org", ["READ"], 600, "POOL") for _ in range(2))
    ledger.revoke(issuer, [issuer.verify(first).id])
    with pytest.raises(PoolError, match="has been revoked"):
        issuer.verify(first)
    assert issuer.verify(second).identity == "ada@example.org"


def test_a_key_that_others_can_read_is_not_used(tmp_path):
    issuer = issuer_in(tmp_path)
    (tmp_path / "POOL").chmod(0o644)
    with pytest.raises(PoolError, match="others can read or change"):
        issuer.key_names()


def test_a_token_is_found_however_its_file_was_saved(issuer, tmp_path):
    token = signed(issuer)
    (tmp_path / "mailed").write_text(f"\ufeff# for the pool\r\n\r\n  {token} \r\n")
    (tmp_path / "wrapped").write_text(f"{token[:40]}\n{token[40:]}\n")
    tokens, (mistake,) = tokens_in(str(tmp_path))
    assert [held.text for held in tokens] == [token]
    assert "wrapped, line 1: the token is damaged" in str(mistake)


@pytest.fixture
def run(tmp_path):
    (tmp_path / "config").write_text(f"ETC = {tmp_path}\nDAEMON_LIST = GATEWAY\nUID_DOMAIN = pool.test\n")
    environment = {"CONDOR_CONFIG": str(tmp_path / "config"), "HOME": str(tmp_path)}
    return lambda name, *words: subprocess.run([BIN / name, *words], env=environment, capture_output=True, text=True)


def test_the_commands_issue_list_and_revoke(run, tmp_path):
    made = run("condor_token_create", "-identity", "ada", "-authz", "read", "-lifetime", "600", "-token", "mine")
    assert "ada@pool.test is mapped to no account" in made.stderr
    saved = tmp_path / ".condor/tokens.d/mine"
    assert saved.stat().st_mode & 0o777 == 0o600
    head, _, signature = saved.read_text().strip().rpartition(".")
    assert 0 < Claims(head).expires - time.time() <= 600
    listed = run("condor_token_list").stdout
    assert '"scope":"condor:/READ","sub":"ada@pool.test"' in listed
    assert signature not in listed + (tmp_path / "keys/tokens/.issued").read_text()
    assert "Did you mean ada@pool.test?" in run("condor_token_revoke", "-identity", "adaa").stderr
    assert run("condor_token_revoke", "-identity", "ada").stdout == f"Revoked {Claims(head).id} of ada@pool.test\n"
    assert run("condor_token_list", "-issued").stdout.split()[6:9] == [Claims(head).id, "revoked", "READ"]


@pytest.mark.slow
@pytest.mark.parametrize("key", ["POOL", "other"])
def test_htcondor_signs_the_same_way(tmp_path, key):
    program = need("/opt/htcondor/bin/condor_token_create")
    issuer = issuer_in(tmp_path)
    create_key(tmp_path, "other")
    (tmp_path / key).chmod(0o600)
    knobs = {
        "TRUST_DOMAIN": "pool.test",
        "SEC_PASSWORD_DIRECTORY": tmp_path,
        "SEC_TOKEN_POOL_SIGNING_KEY_FILE": tmp_path / "POOL",
    }
    environment = {f"_CONDOR_{name}": str(value) for name, value in knobs.items()}
    environment |= {"CONDOR_CONFIG": "ONLY_ENV", "CONDOR_IDS": "1.1", "PATH": os.defpath}
    token = subprocess.check_output([program, "-identity", "ada@example.org", "-key", key], env=environment, text=True)
    assert issuer.verify(token.strip()).identity == "ada@example.org"
