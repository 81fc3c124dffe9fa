"""Registered handlers, and what they may say back."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, Literal, get_args

from lifecycle.clock import Delay, as_timedelta
from lifecycle.models import Transition
from lifecycle.scheduler.lanes import Lane
from lifecycle.scheduler.tracing import handler_span

logger = logging.getLogger("lifecycle.scheduler")

Problems = Mapping[str, Exception]
# The field of a transition that tells one outside system from another.
Destination = Literal["region", "group"]


class Postpone(Exception):
    """Raised by a handler to be called again after `delay`, without using up an attempt.

    With `whole_region`, the handler gets nothing else from that region meanwhile, so a backlog for
    an unreachable system costs one call for each delay.
    """

    def __init__(self, delay: Delay, reason: str = "", *, whole_region: bool = False) -> None:
        super().__init__(reason)
        self.delay = as_timedelta(delay)
        self.whole_region = whole_region
        if self.delay <= timedelta(0):
            raise ValueError(f"Postpone needs a delay above zero, not {self.delay}")


class GiveUp(Exception):
    """Raised by a handler when trying again would not help. The transition fails, with this as its error."""


@dataclass(frozen=True)
class Handler:
    name: str
    function: Callable[[Any], Any]
    batch: int | None
    lease: timedelta | None
    destination: Destination
    max_attempts: int
    protected: bool

    def __post_init__(self) -> None:
        if self.batch is not None and not 1 <= self.batch <= 10_000:
            raise ValueError(f"handler {self.name!r}: batch must be from 1 to 10,000, not {self.batch}")
        if self.lease is not None and self.lease <= timedelta(0):
            raise ValueError(f"handler {self.name!r}: lease must be above zero, not {self.lease}")
        if self.destination not in get_args(Destination):
            raise ValueError(f'handler {self.name!r}: destination must be "region" or "group"')
        if self.max_attempts < 1:
            raise ValueError(f"handler {self.name!r}: max_attempts must be 1 or more")

    @property
    def shares_commits(self) -> bool:
        return self.batch is None and self.lease is None

    def lane_of(self, transition: Transition) -> Lane:
        return ("handler", self.name), (self.destination, getattr(transition, self.destination))

    def call(self, transitions: list[Transition]) -> Problems:
        """Call the function. The answer is what a batch handler says went wrong, by key."""
        with handler_span(self.name, transitions):
            fields = {"handler": self.name, "key": transitions[0].key, "count": len(transitions)}
            logger.info("transition.started", extra=fields)
            if self.batch is None:
                self.function(transitions[0])
                return {}
            problems = self.function(list(transitions)) or {}
        if not isinstance(problems, Mapping) or not all(isinstance(p, Exception) for p in problems.values()):
            raise TypeError(f"handler {self.name!r} must return None or exceptions by key: {problems!r:.80}")
        return problems
