"""Remembers every folder to which a spec has pointed, so that a file's owner is known for good."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from django.db.models import QuerySet
from django.dispatch import receiver

from journals import clock
from journals.access import audit
from journals.access.actors import Actor, Role
from journals.catalog.locking import locked
from journals.catalog.planning import chunks
from journals.catalog.rows import insert_rows, stored_time
from journals.catalog.steps import Cause, Step
from journals.catalog.storage import stored
from journals.errors import NotFound
from journals.models import Journal, Region
from journals.models.store import Claim
from journals.spec.errors import show
from journals.spec.journal_pb2 import JournalSpec
from journals.stores.locations import locate

_COLUMNS = "region_id, journal, create_revision, url, postfix_template, place, trusted"


@receiver(stored)
def on_stored(region: Region, steps: Sequence[Step], cause: Cause, **_: Any) -> None:
    unlimited = cause.actor.reaches_all_of(region)
    since = None if unlimited else stored_time(clock.now())
    for chunk in chunks(steps):
        rows = [row for step in chunk for row in _new_claims(region, step, unlimited)]
        # An edit may return to a store that the journal had before.
        if edited := {row[1] for row in rows if row[2] != region.revision}:
            known = set(claims_of(region, edited).values_list(*_COLUMNS.split(", ")))
            rows = [row for row in rows if row not in known]
        if rows:
            insert_rows(Claim, f"{_COLUMNS}, since", [(*row, since) for row in rows])


def _new_claims(region: Region, step: Step, unlimited: bool) -> Iterator[tuple[Any, ...]]:
    if not step.after or not (urls := (fragment := step.after.spec.fragment).stores[:]):
        return
    template, created = fragment.path_postfix_template, region.revision
    if step.before:
        created, old = step.before.create_revision, step.before.spec.fragment
        if old.path_postfix_template == template:
            urls = [url for url in urls if url not in old.stores]
    for url in urls:
        location = locate(url)
        # A rewriter can aim at any folder, whatever the journal is called.
        trusted = unlimited and not (step.before and location.rewrites(step.name))
        yield region.pk, step.name, created, url, template, location.place_of(step.name), trusted


def claims_of(region: Region, names: Iterable[str]) -> QuerySet[Claim]:
    return Claim.objects.filter(region=region, journal__any_of=list(names))


def places_by_journal(region: Region, names: Iterable[str]) -> dict[str, dict[int, set[str]]]:
    """For each name, the places of each journal that has had it, by create revision."""
    places: dict[str, dict[int, set[str]]] = defaultdict(lambda: defaultdict(set))
    for name, created, place in claims_of(region, names).values_list("journal", "create_revision", "place"):
        places[name][created].add(place)
    return places


def forget_claims(region: Region, name: str, *, actor: Actor) -> list[str]:
    """Drop the claims that the journal's present spec does not make, and return their places."""
    actor.require(Role.ADMIN)
    with locked(region):
        journal = Journal.objects.named(region.pk, [name]).first() if name.isprintable() else None
        spec = journal.spec if journal else JournalSpec()
        present = [locate(url).place_of(name) for url in spec.fragment.stores]
        former = claims_of(region, [name] if name.isprintable() else []).exclude(place__in=present)
        if not (places := sorted(set(former.values_list("place", flat=True)))):
            raise NotFound(f"region {region} remembers no former folder of journal {show(name, 512)}")
        former.delete()
        audit.record(actor, "store.forget", name, region=region, before={"folders": places})
    return places
