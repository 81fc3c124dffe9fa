"""An action with everything that it needs, apart from its journals and its time."""

from dataclasses import replace
from typing import Any, Self

from django.db.models import Model

from journals.access.actors import Actor, Role
from journals.access.authors import scopes_of, stand_in
from journals.actions.inputs import parse_action, parse_grace
from journals.actions.updates import parse_update
from journals.catalog.steps import STORED_KEYS, Cause
from journals.models import DELETIONS, Region
from journals.models.authored import Authored
from journals.spec.errors import SpecError


class Order(Cause):
    """A cause that is acted on later, or a batch at a time. Its actor stands in for its author in one region.

    An operation or a policy keeps each field for which it has a column of that name.
    """

    is_admitted = True

    @classmethod
    def by(cls, actor: Actor, region: Region, action: str, reason: str | None = "", **details: Any) -> Self:
        actor.require(Role.OPERATOR)
        return cls(stand_in(actor.name, scopes_of(actor, region)), action, reason or "", **details)

    @classmethod
    def parse(
        cls,
        actor: Actor,
        region: Region,
        action: str,
        reason: str | None,
        grace: object,
        update: object,
        **details: Any,
    ) -> Self:
        action = parse_action(action)
        if details.get("discard_unstored") and action not in DELETIONS:
            raise SpecError(f"applies to delete and erase, and not to {action}", field="discard_unstored")
        details |= {"grace": parse_grace(grace, action), "update": parse_update(update, action)}
        return cls.by(actor, region, action, reason, **details)

    @classmethod
    def of(cls, work: Authored, **details: Any) -> Self:
        """From an operation or a policy, which the order then names."""
        stored = {name: getattr(work, name) for name in _columns_of(type(work))}
        source = {"actor": stand_in(work.author, work.scopes), f"{work._meta.model_name}_id": work.pk}
        return cls(**stored | source | details)

    def to_columns(self, model: type[Authored]) -> dict[str, Any]:
        stored = {name: getattr(self, name) for name in _columns_of(model)}
        return {"author": self.actor.name, "scopes": self.scopes, **stored}

    @property
    def scopes(self) -> str:
        return "\n".join(scope.selector.text for scope in self.actor.scopes)

    def unlimited(self, action: str, reason: str) -> Self:
        """For putting right what this order began, even if the journal has since left its author's reach."""
        return replace(self, actor=stand_in(self.actor.name, ""), action=action, reason=reason)


def _columns_of(model: type[Model]) -> set[str]:
    return STORED_KEYS.keys() & {column.attname for column in model._meta.fields}
