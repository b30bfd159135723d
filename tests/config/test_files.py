import os
import re
import subprocess
import sys

import pytest

from pool_daemons.config import load, loader
from pool_daemons.config.knobs.general import EXCLUDED_PATTERN
from pool_daemons.errors import PoolError


@pytest.fixture
def site(tmp_path, monkeypatch):
    """Write files and load the one named `main`. Each other file adds its name to X, unless given text."""
    monkeypatch.chdir(tmp_path)

    def write_and_load(main, *names, environ=(), **texts):
        for name, text in {"main": main, **{name: f"X = $(X) {name}" for name in names}, **texts}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        return load(environ={"CONDOR_CONFIG": "main", "HOME": str(tmp_path), **dict(environ)})

    return write_and_load


def test_order_of_reading(site):
    config = site(
        "X = main\nLOCAL_CONFIG_FILE = first\nLOCAL_CONFIG_DIR = d",
        *("d/9", "d/10", "d/10~", "d/sub/x", "second", "e/1"),
        first="X = $(X) first\nLOCAL_CONFIG_FILE = first, second\nLOCAL_CONFIG_DIR = e",
        environ={"_condor_x": "$(X) env"},
    )
    assert config.text("X") == "main d/10 d/9 first second e/1 env"
    assert config.files == ["main", "d/10", "d/9", "first", "second", "e/1"]
    assert (config.source("X"), config.source("local_config_dir")) == ("<Environment>", "first, line 3")


def test_the_quick_exclusion_agrees_with_the_default_pattern(site):
    names = ["a", "a.conf", ".a", "#a#", "a~", "a.sh", "ash", "a.rpmnew", "a.dpkg-old", "a.bak"]
    config = site("LOCAL_CONFIG_DIR = d", *(f"d/{name}" for name in names))
    assert config.files[1:] == sorted(f"d/{name}" for name in names if not re.search(EXCLUDED_PATTERN, name))
    assert len(config.files[1:]) == 4


def test_own_exclusion(site):
    assert site("LOCAL_CONFIG_DIR = d\nLOCAL_CONFIG_DIR_EXCLUDE_REGEXP = off$", "d/a~", "d/off").text("X") == "d/a~"


def test_missing_local_file(site):
    with pytest.raises(PoolError, match="main, line 1: cannot read absent"):
        site("LOCAL_CONFIG_FILE = absent")
    assert site("LOCAL_CONFIG_FILE = absent one\nREQUIRE_LOCAL_CONFIG_FILE = false", "one").text("X") == "one"


def test_user_file_is_for_everyone_but_root(site, monkeypatch):
    for uid, value in ((0, ""), (1000, ".condor/user_config")):
        monkeypatch.setattr(os, "geteuid", lambda uid=uid: uid)
        assert site("", ".condor/user_config").text("X") == value


def test_discovery(tmp_path, monkeypatch):
    system, personal = tmp_path / "system", tmp_path / ".pool-daemons/etc/condor_config"
    monkeypatch.setattr(loader, "SYSTEM_FILES", (str(system),))
    monkeypatch.setattr(os.path, "expanduser", lambda path: path)
    environ = {"HOME": str(tmp_path)}
    with pytest.raises(PoolError, match="CONDOR_CONFIG"):
        load(environ=environ)
    personal.parent.mkdir(parents=True)
    for path in (personal, system):
        path.touch()
        assert load(environ=environ).files == [str(path)]
    assert load(environ=environ | {"CONDOR_CONFIG": "ONLY_ENV"}).files == []
    with pytest.raises(PoolError, match="cannot read"):
        load(environ=environ | {"CONDOR_CONFIG": str(tmp_path / "absent")})


def test_includes(site):
    config = site("N = one\ninclude : $(N)\ninclude ifexist : absent\ninclude : echo X = $(X) 'a;  b' |", "one")
    assert config.text("X") == "one a;  b"
    with pytest.raises(PoolError, match="include itself"):
        site("include : main")


def test_a_commands_output_is_saved_only_if_it_succeeds(site):
    with pytest.raises(PoolError, match="status 1"):
        site("include command into saved : false")
    assert site("include command into saved : echo X = 1").text("X") == "1"
    assert site("include command into saved : echo X = 2").text("X") == "1"


def test_local_command(site):
    assert site("LOCAL_CONFIG_FILE = echo X = 3 |").text("X") == "3"
    with pytest.raises(PoolError, match="status 1"):
        site("LOCAL_CONFIG_FILE = false |")


def test_an_ordinary_load_imports_nothing_slow(site):
    site("use ROLE : Submit\nLOCAL_CONFIG_DIR = d\nNETWORK_INTERFACE = 127.0.0.1\nN = 4", "d/a")
    script = (
        "import sys; before = set(sys.modules); from pool_daemons.config import load; c = load();"
        "c.integer('N'), c.boolean('NO_DNS'), c.get('IP_ADDRESS'), c.get('HOSTNAME'), c.get('UNSET');"
        "print(*set(sys.modules) - before)"
    )
    environ = os.environ | {"CONDOR_CONFIG": "main"}
    imported = set(subprocess.check_output([sys.executable, "-c", script], env=environ, text=True).split())
    assert "pool_daemons.config" in imported
    assert not imported & {"re", "typing", "_socket", "psutil", "subprocess", "pool_daemons.classad"}
