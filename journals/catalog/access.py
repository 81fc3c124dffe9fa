"""Who may see what. Every read and write of journals goes through an Actor."""

from dataclasses import dataclass

from journals.models import Region
from journals.spec.labels import Labels
from journals.spec.selectors import EVERYTHING, Selector


@dataclass(frozen=True)
class Scope:
    """The journals that match a selector, in one region or (with None) in all."""

    region: str | None = None
    selector: Selector = EVERYTHING


@dataclass(frozen=True)
class Actor:
    """The name that history records, and the scopes that it may reach."""

    name: str
    scopes: tuple[Scope, ...] = (Scope(),)

    def selectors_in(self, region: Region) -> list[Selector]:
        """The actor reaches the journals that match any of these."""
        return [scope.selector for scope in self.scopes if scope.region in (None, region.name)]

    def reaches_all_of(self, region: Region) -> bool:
        return any(not selector.clauses for selector in self.selectors_in(region))

    def reaches(self, region: Region, name: str, labels: Labels) -> bool:
        return any(selector.matches(name, labels) for selector in self.selectors_in(region))
