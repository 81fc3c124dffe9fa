"""What policies need to know of a batch of journals beyond their rows."""

from collections.abc import Sequence
from datetime import timedelta
from functools import cached_property

from journals.catalog.locking import unlocked
from journals.content.measuring import ask_usage
from journals.content.usage import Unknown, Usage, usage_of
from journals.content.use import Use, in_use
from journals.models import Region


class Observations:
    """Each kind is read once for the batch, and only if a policy wants it."""

    def __init__(self, region: Region, names: Sequence[str]) -> None:
        self.region, self.names = region, names
        # Whether they come from the brokers just now, and not from the last sweep.
        self.are_fresh = False
        self._uses: dict[timedelta, dict[str, Use]] = {}

    @cached_property
    def usage(self) -> dict[str, Usage | Unknown]:
        return usage_of(self.region, self.names)

    def uses(self, quiet_for: timedelta) -> dict[str, Use]:
        if quiet_for not in self._uses:
            self._uses[quiet_for] = in_use(self.region, self.names, quiet_for)
        return self._uses[quiet_for]

    def ask(self, quiet_for: timedelta | None) -> None:
        """Ask the brokers, and with a quiet period the consumers too. It steps out of the region's lock."""
        with unlocked():
            if quiet_for is None:
                self.usage = ask_usage(self.region, self.names)
            else:
                self._uses[quiet_for] = in_use(self.region, self.names, quiet_for, ask=True)
        self.are_fresh = True
