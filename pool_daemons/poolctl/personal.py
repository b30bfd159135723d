"""`poolctl up`, `status` and `down`."""

import json
from argparse import Namespace

from pool_daemons.errors import PoolError
from pool_daemons.poolctl import playbooks
from pool_daemons.poolctl.installation import Installation, wait_until

STOPPED = 3  # what init scripts and systemctl answer
START_SECONDS = 30


def up(options: Namespace) -> int:
    pool = Installation(options.dir)
    if options.port or not pool.config_file.exists():
        settings = {"pool_dir": str(pool.directory), **({"pool_port": options.port} if options.port else {})}
        return playbooks.run("site", ["--extra-vars", json.dumps(settings)])
    if not installed(options).master():
        pool.start()
    if not wait_until(lambda: lists_slots(pool), START_SECONDS):
        raise PoolError("the pool started, but lists no slot", f"Read {pool.config.text('LOG')}/StartLog.")
    return status(options)


def status(options: Namespace) -> int:
    pool = installed(options)
    master = pool.master()
    if not master:
        print(f"The pool in {pool.directory} is stopped. Start it with: poolctl up")
        return STOPPED
    print(f"The pool in {pool.directory} is running on {pool.config.text('COLLECTOR_HOST')} (pid {master.pid}).\n")
    print(pool.run("condor_status").strip("\n"), pool.run("condor_q").strip("\n"), sep="\n\n")
    return 0


def down(options: Namespace) -> int:
    pool = installed(options)
    pool.stop()
    print(f"The pool in {pool.directory} is stopped. Its queue is kept.")
    return 0


def installed(options: Namespace) -> Installation:
    pool = Installation(options.dir)
    if not pool.config_file.exists():
        raise PoolError(f"there is no pool in {pool.directory}", "Make one with `poolctl up`, or name it with --dir.")
    if not pool.config.boolean("PERSONAL_POOL"):
        raise PoolError(f"{pool.directory} is not a personal pool", "Use: systemctl start|status|stop condor")
    return pool


def lists_slots(pool: Installation) -> bool:
    try:
        return bool(pool.slots())
    except PoolError:  # the collector is still starting
        return False
