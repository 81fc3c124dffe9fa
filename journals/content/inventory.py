"""The files of a batch of journals, listed once and sorted on disk, so that memory stays flat."""

import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple, Self

from journals.content.claims import claims_of
from journals.content.listing import Tick, list_folders, no_tick
from journals.content.ownership import Owner, Owners, Ownership
from journals.content.registry import Folder, Registry
from journals.errors import Refused
from journals.models import Region
from journals.stores.errors import StoreError, Unreachable
from journals.stores.fragments import offsets_of
from journals.stores.locations import Access, locate

if TYPE_CHECKING:
    from journals.stores.client import File

LAST_OFFSET = 2**63 - 1
NOT_FRAGMENTS = "that are not fragments"


class Fragment(NamedTuple):
    begin: int
    end: int
    size: int
    modified: float
    store: int  # an index into Inventory.accesses
    path: str


class Amount(NamedTuple):
    fragments: int = 0
    bytes: int = 0
    begin: int | None = None
    end: int | None = None
    oldest: float | None = None
    newest: float | None = None


def find_folders(
    region: Region, urls: Mapping[str, Sequence[str]]
) -> tuple[dict[str, list[Folder]], dict[str, list[str]]]:
    """For each journal, the folders that Almanac may look in, and why it may not look in the others."""
    registry, obstacles = Registry(region), defaultdict(list)
    folders: dict[str, list[Folder]] = {name: [] for name in urls}
    trusted = set(claims_of(region, urls).filter(trusted=True).values_list("journal", "place"))
    for name in urls:
        for url in urls[name]:
            try:
                folder = registry.folder(url, name, (name, locate(url).place_of(name)) in trusted)
            except Refused as refusal:
                obstacles[name].append(str(refusal))
            else:
                if all(folder.place != other.place for other in folders[name]):
                    folders[name].append(folder)
    return folders, dict(obstacles)


class Inventory:
    """Use it in a `with`. It calls stores, so no lock may be held."""

    def __init__(self, region: Region, folders: Mapping[str, Sequence[Folder]], tick: Tick = no_tick) -> None:
        self.folders = folders
        self.accesses = list({folder.access for each in folders.values() for folder in each})
        # Journals with a folder that was not listed to its end.
        self.failures: dict[str, StoreError] = {}
        # Files in a journal's folders that are not known to be its fragments: how many, by reason.
        self.left: dict[str, Counter[str]] = defaultdict(Counter)
        self.examples: dict[tuple[str, str], str] = {}
        self._region = region
        self._numbers = {name: number for number, name in enumerate(folders)}
        self._database = sqlite3.connect("")  # a temporary file, which goes when it is closed
        self._database.executescript(
            "PRAGMA journal_mode = OFF; CREATE TABLE file (journal, own, end, begin, path, bucket, size, "
            "modified, store, PRIMARY KEY (journal, own, end, begin, path, bucket)) WITHOUT ROWID"
        )
        try:
            self._list(tick)
        except BaseException:
            self._database.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._database.close()

    def fragments(self, name: str, through: int = LAST_OFFSET) -> Iterator[Fragment]:
        """The journal's own, in the order of their ends."""
        columns = ", ".join(Fragment._fields)
        return map(Fragment._make, self._select(columns, name, "own = 1 AND end <= ? ORDER BY end", through))

    def amount(self, name: str, through: int = LAST_OFFSET, *, doubtful_too: bool = False) -> Amount:
        columns = "count(*), coalesce(sum(size), 0), min(begin), max(end), min(modified), max(modified)"
        condition = f"own IN ({'0, 1' if doubtful_too else '1'}) AND end <= ?"
        return Amount(*self._select(columns, name, condition, through).fetchone())

    def head(self, name: str) -> int:
        """The end of the journal's stored content. Brokers ignore an empty fragment."""
        last = self._select("end", name, "own = 1 AND begin < end ORDER BY end DESC LIMIT 1").fetchone()
        return last[0] if last else 0

    def first_offset_since(self, name: str, moment: float) -> int | None:
        """The lowest offset in a fragment that was stored after the moment."""
        return self._select("min(begin)", name, "own = 1 AND modified > ?", moment).fetchone()[0]

    def runs(self, name: str) -> list[tuple[int, int, float]]:
        """Each stretch of offsets with no hole, in order, and when its first fragment was stored."""
        runs: list[tuple[int, int, float]] = []
        for begin, end, modified in self._select(
            "begin, end, modified", name, "own = 1 AND begin < end ORDER BY end DESC"
        ):
            if not runs or end < runs[-1][0]:
                runs.append((begin, end, modified))
            elif begin < runs[-1][0]:
                runs[-1] = begin, runs[-1][1], modified
        return runs[::-1]

    def newest_files(self, name: str) -> list[tuple[Access, str, float]]:
        """One in each store that has any."""
        rows = self._select("store, path, max(modified)", name, "own = 1 GROUP BY store")
        return [(self.accesses[store], path, modified) for store, path, modified in rows]

    def doubt(self, name: str) -> str:
        """Why some fragments in the journal's folders are not known to be its own, if there are such."""
        return next((reason for reason in self.left.get(name, ()) if reason != NOT_FRAGMENTS), "")

    def has_doubtful_ending_at(self, name: str, offset: int) -> bool:
        return bool(self._select("1", name, "own = 0 AND end = ?", offset).fetchone())

    def _select(self, columns: str, name: str, condition: str, *values: object) -> sqlite3.Cursor:
        query = f"SELECT {columns} FROM file WHERE journal = ? AND {condition}"
        return self._database.execute(query, (self._numbers[name], *values))

    def _list(self, tick: Tick) -> None:
        journals_of: dict[Folder, list[str]] = defaultdict(list)
        for name, folders in self.folders.items():
            for folder in folders:
                journals_of[folder].append(name)
        self._ownership = {}
        for access in self.accesses:
            places = [folder.place for folder in journals_of if folder.access == access]
            self._ownership[access] = Owners(places, access.root, below=True).of
        for folder, page in list_folders(journals_of, tick):
            for name in journals_of[folder]:
                if not isinstance(page, StoreError):
                    self._database.executemany(
                        "INSERT OR IGNORE INTO file VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                        self._rows(name, folder, page),
                    )
                elif not isinstance(self.failures.get(name), Unreachable):
                    self.failures[name] = blame(folder.access, page)

    def _rows(self, name: str, folder: Folder, page: "list[File]") -> Iterator[tuple[object, ...]]:
        owner, number = Owner(self._region.pk, name), self._numbers[name]
        store, bucket = self.accesses.index(folder.access), folder.place.removesuffix(folder.path)
        ownership_of = self._ownership[folder.access]
        for path, size, modified in page:
            if not path.startswith(folder.path):  # a marker of the folder itself
                continue
            parent, slash, file_name = path.rpartition("/")
            ownership: Ownership = ownership_of(bucket + parent + slash, modified)
            if owner not in ownership.owners:
                continue
            offsets = offsets_of(file_name)
            if offsets:
                yield number, not ownership.doubt, offsets[1], offsets[0], path, bucket, size, modified, store
            if reason := ownership.doubt if offsets else size and NOT_FRAGMENTS:
                self.left[name][reason] += 1
                self.examples.setdefault((name, reason), bucket + path)


def blame(access: Access, error: StoreError) -> StoreError:
    """The error in words that follow a journal's name."""
    return type(error)(f"has files in {access.bucket}/, which failed: {error}")
