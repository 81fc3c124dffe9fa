"""What a registered store proves about a journal's content, sooner than a broker would say it."""

from collections.abc import Sequence
from datetime import timedelta

from django.db.models import Max

from journals import clock
from journals.content.inventory import Inventory, find_folders
from journals.content.listing import Tick, no_tick
from journals.models import Journal, Region
from journals.models.receipt import ReceiptLine
from journals.models.store import Store

# Brokers take a hole for a deletion once the fragment after it is this old. Until then it may be an upload.
SETTLED_AFTER = timedelta(hours=6)


def stored_through(region: Region, journals: Sequence[Journal], tick: Tick = no_tick) -> dict[str, int]:
    """The offset below which no content of each journal still waits to be stored, where the stores tell.

    It lists them, so no lock may be held. A store that fails only leaves its journals out.
    """
    if not Store.objects.filter(region=region).exists():
        return {}
    folders, _ = find_folders(region, {journal.name: journal.spec.fragment.stores for journal in journals})
    settled, pruned = (clock.now() - SETTLED_AFTER).timestamp(), _pruned_through(region, journals)
    offsets = {}
    with Inventory(region, {name: each for name, each in folders.items() if each}, tick) as inventory:
        for name in inventory.folders.keys() - inventory.failures:
            offset = pruned.get(name, 0)
            for begin, end, modified in inventory.runs(name):
                if begin <= offset or modified <= settled:
                    offset = max(offset, end)
            offsets[name] = offset
    return offsets


def _pruned_through(region: Region, journals: Sequence[Journal]) -> dict[str, int]:
    created = {journal.name: journal.create_revision for journal in journals}
    lines = ReceiptLine.objects.filter(journal__any_of=list(created), receipt__region=region, fragments__gt=0)
    ends = lines.order_by().values_list("journal", "create_revision").annotate(end=Max("end_offset"))
    return {name: end for name, revision, end in ends if revision == created[name]}
