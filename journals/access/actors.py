"""Who may see what. Every read and write of journals goes through an Actor."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Self

from journals.errors import Forbidden
from journals.models import Region
from journals.spec.labels import Labels
from journals.spec.selectors import EVERYTHING, Selector


class Role(IntEnum):
    """Each may do what the ones before it may. A user's role is the highest of their groups."""

    NONE = 0
    VIEWER = 1  # reads
    OPERATOR = 2  # changes journals, transitions, operations, saved selectors and policies
    ADMIN = 3  # changes regions, users, groups, grants and other people's tokens

    def __str__(self) -> str:
        return self.name.lower()


@dataclass(frozen=True)
class Scope:
    """The journals that match a selector, in one region or (with None) in all."""

    region: str | None
    selector: Selector


EVERYWHERE = (Scope(None, EVERYTHING),)


@dataclass(frozen=True)
class Actor:
    """The name that history records, the scopes that it may reach, and what it may do there."""

    name: str
    scopes: tuple[Scope, ...]
    role: Role
    # Whoever issued the token that it acts with, and so may be the one who is acting.
    issuers: tuple[str, ...] = ()

    @classmethod
    def unlimited(cls, name: str) -> Self:
        """An admin who reaches everything."""
        return cls(name, EVERYWHERE, Role.ADMIN)

    @property
    def people(self) -> tuple[str, ...]:
        """Everyone who may be behind it. Two actors are different people only if these share no name."""
        return tuple(dict.fromkeys((*self.issuers, self.name)))

    @property
    def is_limited(self) -> bool:
        return all(scope.region is not None or scope.selector.clauses for scope in self.scopes)

    def has_role(self, role: Role) -> bool:
        """A limited admin is only an operator, since an admin could lift their own limits."""
        return role <= (min(self.role, Role.OPERATOR) if self.is_limited else self.role)

    def require(self, role: Role) -> None:
        if self.role < role:
            raise Forbidden(f"this needs the {role} role, which {self.name} does not have")
        if not self.has_role(role):
            raise Forbidden(f"this needs an {role} who reaches everything, and grants limit {self.name}")

    def selectors_in(self, region: Region) -> list[Selector]:
        """The actor reaches the journals that match any of these."""
        return [scope.selector for scope in self.scopes if scope.region in (None, region.name)]

    def reaches_all_of(self, region: Region) -> bool:
        return any(not selector.clauses for selector in self.selectors_in(region))

    def reaches(self, region: Region, name: str, labels: Labels) -> bool:
        return any(selector.matches(name, labels) for selector in self.selectors_in(region))
