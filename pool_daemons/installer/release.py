"""What pool hosts install: a wheel of this package without the controller's parts, and the locked wheels it needs."""

import base64
import hashlib
import os
import re
import subprocess
import sys
import tarfile
import tempfile
import tomllib
import zipfile
from dataclasses import dataclass
from pathlib import Path

from pool_daemons.errors import PoolError
from pool_daemons.installer import PACKAGE, PLAYBOOKS

OLDEST_GLIBC_MINOR = 17
# Installs the other wheels. The commands that an older one writes import re, which is a tenth of their time.
PIP = "pip==26.3.1"
WHEEL_DESCRIPTION = "Wheel-Version: 1.0\nGenerator: pool-daemons\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


@dataclass(frozen=True)
class Target:
    python: str
    architecture: str
    glibc: str
    web: bool = False  # whether the host serves the page

    def __str__(self) -> str:
        return f"python{self.python}-{self.architecture}-glibc{self.glibc}" + ("-web" if self.web else "")

    def platforms(self) -> list[str]:
        """pip takes each platform literally, so every older glibc has to be named too."""
        minors = range(int(self.glibc.split(".")[1]), OLDEST_GLIBC_MINOR - 1, -1)
        return [f"{tag}_{self.architecture}" for tag in [*(f"manylinux_2_{n}" for n in minors), "manylinux2014"]]


class Release:
    """The code in the checkout `source`, or else the code that is running."""

    def __init__(self, source: str = "") -> None:
        project = Path(source).expanduser() if source else PLAYBOOKS
        package = project / PACKAGE.name if source else PACKAGE
        self.lock = project / "requirements.lock"
        if not self.lock.exists():
            raise PoolError(f"{project} has no requirements.lock", "Set pool_source to a checkout of pool-daemons.")
        self.files = {
            str(path.relative_to(package.parent)): path.read_bytes()
            for path in sorted(package.rglob("*"))
            if path.is_file() and "__pycache__" not in path.parts and "installer" not in path.relative_to(package).parts
        }
        pyproject = tomllib.loads((project / "pyproject.toml").read_text())
        self.scripts: dict[str, str] = pyproject["project"]["scripts"]
        kinds, declared = pyproject["tool"]["pool-daemons"], pyproject["project"]["dependencies"]
        for_web = tuple(kinds.get("web", []))
        self.web_dependencies = [name for name in declared if name.startswith(for_web)]
        self.dependencies = [name for name in declared if not name.startswith((*kinds["controller-only"], *for_web))]
        self.version = re.findall(r'__version__ = "(.+)"', (package / "__init__.py").read_text())[0]
        self.pins = _digest([PIP, self.dependencies, self.web_dependencies, self.lock.read_text()])
        self.id = f"{self.version}-{_digest([self.files, self.scripts, self.pins])}"

    def write_wheel(self, directory: Path) -> Path:
        info = f"pool_daemons-{self.version}.dist-info"
        headers = ["Metadata-Version: 2.1", "Name: pool-daemons", f"Version: {self.version}"]
        headers += [f"Requires-Dist: {dependency}" for dependency in self.dependencies]
        entry_points = ["[console_scripts]", *(f"{name} = {target}" for name, target in self.scripts.items())]
        files = self.files | {
            f"{info}/METADATA": "\n".join([*headers, ""]).encode(),
            f"{info}/WHEEL": WHEEL_DESCRIPTION.encode(),
            f"{info}/entry_points.txt": "\n".join([*entry_points, ""]).encode(),
        }
        record = [f"{name},sha256={_record_hash(content)},{len(content)}\n" for name, content in files.items()]
        files[f"{info}/RECORD"] = "".join([*record, f"{info}/RECORD,,\n"]).encode()
        path = directory / f"pool_daemons-{self.version}-py3-none-any.whl"
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as wheel:
            for name, content in files.items():
                wheel.writestr(name, content)
        return path

    def write_bundle(self, target: Target, directory: Path) -> Path:
        """One archive of every wheel that a host of this kind needs."""
        path = directory / f"{target}.tar"
        with tarfile.open(path, "w") as bundle:
            for wheel in [self.write_wheel(directory), *self._fetch(target)]:
                bundle.add(wheel, wheel.name)
        return path

    def _fetch(self, target: Target) -> list[Path]:
        cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "pool-daemons")
        wheels = cache / f"{self.pins}-{target}"
        if not wheels.exists():
            cache.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=cache) as partial:
                self._download(target, Path(partial, "wheels"))
                if not wheels.exists():  # another run may have got there first
                    Path(partial, "wheels").rename(wheels)
        return sorted(wheels.glob("*.whl"))

    def _download(self, target: Target, directory: Path) -> None:
        command = [sys.executable, "-m", "pip", "download", "--quiet", "--only-binary=:all:", f"--dest={directory}"]
        command += [f"--constraint={self.lock}", f"--python-version={target.python}", "--implementation=cp"]
        command += [f"--platform={platform}" for platform in target.platforms()]
        wanted = [PIP, *self.dependencies, *(self.web_dependencies if target.web else [])]
        pip = subprocess.run([*command, *wanted], capture_output=True, text=True)
        if pip.returncode:
            cause = f"pip could not fetch the locked wheels for {target}:\n{pip.stderr.strip()}"
            raise PoolError(cause, "The controller needs pip and a Python index; the hosts need neither.")


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:10]


def _record_hash(content: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
