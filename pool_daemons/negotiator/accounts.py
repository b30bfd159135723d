"""Each submitter's history of use. A real priority is a running average of the weight that they have held."""

from msgspec import Struct

BEST_PRIORITY = 0.5


class Account(Struct):
    """True at `updated`. All that follows from it, until the holding changes, is worked out when asked for."""

    priority: float = BEST_PRIORITY
    factor: float | None = None  # set by an administrator
    slot_seconds: float = 0.0
    weighted_seconds: float = 0.0
    first_used: float = 0.0
    last_used: float = 0.0
    updated: float = 0.0
    slots: int = 0
    weight: float = 0.0

    def priority_at(self, now: float, half_life: float) -> float:
        kept: float = 0.5 ** (max(0.0, now - self.updated) / half_life)
        return max(BEST_PRIORITY, self.priority * kept + self.weight * (1 - kept))

    def advance(self, now: float, half_life: float) -> None:
        elapsed = max(0.0, now - self.updated)
        self.priority = self.priority_at(now, half_life)
        self.slot_seconds += self.slots * elapsed
        self.weighted_seconds += self.weight * elapsed
        if self.slots:
            self.first_used = self.first_used or self.updated
            self.last_used = now
        self.updated = now

    def reset_usage(self) -> None:
        self.slot_seconds = self.weighted_seconds = self.first_used = 0.0
