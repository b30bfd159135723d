import pytest
from pools import Pool


@pytest.fixture
def start_pool(tmp_path_factory):
    """start_pool(config) gives a personal pool of real daemons that ends with the test."""
    pools = []

    def start(config=""):
        pools.append(pool := Pool(tmp_path_factory.mktemp("pool"), config))
        pool.start()
        return pool

    yield start
    for pool in pools:
        pool.stop()


@pytest.fixture(scope="session")
def shared_pool(tmp_path_factory):
    pool = Pool(tmp_path_factory.mktemp("pool"))
    pool.start()
    yield pool
    pool.stop()


@pytest.fixture
def pool(shared_pool, tmp_path):
    """A running pool, working in a fresh directory, for tests that leave its daemons and configuration alone."""
    shared_pool.work = tmp_path
    yield shared_pool
    shared_pool.clear_queue()
