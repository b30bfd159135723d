"""The base of all messages, and the two replies that any request may get."""

import msgspec


class Message(msgspec.Struct, tag_field="type", tag=True):
    """Travels as a map whose "type" is the class name."""


class Done(Message):
    """The request succeeded, or its listing is complete."""


class Failure(Message):
    cause: str
    fix: str = ""


class Caller(Message):
    """Opens every TLS connection: the user whom that host's master vouches for, or no one for a daemon."""

    user: str = ""
    uid: int = -1
