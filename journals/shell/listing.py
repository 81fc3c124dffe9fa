"""`journals list`."""

import json
import time
from collections.abc import Iterable, Iterator
from typing import Any

from django.core.management.base import CommandError
from django.db.models import QuerySet

from journals.catalog.documents import document_rows, utc_text, yaml_tree
from journals.catalog.sorting import places, rows_at
from journals.content.documents import documents, with_usage
from journals.content.usage import Unknown, Usage
from journals.models import Change, Journal, Region
from journals.models.usage import Sweep
from journals.shell import usage
from journals.shell.command import Shell, Subcommands
from journals.shell.conditions import add_search, add_sort, read_search
from journals.spec.conditions import BY_NAME, USAGE_FIELDS, parse_sort
from journals.spec.journal_pb2 import JournalSpec
from journals.spec.labels import Labels, labels_of
from journals.spec.selectors import Selector
from journals.spec.sizes import rough_size

POLL_SECONDS = 0.2


def register(subcommands: Subcommands) -> None:
    parser = subcommands.add("list", run)
    add_search(parser)
    add_sort(parser)
    parser.add_argument("--limit", type=int, default=0, help="only the first so many")
    parser.add_argument(
        "-o", "--output", choices=("table", "json", "yaml"), default="table", help="default: %(default)s"
    )
    parser.add_argument("--watch", action="store_true", help="then print each journal that changes or goes")
    usage.register(subcommands)


def run(shell: Shell) -> None:
    """Print the journals that match a selector and conditions, in name order unless sorted."""
    if not 0 <= shell.limit < 2**31:
        raise CommandError(f"--limit is {shell.limit}; expected a count, or 0 for all")
    if shell.watch and shell.output == "yaml":
        raise CommandError("--watch needs -o table or -o json, since a YAML tree cannot be added to")
    if shell.watch and (shell.where or shell.limit):
        raise CommandError("--watch follows a selector, and takes neither --where nor --limit")
    search, sort = read_search(shell), parse_sort(shell.sort)
    region, journals = search.region, search.journals
    found = places(search, sort, limit=shell.limit or None) if shell.limit or sort != BY_NAME else None
    shows_usage = region.is_linked or bool(Sweep.objects.of(region))
    if shell.output == "yaml":
        chosen = journals if found is None else journals.filter(id__any_of=[place.id for place in found])
        shell.out.writelines([yaml_tree(chosen)])
    else:
        # Unsorted it is one query, and so one revision, however slowly it is read.
        rows = (
            document_rows(journals).iterator()
            if found is None
            else rows_at(found, document_rows(Journal.objects.all()))
        )
        shell.out.writelines(
            _json(region, rows) if shell.output == "json" else _table(region, rows, shows_usage)
        )
    if (shows_usage and shell.output == "table") or search.where.needs_usage or sort.field in USAGE_FIELDS:
        usage.note_sweep(shell, region)
    if shell.watch:
        _watch(shell, region, search.selector, journals, shows_usage)


def _table(region: Region, rows: Iterable[Any], shows_usage: bool, heading: bool = True) -> Iterator[str]:
    lines = [("NAME", "STATE", "REVISION", "SIZE", "WRITTEN", "LABELS")] * heading
    for row, each in with_usage(region, rows):
        labels = _label_text(labels_of(JournalSpec.FromString(row.encoded_spec)))
        labels += "  (held)" * bool(row.held_at) + (
            f"  (waits: {row.wait_reason})" if row.wait_reason else ""
        )
        lines.append((row.name, row.state, str(row.mod_revision), *_usage_cells(each), labels))
    width = max((len(line[0]) for line in lines), default=0)
    for name, state, revision, size, written, labels in lines:
        figures = f"{size:>11}  {written:20}  " if shows_usage else ""
        yield f"{name:{width}}  {state:9}  {revision:>8}  {figures}{labels}\n"


def _usage_cells(each: Usage | Unknown) -> tuple[str, str]:
    if isinstance(each, Unknown):
        return "unknown", "unknown"
    return rough_size(each.bytes), utc_text(each.written_at) if each.written_at else "never"


def _label_text(labels: Labels) -> str:
    return ",".join([f"{name}={value}" if value else name for name, value in labels])


def _json(region: Region, rows: Iterable[Any]) -> Iterator[str]:
    encode = json.JSONEncoder(ensure_ascii=False, check_circular=False).encode
    return (encode(document) + "\n" for document in documents(region, rows))


def _watch(
    shell: Shell, region: Region, selector: Selector, journals: QuerySet[Journal], shows_usage: bool
) -> None:
    """Follows the history itself, so it needs no sidecar. The region was read first, so nothing is missed."""
    while True:
        shell.out.flush()
        time.sleep(POLL_SECONDS)
        seen = region.revision
        try:
            region.refresh_from_db()
        except Region.DoesNotExist:
            raise CommandError(f"region {region} has been removed") from None
        if not region.history_floor <= seen <= region.revision:
            raise CommandError(f"the history of region {region} no longer leads on from here; list it again")
        changes = Change.objects.filter(region=region, revision__gt=seen, revision__lte=region.revision)
        names = {
            change.journal
            for change in changes.iterator()
            if any(
                spec and selector.matches(spec.name, labels_of(spec))
                for spec in (change.before, change.after)
            )
        }
        current = journals.filter(name__any_of=names)
        removed = sorted(names.difference(current.values_list("name", flat=True)))
        if shell.output == "json":
            shell.out.writelines(_json(region, document_rows(current)))
            shell.out.writelines(json.dumps({"name": name, "removed": True}) + "\n" for name in removed)
        else:
            shell.out.writelines(_table(region, document_rows(current), shows_usage, heading=False))
            shell.out.writelines(f"{name}  removed\n" for name in removed)
