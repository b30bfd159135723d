"""What slots read of jobs. Every schedd sorts its jobs by all of it, and nothing is ever dropped."""

from collections import Counter

MOST_NAMES, NAME_CHARACTERS = 2000, 50  # that one machine may add; a longer name counts as several


class Vocabulary:
    def __init__(self) -> None:
        self.names: set[str] = set()
        self.warnings: list[str] = []
        self._added = Counter[str]()
        self._refused: set[str] = set()

    def learn(self, names: set[str], machine: str) -> bool:
        """False if the machine would have added too many."""
        new = names - self.names
        added = self._added[machine] + sum(1 + len(name) // NAME_CHARACTERS for name in new)
        if added <= MOST_NAMES:
            self._added[machine] = added
            self.names |= new
        elif machine not in self._refused:
            self._refused.add(machine)
            self.warnings.append(
                f"WARNING: slots of {machine} get no jobs, since its policy has read over {MOST_NAMES:,} different"
                " attributes of jobs. Shorten its START and RANK, and restart the negotiator."
            )
        return added <= MOST_NAMES
