"""Asks a broker what journals contain, and stores what has changed. It takes no region's lock."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import accumulate
from typing import TYPE_CHECKING, Any

from django.db import transaction
from django.db.models import QuerySet

from journals import clock
from journals.catalog.linked.links import forget_usage
from journals.catalog.reads import starting_with
from journals.cluster.errors import ClusterError, Unauthorized, Unlisted
from journals.content.usage import Unknown, Usage, changed, elapsed, usage_of, usage_of_journals
from journals.models import DeletedJournal, Journal, JournalState, Link, Region
from journals.models.usage import Reading, Sweep
from journals.spec.content_pb2 import Fragment
from journals.spec.journal_pb2 import SUSPENDED, JournalSpec

if TYPE_CHECKING:
    from journals.cluster.client import Cluster

BATCH = 500
LISTING_SECONDS = 10.0

_COMPARED = (
    "unknown",
    "bytes",
    "unstored_bytes",
    "fragments",
    "write_head",
    "idle_since",
    "settled_revision",
)


@dataclass
class Listing:
    """One journal's fragments, summed as their pages come."""

    bytes: int = 0
    unstored_bytes: int = 0
    fragments: int = 0
    end: int = 0
    newest: int = 0
    postfixes: set[str] = field(default_factory=set)

    def add(self, fragments: Iterable[Fragment]) -> None:
        for fragment in fragments:
            # Neighbours may overlap, and each offset counts once.
            size = fragment.end - max(fragment.begin, self.end)
            self.bytes += size
            self.fragments += 1
            self.end = fragment.end
            if mod_time := fragment.mod_time:
                self.newest = max(self.newest, mod_time)
            else:
                self.unstored_bytes += size
            if postfix := fragment.path_postfix:
                self.postfixes.add(postfix)


@contextmanager
def brokers_of(region: Region) -> Iterator["Cluster"]:
    from journals.cluster.client import Cluster  # workers fork, and gRPC must not be loaded before they do

    with closing(Cluster(region.gazette_address, region.keys_from)) as cluster:
        yield cluster


def measurable(journals: QuerySet[Journal]) -> QuerySet[Journal, Any]:
    """Rows for `measure`."""
    fields = ("id", "name", "state", "encoded_spec", "cluster_revision")
    return journals.exclude(state=JournalState.PENDING).values_list(*fields, named=True)


def ask_usage(region: Region, names: Sequence[str]) -> dict[str, Usage | Unknown]:
    """`usage_of` as the broker tells it now. Call it outside any transaction. An outage is Unknown."""
    found = usage_of(region, names)
    if not region.is_linked:
        return found
    journals = list(measurable(Journal.objects.named(region.pk, names)))
    done = 0
    try:
        with brokers_of(region) as cluster:
            open_sweep(region)
            for done in range(0, len(journals), BATCH):
                asked_at = clock.now()
                measure(region, cluster, batch := journals[done : done + BATCH])
                for name, usage in usage_of_journals(region, batch).items():
                    if isinstance(usage, Usage):
                        usage = usage._replace(idle=elapsed(usage.idle_since, asked_at), checked_at=asked_at)
                    found[name] = usage
    except ClusterError as error:
        found |= {journal.name: Unknown(outage_text(error)) for journal in journals[done:]}
    return found


def outage_text(error: ClusterError) -> str:
    if isinstance(error, Unauthorized) and "READ" in str(error):
        return "the link's token lacks the READ capability"
    return f"the cluster could not be asked, since {error}"


def open_sweep(region: Region) -> Sweep:
    """A linked region's, begun afresh if its readings are examples or come from another cluster."""
    cluster_id = Link.objects.filter(region=region).values_list("cluster_id", flat=True).first() or ""
    sweep = Sweep.objects.filter(region=region).first()
    if sweep and not sweep.is_example and sweep.cluster_id == cluster_id:
        return sweep
    with transaction.atomic():
        if sweep:
            forget_usage(region)
        defaults = {"cluster_id": cluster_id, "checked_at": clock.now()}
        return Sweep.objects.get_or_create(region=region, defaults=defaults)[0]


