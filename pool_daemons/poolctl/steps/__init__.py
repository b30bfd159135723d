"""Steps of the roles that need the installed package. Each module's `step` takes JSON arguments and returns JSON."""

import importlib
import json
import sys
from argparse import Namespace
from typing import Any

from pool_daemons.poolctl.installation import Installation
from pool_daemons.poolctl.upstream import UpstreamInstallation

NAMES = [
    "certify",
    "check_config",
    "check_host",
    "check_services",
    "check_workers",
    "drain",
    "host_key",
    "issue_tokens",
    "restore",
    "service",
    "token_key",
]

Result = dict[str, Any]


def run(options: Namespace) -> int:
    step = importlib.import_module(f"{__name__}.{options.name}").step
    arguments = json.load(sys.stdin)
    pool = (UpstreamInstallation if arguments.pop("htcondor", False) else Installation)(options.dir)
    print(json.dumps(step(pool, options.check, **arguments), default=str))
    return 0
