"""How far a journal's stored fragments reach, and what a registered store says of that."""

from collections.abc import Iterable, Sequence
from datetime import timedelta

from django.db.models import Max

from journals import clock
from journals.content.inventory import Inventory, find_folders
from journals.content.listing import Tick, no_tick
from journals.content.retention import seconds_of
from journals.models import Journal, Region
from journals.models.receipt import ReceiptLine
from journals.models.store import Store

# Brokers take a hole for a deletion once the fragment after it is this old. Until then it may be an upload.
SETTLED_AFTER = timedelta(hours=6)


def patience_with(journal: Journal) -> float:
    """For how many seconds absent content counts as not yet stored, and not as pruned by another tool."""
    return min(SETTLED_AFTER.total_seconds(), seconds_of(journal.spec))


def reach(journal: Journal, stored: Iterable[tuple[int, int, float]], pruned: int) -> int:
    """The offset below which nothing waits to be stored, given each stored stretch and its time, in order.

    A broker that takes a journal over lists only what it finds in the store, while another may still have
    the rest. So a hole counts as missing, unless Almanac pruned it or what follows it is old.
    """
    offset, settled = pruned, clock.now().timestamp() - patience_with(journal)
    for begin, end, modified in stored:
        if begin <= offset or modified <= settled:
            offset = max(offset, end)
    return offset


def stored_through(region: Region, journals: Sequence[Journal], tick: Tick = no_tick) -> dict[str, int]:
    """The offset below which no content of each journal still waits to be stored, where the stores tell.

    It lists them, so no lock may be held. A store that fails only leaves its journals out.
    """
    if not Store.objects.filter(region=region).exists():
        return {}
    folders, _ = find_folders(region, {journal.name: journal.spec.fragment.stores for journal in journals})
    pruned = pruned_through(region, journals)
    with Inventory(region, {name: each for name, each in folders.items() if each}, tick) as inventory:
        listed = inventory.folders.keys() - inventory.failures
        return {
            each.name: reach(each, inventory.runs(each.name), pruned.get(each.name, 0))
            for each in journals
            if each.name in listed
        }


def pruned_through(region: Region, journals: Sequence[Journal]) -> dict[str, int]:
    created = {journal.name: journal.create_revision for journal in journals}
    lines = ReceiptLine.objects.filter(journal__any_of=list(created), receipt__region=region, fragments__gt=0)
    ends = lines.order_by().values_list("journal", "create_revision").annotate(end=Max("end_offset"))
    return {name: end for name, revision, end in ends if revision == created[name]}
