"""`journals list`."""

import json
import time
from collections.abc import Iterator

from django.core.management.base import CommandError
from django.db.models import QuerySet

from journals.catalog.documents import json_lines, yaml_tree
from journals.catalog.reads import select
from journals.models import Change, Journal, Region
from journals.shell.command import Shell, Subcommands
from journals.spec.journal_pb2 import JournalSpec
from journals.spec.labels import Labels, labels_of
from journals.spec.selectors import Selector, parse_selector

POLL_SECONDS = 0.2


def register(subcommands: Subcommands) -> None:
    parser = subcommands.add("list", run)
    parser.add_argument("-l", "--selector", default="", help="such as 'env=prod, name:prefix=shop/'")
    parser.add_argument("-o", "--output", choices=_FORMATS, default="table", help="default: %(default)s")
    parser.add_argument("--watch", action="store_true", help="then print each journal that changes or goes")


def run(shell: Shell) -> None:
    """Print the journals that match a selector, in name order."""
    if shell.watch and shell.output == "yaml":
        raise CommandError("--watch needs -o table or -o json, since a YAML tree cannot be added to")
    region, selector = shell.find_region(), parse_selector(shell.selector)
    journals = select(region, selector, actor=shell.actor)
    shell.out.writelines(_FORMATS[shell.output](journals))
    if shell.watch:
        _watch(shell, region, selector, journals)


def _table(journals: QuerySet[Journal], heading: bool = True) -> Iterator[str]:
    rows = [("NAME", "STATE", "REVISION", "LABELS")] * heading
    for name, state, revision, spec in journals.values_list(
        "name", "state", "mod_revision", "encoded_spec"
    ).iterator():
        rows.append((name, state, str(revision), _label_text(labels_of(JournalSpec.FromString(spec)))))
    width = max((len(row[0]) for row in rows), default=0)
    return (f"{name:{width}}  {state:9}  {revision:>8}  {labels}\n" for name, state, revision, labels in rows)


def _label_text(labels: Labels) -> str:
    return ",".join([f"{name}={value}" if value else name for name, value in labels])


def _yaml(journals: QuerySet[Journal]) -> Iterator[str]:
    yield yaml_tree(journals)


_FORMATS = {"table": _table, "json": json_lines, "yaml": _yaml}


def _watch(shell: Shell, region: Region, selector: Selector, journals: QuerySet[Journal]) -> None:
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
            shell.out.writelines(json_lines(current))
            shell.out.writelines(json.dumps({"name": name, "removed": True}) + "\n" for name in removed)
        else:
            shell.out.writelines(_table(current, heading=False))
            shell.out.writelines(f"{name}  removed\n" for name in removed)
