"""Finds the slots that suit a shape of job, with as few evaluations as possible.

Slots that no job can tell apart share a Look. Looks are numbered as they appear, and each shape's Search remembers
the last number it has seen, so a pair is judged once. A shape that finds nothing sleeps until a look appears that
could satisfy its most selective equality.
"""

import heapq
from bisect import bisect_left, insort
from collections.abc import Callable, Iterator
from itertools import count

from pool_daemons.negotiator.attributes import Attributes, Fingerprint, fingerprint
from pool_daemons.negotiator.shapes import Clause, Shape, index_value
from pool_daemons.negotiator.verdicts import Verdict, judge

REMEMBERED_LOOKS = 1_000
REMEMBERED_VERDICTS = 200_000
NO_CLAUSE: Clause = ("", None)

Member = tuple[float, float, str]  # the pool's last rank negated, SlotID and name: the least is offered first
Finding = tuple[float, float, float, Member, int, "Look", Verdict]  # the ranks negated, then the look's number


class Look:
    __slots__ = ("ad", "key", "members", "number", "values", "volatile")

    def __init__(self, ad: Attributes, key: Fingerprint) -> None:
        self.ad = ad
        self.key = key
        self.values = [(name, index_value(stored)) for name, stored in ad.items()]
        self.volatile = any(expr.volatile for expr in ad.expressions())
        self.members: list[Member] = []  # sorted
        self.number = 0  # 0 once it has left the market


class Search:
    __slots__ = ("findings", "seen", "unjudged")

    def __init__(self) -> None:
        self.seen = 0
        self.unjudged: list[tuple[int, Look]] = []
        self.findings: list[Finding] = []  # a heap, in which outdated entries stay until they reach the top


