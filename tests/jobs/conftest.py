import os

import pytest
from pools import Pool

CONFIG = """
MAIL = $(LOCAL_DIR)/mailer
STARTER_INITIAL_UPDATE_INTERVAL = 0
STARTER_UPDATE_INTERVAL = 1
SUBMIT_DEFAULT_SHOULD_TRANSFER_FILES = YES
"""
MAILER = '#!/bin/sh\n{ echo "$*"; cat; } > "$0.$$.draft" && mv "$0.$$.draft" "$0.$$.sent"\n'


@pytest.fixture(scope="session")
def shared_pool(tmp_path_factory):
    """Jobs transfer their files unless they say otherwise. Root gives up its powers, so that permissions count."""
    pool = Pool(tmp_path_factory.mktemp("pool"), CONFIG)
    pool.write(pool.root / "mailer", MAILER, 0o755)
    if os.geteuid() == 0:
        pool.prefix = ["setpriv", "--inh-caps=-all", "--bounding-set=-dac_override,-dac_read_search,-fowner"]
    pool.start()
    yield pool
    pool.stop()
