"""An action with everything that it needs, apart from its journals and its time."""

from dataclasses import dataclass, field, fields, replace
from datetime import timedelta
from typing import Any, Self

from django.db.models import Model

from journals.access.actors import Actor, Role
from journals.access.authors import scopes_of, stand_in
from journals.actions.inputs import parse_action, parse_grace
from journals.actions.updates import parse_update
from journals.catalog.steps import Cause
from journals.models import Region
from journals.models.authored import Authored


@dataclass(frozen=True)
class Order(Cause):
    """A cause that can be stored and acted on later. Its actor stands in for its author in one region.

    A new field needs no other code: a timer keeps it, and so does any model with a column of its name.
    """

    grace: timedelta | None = None
    update: dict[str, Any] = field(default_factory=dict)
    policy_id: int | None = None

    @classmethod
    def by(cls, actor: Actor, region: Region, action: str, reason: str | None = "", **details: Any) -> Self:
        actor.require(Role.OPERATOR)
        return cls(stand_in(actor.name, scopes_of(actor, region)), action, reason or "", **details)

    @classmethod
    def parse(
        cls, actor: Actor, region: Region, action: str, reason: str | None, grace: object, update: object
    ) -> Self:
        action = parse_action(action)
        return cls.by(
            actor,
            region,
            action,
            reason,
            grace=parse_grace(grace, action),
            update=parse_update(update, action),
        )

    @classmethod
    def of(cls, work: Authored, **details: Any) -> Self:
        """From an operation or a policy, which the order then names."""
        stored = {name: getattr(work, name) for name in _columns_of(type(work))}
        source = {"actor": stand_in(work.author, work.scopes), f"{work._meta.model_name}_id": work.pk}
        return cls(**stored | source | details)

    def to_columns(self, model: type[Authored]) -> dict[str, Any]:
        stored = {name: getattr(self, name) for name in _columns_of(model)}
        return {"author": self.actor.name, "scopes": self.scopes, **stored}

    @classmethod
    def from_arguments(cls, arguments: dict[str, Any]) -> Self:
        stored = {name: arguments[key] for name, key in _KEYS.items() if key in arguments}
        stored["grace"] = timedelta(seconds=arguments.get("grace", 0))
        return cls(stand_in(arguments["actor"], arguments.get("scopes", "")), **stored)

    def to_arguments(self) -> dict[str, Any]:
        stored = {key: getattr(self, name) for name, key in _KEYS.items()}
        stored |= {"scopes": self.scopes, "grace": self.grace and self.grace.total_seconds()}
        return {"actor": self.actor.name} | {key: value for key, value in stored.items() if value}

    @property
    def scopes(self) -> str:
        return "\n".join(scope.selector.text for scope in self.actor.scopes)

    def unlimited(self, action: str, reason: str) -> Self:
        """For putting right what this order began, even if the journal has since left its author's reach."""
        return replace(self, actor=stand_in(self.actor.name, ""), action=action, reason=reason)


# Each field's key among a timer's arguments.
_KEYS = {each.name: each.name.removesuffix("_id") for each in fields(Order) if each.name != "actor"}


def _columns_of(model: type[Model]) -> set[str]:
    return _KEYS.keys() & {column.attname for column in model._meta.fields}