class Market:
    def __init__(self) -> None:
        self.woken: list[Shape] = []
        self._numbers = count(1)
        self._looks: dict[Fingerprint, Look] = {}  # in order of number, as is each entry of the index
        self._index: dict[Clause, dict[Fingerprint, Look]] = {}
        self._places: dict[str, tuple[Look, Member]] = {}
        self._searches: dict[Shape, Search] = {}
        self._sleepers: dict[str, dict[object, dict[Shape, None]]] = {}
        self._beds: dict[Shape, Clause] = {}
        # Looks come back again and again as claims come and go, so their verdicts outlast them.
        self._verdicts: dict[Fingerprint, dict[Shape, Verdict | None]] = {}
        self._verdict_count = 0

    def __bool__(self) -> bool:
        return bool(self._looks)

    def place(self, ad: Attributes, member: Member) -> None:
        """Put a slot on the market, or update it. `ad` has only what bears on matching."""
        name, key = member[-1], fingerprint(ad)
        if name in self._places and (self._places[name][0].key, self._places[name][1]) == (key, member):
            return
        self.withdraw(name)
        look = self._looks.get(key) or Look(ad, key)
        insort(look.members, member)
        self._places[name] = look, member
        if not look.number:
            self._enter(look)
            self._wake_for(look)
        elif look.members[0] is member:  # searches must learn that the look now has a better slot to offer
            self._leave(look)
            self._enter(look)

    def withdraw(self, name: str) -> None:
        if name in self._places:
            look, member = self._places.pop(name)
            del look.members[bisect_left(look.members, member)]
            if not look.members:
                self._leave(look)

    def look_of(self, name: str) -> Look | None:
        return self._places[name][0] if name in self._places else None

    def _enter(self, look: Look) -> None:
        look.number = next(self._numbers)
        self._looks[look.key] = look
        for clause in look.values:
            self._index.setdefault(clause, {})[look.key] = look

    def _leave(self, look: Look) -> None:
        look.number = 0
        del self._looks[look.key]
        for clause in look.values:
            entry = self._index[clause]
            del entry[look.key]
            if not entry:
                del self._index[clause]

    def search(self, shape: Shape, now: float, out_of_time: Callable[[], bool]) -> bool:
        """Judge the looks that are new to the shape. False if some are left for another call."""
        search = self._searches.get(shape) or self._searches.setdefault(shape, Search())
        if not search.unjudged:
            self._catch_up(shape, search)
        while search.unjudged:
            number, look = search.unjudged.pop()
            if look.number == number and (verdict := self._verdict(shape, look, now)):
                heapq.heappush(search.findings, finding(look, verdict))
            if search.unjudged and out_of_time():
                return False
            if not search.unjudged:  # more may have appeared since an earlier call
                self._catch_up(shape, search)
        return True

    def _catch_up(self, shape: Shape, search: Search) -> None:
        newest = next(reversed(self._looks.values())).number if self._looks else 0
        if newest <= search.seen:
            return
        for looks in self._candidates(self._narrowest(shape)):
            for look in reversed(looks.values()):
                if look.number <= search.seen:
                    break
                search.unjudged.append((look.number, look))
        search.seen = newest
        if len(search.findings) > 2 * len(self._looks):
            search.findings = sorted(filter(is_current, search.findings))

    def _candidates(self, clause: Clause) -> list[dict[Fingerprint, Look]]:
        if clause is NO_CLAUSE:
            return [self._looks]
        return [self._index.get(clause, {}), self._index.get((clause[0], None), {})]

    def _narrowest(self, shape: Shape) -> Clause:
        def breadth(clause: Clause) -> tuple[int, int]:
            name, value = clause
            return sum(map(len, self._candidates(clause))), len(self._sleepers.get(name, {}).get(value, ()))

        return min(shape.clauses, key=breadth, default=NO_CLAUSE)

    def _verdict(self, shape: Shape, look: Look, now: float) -> Verdict | None:
        if shape.volatile or look.volatile:
            return judge(shape.ad, look.ad, now)
        if len(self._verdicts) > REMEMBERED_LOOKS + len(self._looks) or self._verdict_count > REMEMBERED_VERDICTS:
            self._verdicts.clear()
            self._verdict_count = 0
        known = self._verdicts.setdefault(look.key, {})
        if shape not in known:
            known[shape] = judge(shape.ad, look.ad, now)
            self._verdict_count += 1
        return known[shape]

    def best(self, shape: Shape, now: float) -> tuple[str, Verdict] | None:
        """After a whole search: the name of the slot to offer."""
        findings = self._searches[shape].findings
        while findings:
            *_, member, number, look, verdict = findings[0]
            if look.number != number:
                heapq.heappop(findings)
            elif look.members[0] != member:
                heapq.heapreplace(findings, finding(look, verdict))
            elif shape.shuns(member[-1], now):
                return next((offer for offer in self._ranked(findings) if not shape.shuns(offer[0], now)), None)
            else:
                return member[-1], verdict
        return None

    def _ranked(self, findings: list[Finding]) -> Iterator[tuple[str, Verdict]]:
        for *_, look, verdict in sorted(filter(is_current, findings)):
            for member in look.members:
                yield member[-1], verdict

    def suitable(self, shape: Shape) -> dict[Look, Verdict]:
        """After a whole search: every look that suits the shape."""
        return {entry[-2]: entry[-1] for entry in self._searches[shape].findings if is_current(entry)}

    def ruled_out(self, shape: Shape, look: Look) -> bool:
        """From what is remembered, with no evaluation."""
        return self._verdicts.get(look.key, {}).get(shape, True) is None

    def sleep(self, shape: Shape) -> None:
        """Put the shape in `woken` when there is something new for it to judge."""
        if shape not in self._beds:
            name, value = self._beds[shape] = self._narrowest(shape)
            self._sleepers.setdefault(name, {}).setdefault(value, {})[shape] = None

    def _wake_for(self, look: Look) -> None:
        for name, value in (NO_CLAUSE, *look.values):
            if by_value := self._sleepers.get(name):
                for key in list(by_value) if value is None else [value]:
                    for shape in by_value.pop(key, ()):
                        del self._beds[shape]
                        self.woken.append(shape)

    def _get_up(self, shape: Shape) -> None:
        if shape in self._beds:
            name, value = self._beds.pop(shape)
            by_value = self._sleepers[name]
            del by_value[value][shape]
            if not by_value[value]:
                del by_value[value]

    def forget(self, shape: Shape) -> None:
        self._searches.pop(shape, None)
        self._get_up(shape)

    def drop(self, shapes: list[Shape]) -> None:
        """These will never be asked about again, and their verdicts would keep them in memory."""
        for shape in shapes:
            self.forget(shape)
        gone = set(shapes)
        for known in self._verdicts.values():
            for shape in known.keys() & gone:
                del known[shape]
                self._verdict_count -= 1
        self._verdicts = {key: known for key, known in self._verdicts.items() if known}

    def pass_time(self) -> None:
        """Have everything that mentions the time judged again."""
        for look in [look for look in self._looks.values() if look.volatile]:
            self._leave(look)
            self._enter(look)
            self._wake_for(look)
        for shape in [shape for shape, search in self._searches.items() if shape.volatile and not search.unjudged]:
            self.forget(shape)
            self.woken.append(shape)


def finding(look: Look, verdict: Verdict) -> Finding:
    pre, rank, post = verdict.ranks
    member = look.members[0]
    return -pre, -rank, member[0] - post, member, look.number, look, verdict


def is_current(entry: Finding) -> bool:
    return entry[-2].number == entry[-3]
