"""An ad: attributes by case-insensitive name, with an optional parent that supplies what it lacks."""

from __future__ import annotations

from pool_daemons.classad.runtime import evaluate
from pool_daemons.classad.wire import from_wire, to_wire

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator, Mapping
    from typing import Any, TypeVar, overload

    from pool_daemons.classad import Scope, Stored, Value, WireAd, WireValue

    Attributes = Mapping[str, Stored] | Iterable[tuple[str, Stored]]
    Default = TypeVar("Default")


class Ad:
    """Names keep the spelling and order in which they were first set. Changes never reach the parent."""

    __slots__ = ("_names", "_parent", "_values", "lookup")

    lookup: Callable[[str], Stored | None]  # by lower-case name; the dict's own `get` where possible, for speed

    def __init__(self, mapping: Attributes | Ad | None = None, parent: Ad | None = None) -> None:
        self._values: dict[str, Stored] = {}
        self._names: dict[str, str] = {}
        self.parent = parent
        if mapping is not None:
            self.update(mapping)

    @property
    def parent(self) -> Ad | None:
        return self._parent

    @parent.setter
    def parent(self, parent: Ad | None) -> None:
        self._parent = parent
        own = self.lookup = self._values.get
        if parent is not None:
            self.lookup = lambda key: parent.lookup(key) if (stored := own(key)) is None else stored

    def __getitem__(self, name: str) -> Stored:
        stored = self.lookup(name.lower())
        if stored is None:
            raise KeyError(name)
        return stored

    def __setitem__(self, name: str, stored: Stored) -> None:
        key = name.lower()
        self._names.setdefault(key, name)
        self._values[key] = stored

    def __delitem__(self, name: str) -> None:
        del self._values[name.lower()], self._names[name.lower()]

    def __contains__(self, name: str) -> bool:
        return self.lookup(name.lower()) is not None

    def __iter__(self) -> Iterator[str]:
        return (name for name, _ in self.items())

    def __len__(self) -> int:
        return len(self._values if self._parent is None else self.items())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Ad) and self._typed() == other._typed()

    def _typed(self) -> dict[str, tuple[type, Stored]]:
        return {name.lower(): (type(stored), stored) for name, stored in self.items()}

    def __repr__(self) -> str:
        return f"Ad({dict(self.items())!r})"

    def __reduce__(self) -> tuple[object, ...]:
        return Ad, (self.own_items(), self._parent)

    if TYPE_CHECKING:

        @overload
        def get(self, name: str) -> Stored | None: ...
        @overload
        def get(self, name: str, default: Default) -> Stored | Default: ...

    def get(self, name: str, default: object = None) -> object:
        stored = self.lookup(name.lower())
        return default if stored is None else stored

    def pop(self, name: str, default: Stored | None = None) -> Stored | None:
        self._names.pop(name.lower(), None)
        return self._values.pop(name.lower(), default)

    def update(self, mapping: Attributes | Ad = (), **more: Stored) -> None:
        names, values = self._names, self._values
        pairs: Any = mapping.items() if hasattr(mapping, "items") else mapping
        for name, stored in pairs:
            key = name.lower()
            names.setdefault(key, name)
            values[key] = stored
        if more:
            self.update(more)

    def own_items(self) -> list[tuple[str, Stored]]:
        return list(zip(self._names.values(), self._values.values(), strict=True))

    def items(self) -> list[tuple[str, Stored]]:
        if self._parent is None:
            return self.own_items()
        merged = Ad(self._parent)
        merged.update(self.own_items())
        return merged.own_items()

    def copy(self) -> Ad:
        twin = Ad(parent=self._parent)
        twin._names.update(self._names)
        twin._values.update(self._values)
        return twin

    def evaluate(self, name: str, target: Scope | None = None, now: float | None = None) -> Value:
        return evaluate(self.lookup(name.lower()), self, target, now)

    def to_wire(self) -> WireAd:
        return {name: to_wire(stored) for name, stored in self.items()}

    @staticmethod
    def from_wire(wire: Mapping[str, WireValue], parent: Ad | None = None) -> Ad:
        return Ad([(name, from_wire(value)) for name, value in wire.items()], parent)
