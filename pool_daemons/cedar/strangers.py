"""Connections that have proved nothing. There is room for only so many, and nobody can take it all."""

from collections.abc import Callable

MOST_FROM_ONE_ADDRESS = 256
MOST = 1024

HangUp = Callable[[], object]


class Strangers:
    def __init__(self) -> None:
        self.by_address: dict[str, dict[HangUp, None]] = {}

    def add(self, address: str, hang_up: HangUp) -> None:
        """When there is no room, the oldest connection of the address that has the most makes way."""
        self.by_address.setdefault(address, {})[hang_up] = None
        busiest = max(self.by_address, key=lambda other: len(self.by_address[other]))
        if len(self.by_address[busiest]) > MOST_FROM_ONE_ADDRESS or sum(map(len, self.by_address.values())) > MOST:
            oldest = next(iter(self.by_address[busiest]))
            self.remove(busiest, oldest)
            oldest()

    def remove(self, address: str, hang_up: HangUp) -> None:
        connections = self.by_address.get(address, {})
        connections.pop(hang_up, None)
        if not connections:
            self.by_address.pop(address, None)
