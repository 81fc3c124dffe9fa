"""Content in a region's stores that no journal accounts for. Nothing here removes anything."""

import time
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from journals.access.actors import Actor
from journals.catalog.planning import chunks
from journals.content.listing import list_folders
from journals.content.ownership import CONTESTED, Owners, Ownership
from journals.content.registry import Folder, access_of, list_stores
from journals.models import Journal, Region
from journals.models.deleted import DeletedJournal
from journals.stores.errors import StoreError
from journals.stores.fragments import offsets_of
from journals.stores.locations import locate

if TYPE_CHECKING:
    from journals.stores.client import File

KINDS = DELETED, UNKNOWN, DISPUTED = "deleted", "unknown", "contested"
# How long a web request may spend listing.
REQUEST_SECONDS = 20
_EPOCH = datetime.fromtimestamp(0, UTC)


@dataclass
class Orphan:
    # `deleted`: its journal's spec has gone. `unknown`: no journal explains it. `contested`: two claim it.
    kind: str
    # The first of its folders.
    folder: str
    # For contested content, all of the claimants, with `region:` before those of other regions.
    journal: str = ""
    fragments: int = 0
    bytes: int = 0
    newest: datetime = _EPOCH
    deleted_by: str = ""
    deleted_at: datetime | None = None


@dataclass
class Orphans:
    found: list[Orphan] = field(default_factory=list)
    # Why the report may lack some.
    problems: list[str] = field(default_factory=list)


def find_orphans(region: Region, *, actor: Actor, seconds: float | None = None) -> Orphans:
    """Lists every registered store, for at most about `seconds`. The largest come first."""
    report, found = Orphans(), dict[tuple[str, str], Orphan]()
    folders, deadline = _outermost_folders(region, actor), seconds and time.monotonic() + seconds
    if not folders:
        report.problems.append(f"region {region} has no registered store; see `stores add`")

    def tick() -> None:
        if deadline and time.monotonic() > deadline:
            raise TimeoutError

    regions = {each.pk: each.name if actor.selectors_in(each) else "?" for each in Region.objects.all()}
    try:
        for folder, page in list_folders(folders, tick):
            if isinstance(page, StoreError):
                report.problems.append(f"cannot list store {folder.place}: {page}")
            else:
                _add_page(found, region, regions, folder, page)
    except TimeoutError:
        report.problems.append(f"this is what {seconds:g} s of listing found; `stores orphans` lists all")
    deleted = {orphan.journal: orphan for orphan in found.values() if orphan.kind == DELETED}
    for names in chunks(list(deleted)):
        for record in DeletedJournal.objects.filter(region=region, name__any_of=names):
            deleted[record.name].deleted_by, deleted[record.name].deleted_at = (
                record.deleted_by,
                record.deleted_at,
            )
    report.found = sorted(found.values(), key=lambda orphan: (-orphan.bytes, orphan.folder))
    return report


def _outermost_folders(region: Region, actor: Actor) -> list[Folder]:
    folders: list[Folder] = []
    stores = [(locate(store.url), access_of(store)) for store in list_stores(region, actor=actor)]
    for location, access in sorted(stores):
        place = location.place(location.prefix)
        if not any(place.startswith(outer.place) for outer in folders):
            folders.append(Folder(access, location.prefix, place))
    return folders


def _add_page(
    found: dict[tuple[str, str], Orphan],
    region: Region,
    regions: dict[int, str],
    folder: Folder,
    page: "list[File]",
) -> None:
    by_place: dict[str, list[File]] = defaultdict(list)
    for file in page:
        parent, slash, name = file.path.rpartition("/")
        if offsets_of(name):
            by_place[folder.place.removesuffix(folder.path) + parent + slash].append(file)
    owners = Owners(by_place, folder.access.root, below=False)
    ownerships = {place: owners.of(place) for place in by_place}
    names = {owner.journal for each in ownerships.values() for owner in each.owners}
    existing = set(Journal.objects.named(region.pk, names).values_list("name", flat=True))
    for place, files in by_place.items():
        if not (described := _describe(ownerships[place], region, regions, existing)):
            continue
        kind, journal = described
        orphan = found.setdefault((kind, journal or place), Orphan(kind, place, journal))
        orphan.folder = min(orphan.folder, place)
        orphan.fragments += len(files)
        orphan.bytes += sum(file.size for file in files)
        orphan.newest = max(orphan.newest, datetime.fromtimestamp(max(file.modified for file in files), UTC))


def _describe(
    ownership: Ownership, region: Region, regions: dict[int, str], existing: set[str]
) -> tuple[str, str] | None:
    """The kind of orphan and its journal. None for content that a journal has, or another region."""
    ours = [owner.journal for owner in ownership.owners if owner.region_id == region.pk]
    if ownership.doubt == CONTESTED and ours:
        others = [f"{regions.get(pk)}:{name}" for pk, name in ownership.owners if pk != region.pk]
        return DISPUTED, ", ".join(sorted(ours) + sorted("?" if o[0] == "?" else o for o in others))
    if not ownership.owners or (ownership.doubt and ours):
        return UNKNOWN, ""
    return (DELETED, ours[0]) if ours and ours[0] not in existing else None
