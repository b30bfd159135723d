import shutil
import subprocess
import sys
import zipfile

from pool_daemons.installer import PACKAGE, PLAYBOOKS
from pool_daemons.installer.release import Release, Target


def test_hosts_get_the_daemons_and_nothing_of_the_controllers(tmp_path):
    wheel = zipfile.ZipFile(Release().write_wheel(tmp_path))
    metadata = next(wheel.read(name).decode() for name in wheel.namelist() if name.endswith("/METADATA"))
    assert "Requires-Dist: cryptography" in metadata
    assert "ansible" not in metadata
    assert not [name for name in wheel.namelist() if "/installer/" in name]

    wheel.extractall(tmp_path / "host")
    code = "import sys, pool_daemons.poolctl.cli as cli; print(cli.__file__, {'ansible', 'rich'} & set(sys.modules))"
    seen = subprocess.run([sys.executable, "-c", code], cwd=tmp_path / "host", capture_output=True, text=True).stdout
    assert seen.split() == [str(tmp_path / "host/pool_daemons/poolctl/cli.py"), "set()"]


def test_a_release_is_named_after_its_content(tmp_path):
    shutil.copytree(PACKAGE, tmp_path / "pool_daemons", ignore=shutil.ignore_patterns("__pycache__"))
    for name in "pyproject.toml", "requirements.lock":
        shutil.copy(PLAYBOOKS / name, tmp_path)
    first = Release(str(tmp_path)).id
    assert Release(str(tmp_path)).id == first
    (tmp_path / "pool_daemons/extra.py").touch()
    assert Release(str(tmp_path)).id != first


def test_a_host_takes_wheels_for_its_own_glibc_and_older_ones():
    assert Target("3.12", "aarch64", "2.18").platforms() == [
        "manylinux_2_18_aarch64",
        "manylinux_2_17_aarch64",
        "manylinux2014_aarch64",
    ]
