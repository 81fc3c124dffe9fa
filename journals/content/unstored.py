"""Whether all of a suspended journal's content is stored, by its brokers' word or by a store's."""

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, NamedTuple

from journals.catalog.linked.sending import asking
from journals.catalog.reads import starting_with
from journals.cluster.errors import ClusterError, TimedOut, Unlisted
from journals.content import proof
from journals.models import DeletedJournal, Journal, Region
from journals.spec.journal_pb2 import NOT_ALLOWED, JournalSpec
from journals.spec.sizes import format_size

if TYPE_CHECKING:
    from journals.spec.content_pb2 import Fragment

_ASK_THE_STORE = "a store that `stores add` has registered would tell"


class Finding(NamedTuple):
    # No content below this offset is still only on a broker.
    stored_through: int
    # Why the rest is not known to be stored. Blank if there is no rest.
    doubt: str = ""


def examine(
    region: Region, journals: Sequence[Journal], just_suspended: Collection[str]
) -> dict[str, Finding]:
    """It calls the cluster and the stores, so no lock may be held. It raises Unavailable."""
    suspensions = {journal.name: journal.spec.suspend for journal in journals}
    listings: dict[str, list[Fragment] | ClusterError] = {}
    if asked := [name for name, each in suspensions.items() if each.offset and each.level != each.FULL]:
        with asking(region) as cluster:
            listings = cluster.list_fragments(asked)
    nested = _nested(region, [name for name, listing in listings.items() if _has_postfixes(listing)])
    findings = {
        each.name: _assess(each, listings.get(each.name, []), nested, each.name in just_suspended)
        for each in journals
    }
    if doubtful := [journal for journal in journals if findings[journal.name].doubt]:
        for name, offset in proof.stored_through(region, doubtful).items():
            if offset >= suspensions[name].offset:
                findings[name] = Finding(suspensions[name].offset)
    return findings


def known_unstored(region: Region, names: Sequence[str]) -> list[str]:
    """Those of which a broker lists content as not yet stored. The others may still have some."""
    with asking(region) as cluster:
        listings = cluster.list_fragments(names)
    return [
        name
        for name, listing in listings.items()
        if isinstance(listing, list) and not all(fragment.mod_time for fragment in listing)
    ]


def _assess(
    journal: Journal, listing: "list[Fragment] | ClusterError", nested: Collection[str], just_suspended: bool
) -> Finding:
    """A broker that takes over lists only what is stored, so what was once missing is remembered."""
    spec, reached = journal.spec, journal.stored_through
    head = spec.suspend.offset
    if not head or (reached is not None and reached >= head):
        return Finding(head)
    if isinstance(listing, ClusterError):
        return Finding(head - 1 if reached is None else reached, _unlisted(listing))
    if reached is None and not listing and _may_be_pruned(spec, just_suspended):
        return Finding(head)

    fragments = [fragment for fragment in listing if fragment.begin < head]
    foreign = [fragment for fragment in fragments if _is_foreign(spec, fragment.path_postfix, nested)]
    unstored = [fragment for fragment in fragments if not fragment.mod_time]
    # What lies before all of these has been stored, or was pruned long ago. The last byte must be there.
    reached = min([head - 1 if reached is None else reached, *(each.begin for each in foreign + unstored)])
    for fragment in fragments:
        if fragment.begin <= reached < fragment.end and fragment.mod_time and fragment not in foreign:
            reached = fragment.end
    if reached >= head:
        return Finding(head)
    if unstored:
        size = format_size(sum(fragment.end - fragment.begin for fragment in unstored))
        return Finding(reached, f"its brokers do not yet list {size} of its content as stored")
    if foreign:
        return Finding(reached, f"the files of a journal under its name hide its own; {_ASK_THE_STORE}")
    return Finding(reached, f"its brokers find no stored content that reaches its write head, {head}")


def _may_be_pruned(spec: JournalSpec, just_suspended: bool) -> bool:
    """A partial suspension means that there were fragments then."""
    if spec.suspend.level == JournalSpec.Suspend.FULL:
        return True
    return not just_suspended and spec.fragment.retention.ToNanoseconds() > 0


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
