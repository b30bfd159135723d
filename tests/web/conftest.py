import pytest
from web_site import Site


@pytest.fixture(scope="module")
def site(shared_pool):
    with Site(shared_pool, "--allow-host", "Pool.Example") as site:
        yield site
