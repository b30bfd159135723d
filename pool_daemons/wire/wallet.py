"""A user's own tokens and certificate, and the pool's authority that each is to be shown under."""

from __future__ import annotations

import os

from pool_daemons.config.loader import home_directory
from pool_daemons.errors import PoolError, SourceError
from pool_daemons.wire.claims import Claims
from pool_daemons.wire.list_files import files_in, read_lines

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pool_daemons.config import Config


class Held:
    """A token in one of the user's files."""

    def __init__(self, path: str, line: int, text: str) -> None:
        self.path = path
        self.text = text
        try:
            self.claims = Claims(text.rpartition(".")[0])
        except PoolError as error:
            raise SourceError(path, line, error.cause, error.fix) from None


def user_path(config: Config, knob: str) -> str:
    path = config.text(knob)
    return home_directory(config.environ) + path[1:] if path.startswith("~/") else path


def has_credentials(config: Config) -> bool:
    return any(os.path.exists(user_path(config, knob)) for knob in ("SEC_TOKEN_DIRECTORY", "AUTH_SSL_CLIENT_CERTFILE"))


def tokens_in(directory: str) -> tuple[list[Held], list[PoolError]]:
    """With the mistakes that were met, since one bad file must not hide the other tokens."""
    tokens, mistakes = [], list[PoolError]()
    try:
        paths = files_in(directory)
    except OSError as error:
        return [], [PoolError(f"cannot read {directory}: {error.strerror}")]
    for path in paths:
        try:
            tokens += [Held(path, number, line) for number, line in read_lines(path)]
        except OSError as error:
            mistakes.append(PoolError(f"cannot read {path}: {error.strerror}"))
        except PoolError as error:
            mistakes.append(error)
    return tokens, mistakes
