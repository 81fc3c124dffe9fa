"""Which journal an order means, since a name can be deleted and created again."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from journals.catalog.steps import Decide, Draft, Verdict, skipped
from journals.errors import Conflict
from journals.models import Journal

Rule = Callable[[Journal], Draft | Verdict | None]


class Pin(NamedTuple):
    """Which journal of a name is meant, and with `mod_revision`, which version of it."""

    create_revision: int
    mod_revision: int | None = None


Pins = Mapping[str, Pin]


def pinned(pins: Pins, rule: Rule) -> Decide:
    """The rule, for just the journals that were meant."""

    def decide(name: str, stored: Journal | None) -> Draft | Verdict | None:
        pin = pins[name]
        if stored is None:
            return skipped("has been deleted")
        if stored.create_revision != pin.create_revision:
            return skipped("has been deleted and created again")
        if pin.mod_revision not in (None, stored.mod_revision):
            raise Conflict(name, pin.mod_revision or 0, stored.mod_revision)
        return rule(stored)

    return decide
