"""Takes a cluster's snapshots into its region, unless one looks like an accident."""

from journals.catalog.events import Event, announce
from journals.catalog.linked import intents
from journals.catalog.linked.links import link_status
from journals.catalog.linked.mirroring import Mirror
from journals.catalog.locking import locked
from journals.cluster.errors import ClusterError
from journals.cluster.snapshots import Snapshot
from journals.models import Intent, Journal, Link, Region

# One broker may trail another for a moment. Behind this many times in a row, the cluster has lost data.
TRIES_WHILE_BEHIND = 4


class LinkEnded(Exception):
    """The link has stopped or been edited since this follower began."""


class Following:
    """Remembers the last snapshot, so that the next costs the database only what differs."""

    def __init__(self, link: Link) -> None:
        self._region, self._generation = link.region, link.generation
        self._previous: Snapshot | None = None
        self._postponed: set[str] = set()
        self._times_behind = 0

    def take(self, snapshot: Snapshot) -> None:
        with locked(self._region) as region:
            link = link_status(region)
            if not link or link.stopped or link.generation != self._generation:
                raise LinkEnded("the link was edited")
            row = Link.objects.filter(region=region)
            if not (objection := self._objection(link, snapshot)):
                mirror = Mirror(region, link, snapshot, sorted(self._suspects(link, snapshot)))
                if not snapshot.journals and mirror.removes_journals and not _accepts_nothing(link):
                    objection = "the cluster suddenly lists no journals"
            if objection:
                row.update(
                    stopped=objection,
                    offered_cluster_id=snapshot.cluster_id,
                    offered_nothing=not snapshot.journals,
                )
                summary = f"The link has stopped: {objection}."
                announce(
                    Event.LINK_STOPPED, region, summary, page="journals_region_change", page_id=region.pk
                )
            else:
                mirror.store()
                intents.discard_spent(region, snapshot)
                row.update(
                    cluster_id=snapshot.cluster_id,
                    revision=snapshot.revision,
                    synced_at=snapshot.taken_at,
                    problem="",
                    accepted=False,
                )
        if objection:
            raise LinkEnded(objection)
        self._previous, self._postponed = snapshot, mirror.postponed

    def _objection(self, link: Link, snapshot: Snapshot) -> str:
        if link.cluster_id not in ("", snapshot.cluster_id):
            return f"the address now leads to cluster {snapshot.cluster_id}, not {link.cluster_id}"
        if snapshot.revision >= link.revision:
            self._times_behind = 0
            return ""
        behind = f"the cluster went back from revision {link.revision} to {snapshot.revision}"
        self._times_behind += 1
        if snapshot.journals and self._times_behind < TRIES_WHILE_BEHIND:
            raise ClusterError(behind)
        return behind if snapshot.journals else f"{behind}, and lists no journals"

    def _suspects(self, link: Link, snapshot: Snapshot) -> set[str]:
        """Every journal that may differ between the catalog and the snapshot."""
        journals = snapshot.journals
        # A write leaves an intent behind, so the previous snapshot describes all the other journals.
        names = set(Intent.objects.filter(region=link.region).values_list("journal", flat=True))
        if self._previous and self._previous.revision == link.revision:
            previous = self._previous.journals
            if journals != previous:
                names.update(name for name, listed in journals.items() if previous.get(name) != listed)
                names.update(previous.keys() - journals.keys())
            return names | self._postponed
        stored = _stored_revisions(link.region)
        names.update(
            name
            for name, listed in journals.items()
            if stored.get(name) != (listed.mod_revision, listed.encoded_route)
        )
        return names | (stored.keys() - journals.keys())


def _accepts_nothing(link: Link) -> bool:
    return link.accepted and link.offered_nothing


def _stored_revisions(region: Region) -> dict[str, tuple[int, object]]:
    rows = Journal.objects.filter(region=region).values_list("name", "cluster_revision", "encoded_route")
    return {name: (revision, route) for name, revision, route in rows}
