import os
import subprocess
import sys
from pathlib import Path

import pytest

from pool_daemons.keys import authority, files


@pytest.fixture
def keys(tmp_path):
    authority.create(tmp_path)
    (tmp_path / "config").write_text(f"POOL_KEY_DIR = {tmp_path}\n")
    return tmp_path


def store_cred(keys, *words, typed=""):
    return subprocess.run(
        [Path(sys.executable).parent / "condor_store_cred", "-c", *words],
        env=os.environ | {"CONDOR_CONFIG": str(keys / "config")},
        input=typed,
        capture_output=True,
        text=True,
    )


def test_a_new_password_locks_the_same_key(keys):
    before = authority.unlock(keys).private_numbers()
    assert store_cred(keys, "add", typed="\ufeffnew sécret\r\n").stdout == "Operation succeeded.\n"
    assert (keys / files.PASSWORD).read_text() == "new sécret\n"
    assert authority.unlock(keys).private_numbers() == before
    assert {(keys / name).stat().st_mode & 0o777 for name in (files.PASSWORD, files.AUTHORITY_KEY)} == {0o600}


def test_a_lost_password_file_takes_only_the_right_password(keys):
    password, key = (keys / files.PASSWORD).read_text(), (keys / files.AUTHORITY_KEY).read_bytes()
    (keys / files.PASSWORD).unlink()
    assert "Nothing was changed" in store_cred(keys, "add", "-p", "a guess").stderr
    assert (keys / files.AUTHORITY_KEY).read_bytes() == key and not (keys / files.PASSWORD).exists()
    assert store_cred(keys, "add", typed=password).returncode == 0
    assert "is valid" in store_cred(keys, "query").stdout


@pytest.mark.parametrize("words", [["delete"], ["add", "-p", ""]])
def test_the_key_is_never_left_without_its_password(keys, words):
    assert store_cred(keys, *words).returncode == 1
    assert authority.unlock(keys)
