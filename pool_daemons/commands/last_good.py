"""The pool's last sound settings. The master keeps a copy, so that a bad edit stops nobody's commands."""

from __future__ import annotations

import os
import sys

import msgpack

from pool_daemons.config import Config, loader
from pool_daemons.config.lines import Reading
from pool_daemons.errors import PoolError
from pool_daemons.wire.address import manager_address, socket_directory

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping

    from pool_daemons.config.lines import Lines
    from pool_daemons.config.settings import Snapshot

FILE_NAME = "last_good_config"

warned: set[str] = set()


def load(subsystem: str = "TOOL", environ: Mapping[str, str] = os.environ, local_name: str = "") -> Config:
    """What the files say, unless an edit to the pool's own has brought in a mistake."""
    config = Config(subsystem, environ, local_name)
    try:
        loader.read_pool_files(config)
        settings = config.snapshot()
        loader.read_personal(config)
    except PoolError as error:
        if (earlier := kept_for(despite_mistakes(config))) is None:
            raise
        return instead(earlier, error)
    if (earlier := kept_for(config, unless=settings)) and (mistake := new_mistake(config, earlier)):
        return instead(earlier, mistake)
    return config


def instead(earlier: Config, mistake: PoolError) -> Config:
    if str(mistake) not in warned:
        warned.add(str(mistake))
        print(f"WARNING: using the pool's previous configuration until this is corrected: {mistake}", file=sys.stderr)
    return earlier


class Forgiving(Reading):
    def fail(self, error: PoolError) -> None:
        pass


def despite_mistakes(failed: Config) -> Config:
    """Good only for finding where the pool is."""
    config = Config(failed.subsystem, failed.environ, failed.local_name)
    config.reading = Forgiving()
    try:
        return loader.fill(config)
    except PoolError:
        return config


def kept_for(config: Config, unless: Snapshot | None = None) -> Config | None:
    """The copy, with the caller's own file and environment on top; a mistake in those is raised."""
    try:
        with open(os.path.join(socket_directory(config), FILE_NAME), "rb") as file:
            root, settings = msgpack.unpackb(file.read(), use_list=False, unicode_errors="surrogateescape")
        if settings == unless or not (config.files and os.path.samefile(root, config.files[0])):
            return None
    except (OSError, ValueError, PoolError):
        return None
    earlier = Config(config.subsystem, config.environ, config.local_name)
    earlier.restore(settings)
    return loader.read_personal(earlier)


def new_mistake(config: Config, earlier: Config) -> PoolError | None:
    found = list(mistakes(config))
    known = {mistake.cause for mistake in mistakes(earlier)} if found else ()
    return next((mistake for mistake in found if mistake.cause not in known), None)


def mistakes(config: Config) -> Iterator[PoolError]:
    from pool_daemons.config.values import bad_values
    from pool_daemons.submit.plain import configured_attributes
    from pool_daemons.submit.site import check_choices
    from pool_daemons.wire.daemon_list import listed_daemons

    yield from bad_values(config)
    for check in (manager_address, listed_daemons, configured_attributes, check_choices):
        try:
            check(config)
        except PoolError as error:
            yield error


# The master's side


class Audience(Reading):
    """The copy must show nobody a file that they could not read."""

    is_everyone = True

    def permit(self, source: str, at: Lines | None) -> None:
        from pathlib import Path

        if os.path.exists(source):
            path = Path(source).resolve()
            is_open = path.stat().st_mode & 0o004 and all(folder.stat().st_mode & 0o001 for folder in path.parents)
            self.is_everyone &= bool(is_open)


def keep(whatever_its_values: bool) -> None:
    """Copy what the files say now. Raises PoolError if that holds a new mistake, and OSError."""
    config = Config("TOOL", os.environ)
    config.reading = audience = Audience()
    loader.read_pool_files(config)
    if not config.files:
        return
    settings = config.snapshot()
    loader.read_personal(config)
    earlier = None if whatever_its_values else kept_for(config, unless=settings)
    if earlier and (mistake := new_mistake(config, earlier)):
        raise mistake
    path = os.path.join(socket_directory(config), FILE_NAME)
    with open(f"{path}.new", "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        os.fchmod(file.fileno(), 0o644 if audience.is_everyone else 0o600)
        file.write(msgpack.packb((config.files[0], settings), unicode_errors="surrogateescape"))
    os.replace(file.name, path)
