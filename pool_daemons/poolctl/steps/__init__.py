"""Steps of the roles that need the installed package. Each module's `step` takes JSON arguments and returns JSON."""

import importlib
import json
import sys
from argparse import Namespace
from typing import Any

from pool_daemons.poolctl.installation import Installation

NAMES = [
    "certify",
    "check_config",
    "check_host",
    "check_services",
    "check_workers",
    "drain",
    "host_key",
    "service",
    "token_key",
]

Result = dict[str, Any]


def run(options: Namespace) -> int:
    step = importlib.import_module(f"{__name__}.{options.name}").step
    print(json.dumps(step(Installation(options.dir), options.check, **json.load(sys.stdin)), default=str))
    return 0
