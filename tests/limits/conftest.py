import pytest
from pools import Pool, need

# "Quick" is judged in processor time, which does not depend on what else the machine is doing.
CPU_SECONDS, MEMORY_BYTES = 30, 1 << 30


def capped(root, config=""):
    """A pool each of whose daemons and commands is killed if it passes the caps."""
    pool = Pool(root, config)
    pool.prefix = [need("prlimit"), f"--cpu={CPU_SECONDS}", f"--as={MEMORY_BYTES}", "--core=0"]
    return pool


@pytest.fixture
def desk(tmp_path):
    """For commands that need no daemon."""
    return capped(tmp_path)


@pytest.fixture
def refusal(desk):
    """What a command says as it fails in an orderly way."""

    def refusal(*argv):
        done = desk.run(*argv, check=False)
        said = done.stderr + done.stdout
        assert done.returncode in (1, 2) and "Traceback" not in said and len(said) < 20_000, said[-2000:]
        return said

    return refusal


@pytest.fixture(scope="module")
def capped_pool(tmp_path_factory):
    pool = capped(tmp_path_factory.mktemp("pool"))
    pool.start()
    daemons = pool.processes("condor_schedd") + pool.processes("condor_collector")
    yield pool
    survivors = [daemon for daemon in daemons if daemon.is_running()]
    pool.stop()
    assert survivors == daemons