def measure(
    region: Region, cluster: "Cluster", journals: Sequence[Any], *, skip_settled: bool = False
) -> int:
    """Returns how many it asked about. If the cluster is at fault it raises ClusterError."""
    before = _readings(journals)
    if skip_settled:
        journals = [each for each in journals if not _is_settled(each, before.get(each.id))]
    listings = _list(region, cluster, [journal.name for journal in journals])
    # Taken afterwards, so that no write that a listing shows is later than this.
    now = clock.now()
    readings = []
    for journal in journals:
        old = before.get(journal.id) or _NEVER_READ
        if (new := _reading(journal, old, listings[journal.name], now)) != old:
            identity = {"journal_id": journal.id, "region_id": region.pk, "journal_name": journal.name}
            readings.append(Reading(read_at=now, **identity, **new))
    if readings:
        # In one order, so that two who store the same journals cannot deadlock.
        readings.sort(key=lambda reading: reading.pk)
        with transaction.atomic():
            Reading.objects.bulk_create(
                readings,
                update_conflicts=True,
                unique_fields=["journal"],
                update_fields=[*_COMPARED, "read_at"],
            )
            changed.send(Region, region=region, names=[reading.journal_name for reading in readings])
    return len(journals)


_NEVER_READ: dict[str, Any] = {**dict.fromkeys(_COMPARED, 0), "unknown": "", "idle_since": None}


def _readings(journals: Sequence[Any]) -> dict[int, dict[str, Any]]:
    rows = Reading.objects.filter(journal__id__any_of=[journal.id for journal in journals])
    return {row.pop("pk"): row for row in rows.values("pk", *_COMPARED)}


def _is_settled(journal: Any, reading: dict[str, Any] | None) -> bool:
    return reading is not None and 0 < reading["settled_revision"] == journal.cluster_revision


def _list(region: Region, cluster: "Cluster", names: list[str]) -> dict[str, Listing | Unknown]:
    listings = {name: Listing() for name in names}
    unknown: dict[str, Unknown] = {}
    is_answering = False
    for name, page in cluster.fragment_pages(names, LISTING_SECONDS):
        if isinstance(page, list):
            listings[name].add(page)
        elif isinstance(page, Unauthorized):
            raise page
        elif not isinstance(page, Unlisted):
            if not is_answering:
                # One journal's store or broker may be at fault, or the whole cluster, and then this raises.
                cluster.look_up([name], LISTING_SECONDS)
            unknown[name] = Unknown(f"its broker did not list its fragments, since {page}")
        elif page.status == SUSPENDED:  # which only a journal with no fragment is, fully
            listings[name] = Listing()
        else:
            unknown[name] = Unknown(str(page))
        is_answering = is_answering or name in unknown
    return {**listings, **_mixed_with_nested(region, listings), **unknown}


def _mixed_with_nested(region: Region, listings: dict[str, Listing]) -> dict[str, Unknown]:
    """A broker lists a nested journal's files as the outer one's, where they hide its own."""
    outer = [f"{name}/" for name, listing in listings.items() if listing.postfixes]
    journals = Journal.objects.filter(starting_with("name", *outer), region=region)
    deleted = DeletedJournal.objects.filter(starting_with("name", *outer), region=region)
    nested = {*journals.values_list("name", flat=True), *deleted.values_list("name", flat=True)}
    mixed = {}
    for name, listing in listings.items() if nested else ():
        for postfix in listing.postfixes:
            folders = accumulate(postfix.split("/"), "{}/{}".format, initial=name)
            if any(each != name and each in nested for each in folders):
                mixed[name] = Unknown("its broker lists the files of a nested journal among its own")
                break
    return mixed


def _reading(journal: Any, old: dict[str, Any], listing: Listing | Unknown, now: datetime) -> dict[str, Any]:
    if isinstance(listing, Unknown):
        return {**old, "unknown": listing.reason, "settled_revision": 0}
    suspend = JournalSpec.FromString(journal.encoded_spec).suspend
    # A journal whose fragments are all pruned has not moved, though its listing no longer shows its head.
    head = max(listing.end or old["write_head"], suspend.offset)
    if old["idle_since"]:
        # A file's time says when it was stored, which for an open fragment may be months after the write.
        idle_since = old["idle_since"] if head == old["write_head"] else now
    elif listing.newest and not listing.unstored_bytes and head == listing.end:
        idle_since = datetime.fromtimestamp(listing.newest, UTC)
    else:
        idle_since = now
    return {
        "unknown": "",
        "bytes": listing.bytes,
        "unstored_bytes": listing.unstored_bytes,
        "fragments": listing.fragments,
        "write_head": head,
        "idle_since": idle_since,
        "settled_revision": journal.cluster_revision if suspend.level and not listing.unstored_bytes else 0,
    }
