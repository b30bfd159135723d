import pytest
from upstream_clients import TOOL_DIRECTORIES, ClientsPool, Tools


@pytest.fixture(scope="session")
def shared_clients_pool(tmp_path_factory):
    pool = ClientsPool(tmp_path_factory.mktemp("pool"))
    pool.start()
    yield pool
    pool.stop()


@pytest.fixture
def clients_pool(shared_clients_pool, tmp_path):
    shared_clients_pool.work = tmp_path
    yield shared_clients_pool
    shared_clients_pool.clear_queue()


@pytest.fixture(params=TOOL_DIRECTORIES, ids=lambda directory: f"tools{TOOL_DIRECTORIES.index(directory)}")
def tool_directory(request):
    return request.param


@pytest.fixture
def tools(clients_pool, tool_directory):
    return Tools(clients_pool, tool_directory)
