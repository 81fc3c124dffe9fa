"""A link's status, and the steps in its life that an operator takes."""

import uuid
from datetime import timedelta

from django.utils import timezone

from journals.access import audit
from journals.access.actors import Actor
from journals.catalog.locking import locked
from journals.catalog.storage import announce
from journals.errors import Refused
from journals.models import Intent, Journal, JournalState, Link, Region
from journals.models.usage import Consumer, DailyTotal, Reading, Sweep

PICK_UP_WITHIN = timedelta(seconds=10)


def link_status(region: Region) -> Link | None:
    """None for a standalone region."""
    return Link.objects.select_related("region").filter(region=region).first()


def accept_link(region: Region, *, actor: Actor) -> None:
    """Let a stopped link replace the region's journals with those of the cluster that it stopped at."""
    with locked(region) as region:
        link = _stopped_link(region)
        _forget_cluster(region)
        Link.objects.filter(region=region).update(
            cluster_id=link.offered_cluster_id, revision=0, accepted=True
        )
        audit.record(actor, "region.accept", region, region=region, before={"stopped": link.stopped})
        _restart(region)


def retry_link(region: Region, *, actor: Actor) -> None:
    """Have a stopped link look again, once its cluster is repaired. It stops again if the cause remains."""
    with locked(region) as region:
        if guards_own_journals(link := _stopped_link(region)):
            raise Refused(f"region {region} has never followed its cluster; accept the link or unlink it")
        audit.record(actor, "region.retry", region, region=region, before={"stopped": link.stopped})
        _restart(region)


def guards_own_journals(link: Link) -> bool:
    """It stopped before it saw any cluster, so no repair or retry can help it."""
    return bool(link.stopped) and not link.offered_cluster_id


def start_link(region: Region) -> None:
    _forget_use(region)  # which can only be the demo's
    # Until then it counts as starting. Only if no link role has taken it by then is it unattended.
    link = Link(region=region, leased_until=timezone.now() + PICK_UP_WITHIN)
    if count := Journal.objects.filter(region=region).exclude(state=JournalState.PENDING).count():
        link.stopped = f"the region had {count:,} journal(s) of its own, which the cluster's would replace"
    link.save()


def restart_link(region: Region) -> None:
    """After a change of address or keys, which may be the repair that a stopped link waits for."""
    if not guards_own_journals(Link.objects.get(region=region)):
        _restart(region)


def unlink(region: Region) -> None:
    Link.objects.filter(region=region).delete()
    _forget_use(region)
    _forget_cluster(region)
    routed = Journal.objects.filter(region=region).exclude(encoded_route=b"")
    routed.update(encoded_route=b"", route_revision=next_route_revision(region))


def forget_usage(region: Region) -> None:
    for model in (Sweep, Reading, DailyTotal):
        model.objects.filter(region=region).delete()


def next_route_revision(region: Region) -> int:
    """Sidecars read again the routes of the journals that are given this, in a `locked` region."""
    region.route_revision += 1
    region.save(update_fields=["route_revision"])
    announce(region)
    return region.route_revision


def _stopped_link(region: Region) -> Link:
    if not (link := link_status(region)) or not link.stopped:
        raise Refused(f"region {region} has no stopped link")
    return link


def _restart(region: Region) -> None:
    Link.objects.filter(region=region).update(stopped="", problem="", generation=uuid.uuid4())


def _forget_use(region: Region) -> None:
    Consumer.objects.filter(region=region).delete()
    forget_usage(region)


def _forget_cluster(region: Region) -> None:
    """One cluster's revisions mean nothing on another."""
    Intent.objects.filter(region=region).delete()
    Journal.objects.filter(region=region).update(cluster_revision=0)
