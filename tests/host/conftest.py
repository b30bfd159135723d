import pytest

from pool_daemons.config import from_text
from pool_daemons.startd.host import describe_machine, gpus


@pytest.fixture(autouse=True)
def no_real_gpus(monkeypatch):
    monkeypatch.setattr(gpus, "DRIVER_SIGNS", ())
    gpus.installed_gpus.cache_clear()


@pytest.fixture
def configure(tmp_path):
    """The given text starts on line 6."""
    base = f"NUM_CPUS = 4\nMEMORY = 4096\nDISK = 100000\nSPOOL = {tmp_path}\nRUNBENCHMARKS = False\n"
    return lambda text="": from_text(base + text, "STARTD")


@pytest.fixture
def describe(configure):
    return lambda text="": describe_machine(configure(text))


@pytest.fixture
def script(tmp_path):
    def write(name, body):
        path = tmp_path / name
        path.write_text(f"#!/bin/sh\ncd {tmp_path}\n{body}\n")
        path.chmod(0o755)
        return path

    return write
