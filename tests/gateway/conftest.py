import os
import shutil

import pytest
from gateway.gateway_site import MAP, running_site


@pytest.fixture(scope="session")
def shared_site():
    if os.geteuid() != 0:
        pytest.skip("only root can make namespaces with several accounts")
    with running_site() as site:
        yield site


@pytest.fixture
def site(shared_site):
    """With empty homes on the laptop, the usual map, no bans and no trusted authorities."""
    gate, laptop = shared_site.gate, shared_site.laptop
    for path in laptop.files.glob("home/*/*"):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    gate.write("gateway.map", MAP)
    gate.write("gateway.ban", "")
    shutil.rmtree(gate.files / "gateway.ca", ignore_errors=True)
    return shared_site
