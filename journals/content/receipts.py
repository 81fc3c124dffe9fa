"""Finding, summing and downloading receipts."""

import json
from collections.abc import Iterator
from typing import Any

from django.db.models import Count, Q, QuerySet, Sum

from journals.access.actors import Actor
from journals.access.authors import visible
from journals.errors import NotFound
from journals.models import Operation, Region
from journals.models.receipt import Receipt, ReceiptLine
from journals.spec.errors import show
from journals.spec.sizes import rough_size

_COUNTS = ("fragments", "bytes")
_SUMS = [f"{kind}{count}" for kind in ("", "unconfirmed_", "remaining_") for count in _COUNTS]
_PAGE = 2000


def list_receipts(*, actor: Actor, region: Region | None = None, journal: str = "") -> QuerySet[Receipt]:
    receipts = visible(Receipt.objects.all(), actor, region)
    if not journal.isprintable():
        return receipts.none()
    if journal:
        return receipts.filter(pk__in=ReceiptLine.objects.filter(journal=journal).values("receipt"))
    return receipts


def find_receipt(id: int, *, actor: Actor, region: Region | None = None) -> Receipt:
    if receipt := list_receipts(actor=actor, region=region).filter(pk=id).first():
        return receipt
    raise NotFound(f"there is no receipt {show(id)}")


def receipt_of(operation: Operation) -> Receipt | None:
    return Receipt.objects.filter(operation_id=operation.pk).first()


def totals_of(receipt: Receipt) -> dict[str, int]:
    sums = receipt.lines.aggregate(
        total_journals=Count("id"),
        total_journals_with_notes=Count("id", filter=~Q(notes=[])),
        **{f"total_{name}": Sum(name, default=0) for name in _SUMS},
    )
    return {name.removeprefix("total_"): int(value) for name, value in sums.items()}


def summary_of(receipt: Receipt) -> str:
    totals = totals_of(receipt)
    text = f"removed {totals['fragments']:,} fragment(s), {rough_size(totals['bytes'])}"
    if count := totals["unconfirmed_fragments"]:
        text += f"; {count:,} more may have gone"
    if count := totals["remaining_fragments"]:
        text += f"; {count:,} remain"
    if count := totals["journals_with_notes"]:
        text += f"; see the notes on {count:,} journal(s)"
    return text


def heading_of(receipt: Receipt) -> dict[str, Any]:
    return {
        "id": receipt.pk,
        "region": receipt.region.name,
        "action": receipt.action,
        "author": receipt.author,
        "reason": receipt.reason,
        "operation": receipt.operation_id,
        "policy": receipt.policy or None,
        "started_at": receipt.started_at.isoformat(),
        "updated_at": receipt.updated_at.isoformat(),
    }


def lines_of(receipt: Receipt) -> Iterator[ReceiptLine]:
    position = ""
    while lines := list(receipt.lines.filter(journal__gt=position)[:_PAGE]):
        yield from lines
        position = lines[-1].journal


def as_json(receipt: Receipt) -> Iterator[str]:
    """One document, in pieces, with a journal on each line."""
    yield json.dumps(heading_of(receipt) | {"totals": totals_of(receipt)})[:-1] + ', "journals": ['
    for index, line in enumerate(lines_of(receipt)):
        offsets = [line.begin_offset, line.end_offset] if line.fragments else None
        entry = {"journal": line.journal, "folders": line.folders, "offsets": offsets}
        entry |= {name: getattr(line, name) for name in _SUMS} | {"notes": line.notes}
        yield f"{',' if index else ''}\n{json.dumps(entry)}"
    yield "\n]}\n"
