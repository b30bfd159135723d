"""Installs a bundle of wheels as a release of its own, beside the one in use, and deletes any others.

A release that is whole already only gains the wheels that it lacks, which are the page's.
"""

from __future__ import annotations

import os
import shutil
import tarfile
from pathlib import Path

from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.pool_host import is_whole


def unpack(bundle: Path, directory: Path) -> list[str]:
    wheels = []
    with tarfile.open(bundle) as archive:
        for member in archive:
            if content := archive.extractfile(member):
                wheel = directory / Path(member.name).name
                wheel.write_bytes(content.read())
                wheels.append(str(wheel))
    return wheels


def main() -> None:
    module = AnsibleModule(
        {name: {"type": "path", "required": True} for name in ("bundle", "path", "python", "in_use")}
        | {"web": {"type": "bool", "default": False}}
    )
    bundle, release, in_use = (Path(module.params[name]) for name in ("bundle", "path", "in_use"))
    os.umask(0o022)
    if not is_whole(release):
        for other in release.parent.iterdir():
            if other.is_dir() and (other == release or other.resolve() != in_use.resolve()):
                shutil.rmtree(other)
        module.run_command([module.params["python"], "-I", "-m", "venv", "--without-pip", str(release)], check_rc=True)
    wheels = unpack(bundle, Path(module.tmpdir))
    bundle.unlink()
    (installer,) = (wheel for wheel in wheels if Path(wheel).name.startswith("pip-"))
    wheels.remove(installer)  # it runs from its wheel
    options = ["--isolated", "--no-cache-dir", "--disable-pip-version-check"]
    pip = [str(release / "bin/python"), "-I", f"{installer}/pip", *options]
    module.run_command([*pip, "install", "--no-index", *wheels], check_rc=True)
    if module.params["web"]:
        (release / "serves-web").touch()
    (release / "complete").touch()
    module.exit_json(changed=True)


if __name__ == "__main__":
    main()
