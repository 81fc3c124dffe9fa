"""What a person has left to act later, and handing it to someone else."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import NamedTuple

from django.db.models import Count, Max, Q, QuerySet
from django.db.models.fields.json import KT
from knox.models import AuthToken

from journals import clock
from journals.access import audit
from journals.access.actors import Actor, Role
from journals.access.api_tokens import tokens_of
from journals.access.authors import visible
from journals.access.grpc_tokens import grpc_tokens_of
from journals.access.reach import visible_regions
from journals.access.rights import present_rights
from journals.catalog.locking import locked
from journals.catalog.planning import chunks
from journals.clock import scheduler
from journals.control.upcoming import list_timers
from journals.errors import NotFound, Refused
from journals.models import Operation, OperationState, Policy, Region, Timer
from journals.models.grant import RemovedUser
from journals.models.token import GrpcToken
from journals.operations.advancing import key_of
from journals.policies import adopt_policy
from journals.spec.errors import show
from lifecycle.models import State, TransitionQuerySet
from lifecycle.scheduler import Entry

# A timer that failed for another reason stays failed, whoever its author is.
_IS_PAUSED = Q(state=State.FAILED, error__contains="paused: ")


class Author(NamedTuple):
    name: str
    # Why their work pauses, as in "is deactivated". Empty while they are an operator.
    standing: str
    policies: int
    operations: int
    timers: int


class TimerCount(NamedTuple):
    region: str
    action: str
    journals: int
    # Those that run as soon as they are adopted.
    overdue: int


@dataclass(frozen=True)
class Work:
    """What of one author's an actor can see. Only an admin sees tokens."""

    name: str
    standing: str
    policies: list[Policy]
    operations: list[Operation]
    timers: list[TimerCount]
    tokens: list[AuthToken]
    grpc_tokens: list[GrpcToken]
    # A timer that is added or replaced gets a higher id than all before it.
    last_timer: int

    @property
    def is_adoptable(self) -> bool:
        return bool(self.policies or self.operations or self.timers)


def authors_with_work(*, actor: Actor) -> list[Author]:
    """Those who have lost their rights come first. Shells and policies are left out."""
    counts = [
        Counter(dict(rows.order_by().values_list(author).annotate(count=Count("*"))))
        for rows, author in (
            (_policies(actor), "author"),
            (_operations(actor), "author"),
            (_timers(actor), KT("arguments__actor")),
        )
    ]
    names = {name for each in counts for name in each if ":" not in str(name)}
    authors = (Author(str(name), _standing(str(name)), *(each[name] for each in counts)) for name in names)
    return sorted(authors, key=lambda author: (not author.standing, author.name))


def work_of(name: str, *, actor: Actor) -> Work:
    if not name or not name.isprintable() or name.startswith("policy:"):
        raise NotFound(f"there is no author {show(name)}")
    now = clock.now()
    groups = (
        _timers(actor).filter(arguments__actor=name).order_by().values_list("region", KT("arguments__action"))
    )
    rows = sorted(
        groups.annotate(journals=Count("*"), overdue=Count("id", filter=Q(due_at__lte=now)), last=Max("id"))
    )
    is_admin = actor.has_role(Role.ADMIN)
    work = Work(
        name,
        "",
        list(_policies(actor).filter(author=name)),
        list(_operations(actor).filter(author=name)),
        [TimerCount(*row[:4]) for row in rows],
        tokens_of(name) if is_admin else [],
        [token for token in grpc_tokens_of(name) if token.expires_at > now] if is_admin else [],
        max((row[4] for row in rows), default=0),
    )
    # What has become of a user is shown to others only where it explains their work.
    return replace(work, standing=_standing(name)) if is_admin or work.is_adoptable else work


def adopt(work: Work, *, actor: Actor, asked_by: Actor | None = None) -> None:
    """Make the actor the author of this work, and of nothing that was added since. It keeps its limits."""
    actor.require(Role.OPERATOR)
    if work.name == actor.name:
        raise Refused(f"this is already the work of {actor.name}")
    if not work.is_adoptable:
        raise NotFound(f"{work.name} has no policy, running operation or timer that {actor.name} reaches")
    timers = sum(each.journals for each in work.timers)
    counts = {"policies": len(work.policies), "operations": len(work.operations), "timers": timers}
    audit.record(
        asked_by or actor,
        "work.adopt",
        work.name,
        before={"author": work.name},
        after={"author": actor.name, **counts},
    )
    for policy in work.policies:
        adopt_policy(policy, actor=actor)
    for operation in work.operations:
        with locked(operation.region):
            if Operation.objects.filter(pk=operation.pk, author=work.name).update(author=actor.name):
                scheduler.run_now([key_of(operation)])
    for region in visible_regions(actor).filter(name__in={each.region for each in work.timers}):
        _adopt_timers(region, work, actor)


def _adopt_timers(region: Region, work: Work, actor: Actor) -> None:
    timers = _timers(actor, region).filter(arguments__actor=work.name, id__lte=work.last_timer)
    for ids in chunks(list(timers.values_list("id", flat=True))):
        with locked(region):
            # One that a worker has started is past changing. If it pauses, it is listed again.
            found = list(Timer.objects.filter(id__any_of=ids).exclude(state=State.RUNNING))
            scheduler.schedule_many(
                Entry(t.key, t.due_at, t.handler, t.arguments | {"actor": actor.name}, t.region, t.group)
                for t in found
            )


def require_free_name(name: str) -> None:
    """Work knows its author by name, so a new user would lend their rights to a removed one's."""
    if RemovedUser.objects.filter(name=name).exists() and (
        Policy.objects.filter(author=name).exists()
        or Operation.objects.filter(author=name, state=OperationState.RUNNING).exists()
        or list_timers(actor=Actor.unlimited(name)).filter(arguments__actor=name).exists()
    ):
        raise Refused(f"a removed user {name} has left policies or timers; adopt or cancel those first")


def _policies(actor: Actor) -> QuerySet[Policy]:
    return visible(Policy.objects.all(), actor)


def _operations(actor: Actor) -> QuerySet[Operation]:
    return visible(Operation.objects.filter(state=OperationState.RUNNING), actor)


def _timers(actor: Actor, region: Region | None = None) -> TransitionQuerySet:
    return list_timers(actor=actor, region=region).filter(~Q(state=State.FAILED) | _IS_PAUSED)


def _standing(name: str) -> str:
    return rights if isinstance(rights := present_rights(name, Role.OPERATOR), str) else ""
