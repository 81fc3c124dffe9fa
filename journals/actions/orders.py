"""An action with everything that it needs, apart from its journals and its time."""

from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any, Self

from journals.actions.inputs import parse_action, parse_grace
from journals.actions.updates import parse_update
from journals.catalog.access import Actor, Role
from journals.catalog.authors import scopes_of, stand_in
from journals.catalog.steps import Cause
from journals.models import Operation, Region


@dataclass(frozen=True)
class Order:
    action: str
    author: str
    scopes: str = ""
    reason: str = ""
    grace: timedelta | None = None
    update: dict[str, Any] = field(default_factory=dict)
    operation_id: int | None = None
    policy_id: int | None = None

    @classmethod
    def by(cls, actor: Actor, region: Region, action: str, reason: str | None = "", **fields: Any) -> Self:
        actor.require(Role.OPERATOR)
        cause = Cause(actor, action, reason or "")  # which refuses a bad reason now, rather than when due
        return cls(action, actor.name, scopes_of(actor, region), cause.reason, **fields)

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
    def of(cls, operation: Operation) -> Self:
        return cls(
            operation.action,
            operation.author,
            operation.scopes,
            operation.reason,
            operation.grace,
            operation.update,
            operation.pk,
        )

    @classmethod
    def from_arguments(cls, arguments: dict[str, Any]) -> Self:
        return cls(
            arguments["action"],
            arguments["actor"],
            arguments.get("scopes", ""),
            arguments.get("reason", ""),
            timedelta(seconds=arguments.get("grace", 0)),
            arguments.get("update", {}),
            arguments.get("operation"),
            arguments.get("policy"),
        )

    def to_arguments(self) -> dict[str, Any]:
        optional = {
            "scopes": self.scopes,
            "reason": self.reason,
            "grace": self.grace and self.grace.total_seconds(),
            "update": self.update,
            "operation": self.operation_id,
            "policy": self.policy_id,
        }
        return {"action": self.action, "actor": self.author} | {k: v for k, v in optional.items() if v}

    @property
    def actor(self) -> Actor:
        return stand_in(self.author, self.scopes)

    @property
    def cause(self) -> Cause:
        return Cause(self.actor, self.action, self.reason, self.operation_id)
