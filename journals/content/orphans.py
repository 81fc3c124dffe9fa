"""Content in a region's stores that no journal accounts for. Nothing here removes anything."""

import time
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import TYPE_CHECKING, NamedTuple

from journals.access.actors import Actor
from journals.catalog.planning import chunks
from journals.content.claims import places_by_journal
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

KINDS = DELETED, REPLACED, UNKNOWN, DISPUTED = "deleted", "replaced", "unknown", "contested"
# How long a web request may spend listing.
REQUEST_SECONDS = 20
_EPOCH = datetime.fromtimestamp(0, UTC)


class _Key(NamedTuple):
    kind: str
    journal: str = ""
    create_revision: int = 0


@dataclass
class Orphan:
    # `deleted`: its journal's spec has gone. `replaced`: and a journal with other folders has taken the name.
    # `unknown`: no journal explains it. `contested`: two claim it.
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
    report, found = Orphans(), dict[_Key, Orphan]()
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
    deleted = {
        (key.journal, key.create_revision): orphan for key, orphan in found.items() if key.create_revision
    }
    for names in chunks(list({name for name, _ in deleted})):
        for record in DeletedJournal.with_replaced.filter(region=region, name__any_of=names):
            if orphan := deleted.get((record.name, record.create_revision)):
                orphan.deleted_by, orphan.deleted_at = record.deleted_by, record.deleted_at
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
    found: dict[_Key, Orphan],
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
    owners, groups = Owners(by_place, folder.access.root, below=False), defaultdict(list)
    for place, files in by_place.items():
        for file in files:
            groups[place, owners.of(place, file.modified)].append(file)
    kinds = _kinds_of_claims(region, {owner.journal for _, each in groups for owner in each.owners})
    for (place, ownership), files in groups.items():
        if not (key := _describe(ownership, region, regions, kinds)):
            continue
        orphan = found.setdefault(
            key._replace(journal=key.journal or place), Orphan(key.kind, place, key.journal)
        )
        orphan.folder = min(orphan.folder, place)
        orphan.fragments += len(files)
        orphan.bytes += sum(file.size for file in files)
        orphan.newest = max(orphan.newest, datetime.fromtimestamp(max(file.modified for file in files), UTC))


def _kinds_of_claims(region: Region, names: set[str]) -> dict[tuple[str, str], _Key]:
    """By name and place, for each that the present journal of that name has never named."""
    existing = dict(Journal.objects.named(region.pk, names).values_list("name", "create_revision"))
    gone = DeletedJournal.objects.filter(region=region, name__any_of=list(names - existing.keys()))
    last, kinds = dict(gone.values_list("name", "create_revision")) | existing, {}
    for name, places in places_by_journal(region, names).items():
        latest = {place: created for created in sorted(places) for place in places[created]}
        for place, created in latest.items():
            if name in last and place not in places[last[name]]:
                kinds[name, place] = _Key(REPLACED, name, created)
            elif name not in existing:
                kinds[name, place] = _Key(DELETED, name, last.get(name, 0))
    return kinds


def _describe(
    ownership: Ownership, region: Region, regions: dict[int, str], kinds: dict[tuple[str, str], _Key]
) -> _Key | None:
    """None for content that a journal has, or another region."""
    ours = [owner.journal for owner in ownership.owners if owner.region_id == region.pk]
    if ownership.doubt == CONTESTED and ours:
        others = [f"{regions.get(pk)}:{name}" for pk, name in ownership.owners if pk != region.pk]
        return _Key(DISPUTED, ", ".join(sorted(ours) + sorted("?" if o[0] == "?" else o for o in others)))
    if not ownership.owners or (ownership.doubt and ours):
        return _Key(UNKNOWN)
    return kinds.get((ours[0], ownership.claimed)) if ours else None
