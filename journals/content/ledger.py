"""Writes a batch's lines of a receipt: what is about to go, and afterwards what has gone."""

import json
from collections.abc import Iterable, Mapping
from datetime import timedelta
from operator import attrgetter
from typing import Any

from django.db import connection, transaction

from journals import clock
from journals.catalog.rows import insert_rows
from journals.content.inventory import Inventory
from journals.content.removal import Removed
from journals.models import Region
from journals.models.receipt import Receipt, ReceiptLine

# Timers have no operation. Those of one author or policy that fire this close together share a receipt.
ONE_RUN = timedelta(hours=1)
# A note that starts so is never replaced, since it can only be learned before the files go.
OLD_VERSIONS = "old versions"

_COLUMNS = [field.attname for field in ReceiptLine._meta.fields if not field.primary_key]


def open_receipt(region: Region, operation_id: int | None, **fields: Any) -> Receipt:
    """Needs the region's lock."""
    now, receipts = clock.now(), Receipt.objects.filter(region=region, operation_id=operation_id)
    if not operation_id:
        receipts = receipts.filter(started_at__gt=now - ONE_RUN, **fields)
    return receipts.first() or Receipt.objects.create(
        region=region, operation_id=operation_id, started_at=now, updated_at=now, **fields
    )


class Ledger:
    def __init__(self, receipt: Receipt, created: Mapping[str, int]) -> None:
        """`created` has each journal's create revision."""
        self._receipt, self._created = receipt, created
        self._lines = {line.journal: line for line in receipt.lines.filter(journal__any_of=list(created))}
        self._changed: dict[tuple[int, str], ReceiptLine] = {}

    def was_begun(self, name: str) -> bool:
        return name in self._lines and self._lines[name].unfinished

    def settle(self, inventory: Inventory, names: Iterable[str]) -> None:
        """Count as removed what an earlier attempt, of any receipt, was about to remove and has gone."""
        unfinished = ReceiptLine.objects.filter(
            unfinished=True, journal__any_of=list(names), receipt__region=self._receipt.region_id
        )
        for line in unfinished:
            name = line.journal
            if line.receipt_id == self._receipt.pk:
                line = self._lines[name]
            if not set(line.folders) <= {folder.place for folder in inventory.folders[name]}:
                continue
            there = inventory.amount(name, line.unconfirmed_through, doubtful_too=True)
            if line.unconfirmed_fragments > there.fragments:
                line.fragments += line.unconfirmed_fragments - there.fragments
                line.bytes += max(line.unconfirmed_bytes - there.bytes, 0)
                line.end_offset = line.unconfirmed_through if there.begin is None else there.begin
            line.unconfirmed_fragments = line.unconfirmed_bytes = 0
            line.remaining_fragments, line.remaining_bytes, *_ = inventory.amount(name)
            line.unfinished = line.receipt_id == self._receipt.pk
            self._changed[line.receipt_id, name] = line

    def observe(self, inventory: Inventory, name: str) -> None:
        line = self._line(name)
        line.folders = sorted({*line.folders, *(folder.place for folder in inventory.folders[name])})
        line.remaining_fragments, line.remaining_bytes, *_ = inventory.amount(name)

    def intend(self, inventory: Inventory, name: str, limit: int) -> None:
        """After `observe`."""
        line, doomed = self._line(name), inventory.amount(name, limit)
        if not line.fragments:
            line.begin_offset = line.end_offset = doomed.begin
        line.unconfirmed_through, line.unfinished = doomed.end or 0, True
        _set_unconfirmed(line, doomed.fragments, doomed.bytes)

    def confirm(self, name: str, removed: Removed, *, finished: bool) -> None:
        line = self._line(name)
        line.fragments += removed.fragments
        line.bytes += removed.bytes
        line.unconfirmed_fragments -= removed.fragments
        line.unconfirmed_bytes -= removed.bytes
        line.end_offset = max(line.end_offset or 0, removed.end or 0)
        _set_unconfirmed(line, len(removed.unconfirmed), sum(each.size for each in removed.unconfirmed))
        line.unconfirmed_through = removed.unconfirmed[-1].end if removed.unconfirmed else 0
        line.unfinished = not finished or bool(removed.unconfirmed)

    def finish(self, name: str) -> None:
        if name in self._lines:
            self._line(name).unfinished = bool(self._lines[name].unconfirmed_fragments)

    def note(self, name: str, notes: Iterable[str]) -> None:
        line = self._line(name)
        line.notes = list(dict.fromkeys([*notes, *(n for n in line.notes if n.startswith(OLD_VERSIONS))]))

    def has_notes(self, name: str) -> bool:
        return name in self._lines and bool(self._lines[name].notes)

    def has(self, name: str) -> bool:
        return name in self._lines

    def has_removed(self, name: str) -> bool:
        return name in self._lines and bool(self._lines[name].fragments)

    def save(self) -> None:
        changed, self._changed = self._changed, {}
        rows = [
            [json.dumps(value) if isinstance(value, list) else value for value in attrgetter(*_COLUMNS)(line)]
            for line in changed.values()
        ]
        with transaction.atomic():
            # First, so that its row's lock makes workers that share the receipt take turns.
            Receipt.objects.filter(pk=self._receipt.pk).update(updated_at=clock.now())
            for receipt in {receipt for receipt, _ in changed}:
                names = [name for each, name in changed if each == receipt]
                ReceiptLine.objects.filter(receipt=receipt, journal__any_of=names)._raw_delete(
                    connection.alias
                )
            insert_rows(ReceiptLine, ", ".join(_COLUMNS), rows)

    def _line(self, name: str) -> ReceiptLine:
        if name not in self._lines:
            self._lines[name] = ReceiptLine(
                receipt_id=self._receipt.pk, journal=name, create_revision=self._created[name]
            )
        self._changed[self._receipt.pk, name] = self._lines[name]
        return self._lines[name]


def _set_unconfirmed(line: ReceiptLine, fragments: int, size: int) -> None:
    """Each of the journal's fragments is counted once: as removed, as unconfirmed or as remaining."""
    line.remaining_fragments = (line.remaining_fragments or 0) + line.unconfirmed_fragments - fragments
    line.remaining_bytes = (line.remaining_bytes or 0) + line.unconfirmed_bytes - size
    line.unconfirmed_fragments, line.unconfirmed_bytes = fragments, size
