"""What one caller's connections may take of a daemon between them."""

import contextlib
from collections import Counter
from collections.abc import Callable, Iterator, Mapping

from pool_daemons.errors import PoolError

Weigh = Callable[[int], None]  # told how much a connection holds now; raises PoolError if that is too much


class Budget:
    def __init__(self, refusal: Callable[[str, int], PoolError]) -> None:
        """`refusal` is given who has passed which limit."""
        self.refusal = refusal
        self.totals = Counter[str]()

    @contextlib.contextmanager
    def share(self, limits: Mapping[str, int]) -> Iterator[Weigh]:
        """One connection's part, which counts for everyone in `limits`."""
        held = 0

        def weigh(amount: int) -> None:
            nonlocal held
            if amount == held:
                return
            for who, limit in limits.items():
                if amount > held and self.totals[who] + amount - held > limit:
                    raise self.refusal(who, limit)
            for who in limits:
                self.totals[who] += amount - held
                if not self.totals[who]:
                    del self.totals[who]
            held = amount

        try:
            yield weigh
        finally:
            weigh(0)
            limits = {}  # a late word counts for nobody

    @contextlib.contextmanager
    def holding(self, limits: Mapping[str, int], amount: int) -> Iterator[None]:
        with self.share(limits) as weigh:
            weigh(amount)
            yield
