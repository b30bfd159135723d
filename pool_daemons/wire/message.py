"""The base of all messages, and the two replies that any request may get."""

from typing import ClassVar, Literal

import msgspec


class Message(msgspec.Struct, tag_field="type", tag=True):
    """Travels as a map whose "type" is the class name."""

    divisible: ClassVar[str] = ""  # a list that may as well arrive in several messages

    def halves(self) -> "list[Message]":
        """For one that is too large to send; empty if it cannot be divided."""
        items = getattr(self, self.divisible, [])
        parts = (items[: len(items) // 2], items[len(items) // 2 :]) if len(items) > 1 else ()
        return [msgspec.structs.replace(self, **{self.divisible: part}) for part in parts]


class Done(Message):
    """The request succeeded, or its listing is complete."""


class Failure(Message):
    cause: str
    fix: str = ""
    is_passing: bool = False


class Caller(Message):
    """Opens every TLS connection: the user whom that host's master vouches for, or no one for a daemon."""

    user: str = ""
    uid: int = -1


class Vouch(Message):
    """A door's first message: from here on it speaks for this caller, who is never a daemon or an administrator.

    It is not answered.
    """

    user: str  # an account; empty for someone who proved nothing, and may only read
    origin: str  # the address that they came from
    method: str  # such as FS, TOKEN or SSL
    levels: tuple[Literal["READ", "WRITE"], ...]  # the most that they may do
    group: str = ""  # the accounting group of all that they submit
    identity: str = ""  # of a guest: a person with no login, whom the map file lends the account
    host: str = ""  # the name of the origin, if it is a member of the pool
