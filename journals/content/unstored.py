"""Whether all of a suspended journal's content is stored, by its brokers' word or by a store's."""

from collections.abc import Collection, Sequence
from datetime import timedelta
from typing import TYPE_CHECKING

from journals import clock
from journals.catalog.linked.sending import asking
from journals.catalog.reads import starting_with
from journals.cluster.errors import ClusterError, TimedOut, Unlisted
from journals.content import proof
from journals.content.retention import seconds_of
from journals.models import Change, DeletedJournal, Journal, Region
from journals.spec.journal_pb2 import NOT_ALLOWED, JournalSpec
from journals.spec.sizes import format_size

if TYPE_CHECKING:
    from journals.spec.content_pb2 import Fragment

_ASK_THE_STORE = "a store that `stores add` has registered would tell"


# Longer than a broker takes to try a fragment again, which is three minutes.
RETRIES_OVER = timedelta(minutes=5)


def doubts_about(region: Region, journals: Sequence[Journal]) -> dict[str, str]:
    """Why some of these suspended journals are not known to be stored up to their write head.

    It calls the cluster and the stores, so no lock may be held. It raises Unavailable.
    """
    suspensions = {journal.name: journal.spec.suspend for journal in journals}
    written = [journal for journal in journals if suspensions[journal.name].offset]
    listings: dict[str, list[Fragment] | ClusterError] = {}
    if asked := [each.name for each in written if suspensions[each.name].level != JournalSpec.Suspend.FULL]:
        with asking(region) as cluster:
            listings = cluster.list_fragments(asked)
    nested = _nested(region, [name for name, listing in listings.items() if _has_postfixes(listing)])
    pruned = proof.pruned_through(region, written)
    doubts = {
        each.name: doubt
        for each in written
        if (doubt := _doubt(each, listings.get(each.name, []), nested, pruned.get(each.name, 0)))
    }
    if doubts:
        for name, offset in proof.stored_through(region, [j for j in written if j.name in doubts]).items():
            if offset >= suspensions[name].offset:
                del doubts[name]
    return doubts


def known_unstored(region: Region, names: Sequence[str]) -> list[str]:
    """Those of which a broker lists content as not yet stored. The others may still have some."""
    with asking(region) as cluster:
        listings = cluster.list_fragments(names)
    return [
        name
        for name, listing in listings.items()
        if isinstance(listing, list) and not all(fragment.mod_time for fragment in listing)
    ]


def _doubt(
    journal: Journal, listing: "list[Fragment] | ClusterError", nested: Collection[str], pruned: int
) -> str:
    if isinstance(listing, ClusterError):
        return _unlisted(listing)
    spec = journal.spec
    head = spec.suspend.offset
    fragments = [fragment for fragment in listing if fragment.begin < head]
    own = [fragment for fragment in fragments if not _is_foreign(spec, fragment.path_postfix, nested)]
    if unstored := sum(fragment.end - fragment.begin for fragment in fragments if not fragment.mod_time):
        return f"its brokers do not yet list {format_size(unstored)} of its content as stored"
    reached = proof.reach(journal, ((each.begin, each.end, each.mod_time) for each in own), pruned)
    if reached >= head or (not listing and _was_emptied(journal)):
        return ""
    if spec.suspend.level == spec.suspend.FULL:
        return f"its brokers found no content when they suspended it at offset {head}; {_ASK_THE_STORE}"
    if len(own) < len(fragments):
        return f"the files of a journal under its name hide its own; {_ASK_THE_STORE}"
    return f"its brokers find no stored content at offset {reached}, and its write head is {head}"


def _was_emptied(journal: Journal) -> bool:
    """Whether another tool has pruned every fragment. A partial suspension means that it had some."""
    suspend = journal.spec.suspend
    changes = Change.objects.filter(journal=journal.name, region=journal.region_id).order_by("-revision")
    times = (change.at for change in changes if not change.before or change.before.suspend != suspend)
    age = (clock.now() - next(times, journal.created_at)).total_seconds()
    if suspend.level != suspend.FULL:
        return age >= seconds_of(journal.spec)
    # A broker that has just taken a journal over suspends it fully, while another still has it to store.
    return age >= max(RETRIES_OVER.total_seconds(), proof.patience_with(journal))


def _unlisted(error: ClusterError) -> str:
    if isinstance(error, Unlisted) and error.status == NOT_ALLOWED:
        return f"it is write-only, so its brokers do not say what is stored; {_ASK_THE_STORE}"
    if isinstance(error, TimedOut):
        return "its brokers do not say what is stored, as when they cannot list its store"
    return f"its brokers do not say what is stored: {error}"


def _has_postfixes(listing: "list[Fragment] | ClusterError") -> bool:
    return isinstance(listing, list) and any(fragment.path_postfix for fragment in listing)


def _nested(region: Region, names: Sequence[str]) -> set[str]:
    """A broker lists the files of these as fragments of the journal above them."""
    under = starting_with("name", *(f"{name}/" for name in names))
    tables = Journal.objects.all(), DeletedJournal.with_replaced.all()
    return {
        name for rows in tables for name in rows.filter(under, region=region).values_list("name", flat=True)
    }


def _is_foreign(spec: JournalSpec, postfix: str, nested: Collection[str]) -> bool:
    if not postfix:
        return False
    parts = postfix.split("/")
    owners = ("/".join([spec.name, *parts[:count]]) for count in range(1, len(parts) + 1))
    return not spec.fragment.path_postfix_template or any(owner in nested for owner in owners)
