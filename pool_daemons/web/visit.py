"""One request for a page: its parameters, checked, and its questions to the pool."""

import itertools
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from pool_daemons.commands.job_ids import job_id
from pool_daemons.errors import PoolError
from pool_daemons.web.jobs import PAGE_ROWS
from pool_daemons.web.source import Source, Survey
from pool_daemons.web.trends import Trends

MAX_PARAMETER = 300


class NotFound(PoolError):
    pass


@dataclass
class Page:
    parameter: str
    number: int
    last: int
    total: int
    rows: list[Any]


class Visit(Survey):
    def __init__(self, source: Source, trends: Trends, query: Mapping[str, str]) -> None:
        super().__init__(source)
        self.trends = trends
        self.query = query

    def text(self, name: str) -> str:
        text = self.query.get(name, "")
        if len(text) > MAX_PARAMETER:
            raise PoolError(f"the {name} is longer than {MAX_PARAMETER} characters")
        return text

    def choice(self, name: str, choices: Collection[str], default: str = "") -> str:
        if (chosen := self.text(name)) and chosen not in choices:
            raise PoolError(f"there is no {name} {chosen!r}", f"Choose from {', '.join(choices)}.")
        return chosen or default

    def number(self, name: str) -> int:
        """0 if it is not given."""
        text = self.text(name).strip()
        if text and not (text.isdecimal() and len(text) <= 18 and int(text)):
            raise PoolError(f"the {name} cannot be {text!r}", "Give a whole number, 1 or more.")
        return int(text or 0)

    def job(self, name: str) -> tuple[int, int]:
        if not (found := job_id(self.text(name))):
            raise PoolError(f"{self.text(name)!r} is not a job id", "Give one such as 12 or 12.3.")
        return found[0], max(found[1], 0)

    def page(self, rows: Iterable[Any], total: int, parameter: str = "page", size: int = PAGE_ROWS) -> Page:
        """Past the end it is the last page, since lists shrink while they are watched."""
        last = max(-(-total // size), 1)
        number = min(self.number(parameter) or 1, last)
        return Page(parameter, number, last, total, list(itertools.islice(rows, (number - 1) * size, number * size)))
