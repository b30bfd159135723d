"""Ads as a client asked for them: the attributes that it named, and all that those refer to."""

from collections.abc import Iterable, Iterator

from pool_daemons.classad import Expr, WireAd, evaluate, from_wire
from pool_daemons.wire.cedar.expressions import spell
from pool_daemons.wire.cedar.values import INTEGER, Attributes, Writer

HIDDEN = ("undefined",)
MOST_PLANS = 8  # each holds a copy of the shared ad


def requested_names(request: Attributes, attribute: str = "Projection") -> frozenset[str]:
    """In lower case. None at all means every attribute."""
    value = request.value(attribute)
    listed = evaluate(value) if isinstance(value, Expr) else [value]
    texts = [item for item in listed if isinstance(item, str)] if isinstance(listed, list) else []
    return names_in(" ".join(texts))


def names_in(text: str) -> frozenset[str]:
    return frozenset(text.replace(",", " ").lower().split())


class Projection:
    def __init__(self, names: frozenset[str], writer: Writer, extra: WireAd | None = None) -> None:
        self.names = names
        self.writer = writer
        self.extra = extra or {}  # sent whatever was named

    def ad(self, ad: WireAd) -> bytes:
        return self.writer.values(self._chosen(ad) | self.extra)

    def jobs(self, shared: WireAd, jobs: Iterable[WireAd]) -> Iterator[bytes]:
        """Jobs that differ from `shared` in the same attributes and expressions have the rest encoded once."""
        plans: dict[object, tuple[bytes, list[str]]] = {}
        text, ending = self.writer.text, self.writer.ad_ending
        for own in jobs:
            shape = tuple([(name, value) if type(value) is tuple else name for name, value in own.items()])
            if (plan := plans.get(shape)) is None:
                if len(plans) >= MOST_PLANS:
                    plans.clear()
                plan = plans[shape] = self._plan(shared, own)
            common, varying = plan
            yield b"".join([common, *[text(f"{name} = {spell(own[name])}") for name in varying], ending])

    def _plan(self, shared: WireAd, own: WireAd) -> tuple[bytes, list[str]]:
        chosen = {name: value for name, value in self._chosen(shared | own).items() if value != HIDDEN} | self.extra
        common = {name: value for name, value in chosen.items() if name not in own}
        return INTEGER.pack(len(chosen)) + self.writer.attributes(common), [name for name in own if name in chosen]

    def _chosen(self, ad: WireAd) -> WireAd:
        """Of two names that differ only in case, the later counts."""
        spellings = dict(zip(map(str.lower, ad), ad, strict=True))
        if not self.names:
            return {name: ad[name] for name in spellings.values()}
        chosen: WireAd = {}
        pending = list(spellings.keys() & self.names)
        while pending:
            if (name := spellings.pop(pending.pop(), None)) is not None:
                value = chosen[name] = ad[name]
                if type(value) is tuple and isinstance(expression := from_wire(value), Expr):
                    pending += [key for scope, key in expression.references if scope != "target"]
        return chosen
