"""An immutable, name-ordered set of journals that answers selectors from bitmaps.

A write makes a new index that shares every page that it did not touch. So a stream keeps its revision
for as long as it likes, and a write costs the same however large the region is.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import compress, islice
from operator import attrgetter

from journals.models.fields import LAST_CHARACTER
from journals.rpc.entries import IndexEntry
from journals.spec.selectors import Clause

PAGE_SIZE = 1024

_name = attrgetter("name")
_BITS = [1 << position for position in range(2 * PAGE_SIZE)]
_DIGITS_TO_FLAGS = bytes.maketrans(b"01", b"\0\1")


class IndexPage:
    """Neighbouring journals. A mask is an integer with one bit for each of them."""

    def __init__(self, entries: list[IndexEntry]) -> None:
        self.entries = entries
        self.all = (1 << len(entries)) - 1

    @cached_property
    def masks(self) -> dict[str, dict[str, int]]:
        """By label name, then value."""
        masks: dict[str, dict[str, int]] = defaultdict(dict)
        for bit, entry in zip(_BITS, self.entries, strict=False):
            for name, value in zip(entry.label_names, entry.label_values, strict=True):
                by_value = masks[name]
                # A value on one journal shares its bit, which matters when every value differs.
                by_value[value] = by_value[value] | bit if value in by_value else bit
        return dict(masks)

    def position(self, name: str) -> int:
        return bisect_left(self.entries, name, key=_name)

    def accepted(self, clause: Clause) -> int:
        by_value = self.masks.get(clause.name)
        if not by_value:
            return 0
        values: Iterable[str]
        if clause.any_value:
            values = by_value
        elif clause.prefixes:
            values = [v for v in by_value if v.startswith(clause.prefixes) or v in clause.values]
        else:
            values = by_value.keys() & clause.values
        mask = 0
        for value in values:
            mask |= by_value[value]
        return mask

    def pick(self, mask: int) -> list[IndexEntry]:
        if mask == self.all:
            return self.entries
        if mask.bit_count() > 64:
            return list(compress(self.entries, bin(mask)[:1:-1].encode().translate(_DIGITS_TO_FLAGS)))
        picked = []
        while mask:
            position = mask.bit_length() - 1
            picked.append(self.entries[position])
            mask ^= _BITS[position]
        return picked[::-1]

    def updated(self, changes: Mapping[str, IndexEntry | None]) -> list["IndexPage"]:
        entries = self.entries.copy()
        masks_hold = "masks" in self.__dict__
        for name, entry in changes.items():
            position = bisect_left(entries, name, key=_name)
            found = position < len(entries) and entries[position].name == name
            masks_hold = (
                masks_hold and found and entry is not None and entry.is_labelled_like(entries[position])
            )
            entries[position : position + found] = [entry] if entry else []
        if not 0 < len(entries) <= 2 * PAGE_SIZE:
            return list(_paginate(entries))
        page = IndexPage(entries)
        if masks_hold:
            page.masks = self.masks
        return [page]


def _paginate(entries: Iterable[IndexEntry]) -> Iterator[IndexPage]:
    remaining = iter(entries)
    while page := list(islice(remaining, PAGE_SIZE)):
        yield IndexPage(page)


class Index:
    def __init__(self, pages: list[IndexPage], first_names: list[str] | None = None) -> None:
        self.pages = pages
        self._first_names = first_names or [page.entries[0].name for page in pages]

    @classmethod
    def of(cls, entries: Iterable[IndexEntry]) -> "Index":
        """From entries in name order."""
        return cls(list(_paginate(entries)))

    def get(self, name: str) -> IndexEntry | None:
        if self.pages:
            page = self.pages[self._page_of(name)]
            position = page.position(name)
            if position < len(page.entries) and page.entries[position].name == name:
                return page.entries[position]
        return None

    def updated(self, changes: Mapping[str, IndexEntry | None]) -> "Index":
        """With these journals replaced or added, and without those that map to None."""
        by_page: dict[int, dict[str, IndexEntry | None]] = defaultdict(dict)
        for name, entry in changes.items():
            by_page[self._page_of(name)][name] = entry
        pages, first_names = self.pages.copy(), self._first_names.copy()
        for number in sorted(by_page, reverse=True):
            replacements = (pages[number] if pages else IndexPage([])).updated(by_page[number])
            pages[number : number + 1] = replacements
            first_names[number : number + 1] = [page.entries[0].name for page in replacements]
        return Index(pages, first_names)

    def select(self, clauses: Sequence[Clause]) -> Iterator[list[IndexEntry]]:
        """The journals that meet every clause, in name order, a non-empty run at a time."""
        on_labels = [clause for clause in clauses if clause.name != "name"]
        on_names = [(clause.exclude, self._named(clause)) for clause in clauses if clause.name == "name"]
        candidates = next(
            (sorted(masks) for exclude, masks in on_names if not exclude), range(len(self.pages))
        )
        for number in candidates:
            page = self.pages[number]
            mask = page.all
            for exclude, masks in on_names:
                mask &= ~masks.get(number, 0) if exclude else masks.get(number, 0)
            for clause in on_labels:
                if mask:
                    mask &= ~page.accepted(clause) if clause.exclude else page.accepted(clause)
            if mask:
                yield page.pick(mask)

    def _page_of(self, name: str) -> int:
        return max(bisect_right(self._first_names, name) - 1, 0)

    def _named(self, clause: Clause) -> dict[int, int]:
        """By page number, the journals whose names the clause accepts."""
        ranges = [(name, name + "\0") for name in clause.values]
        ranges += [
            (prefix, prefix + LAST_CHARACTER) for prefix in ([""] if clause.any_value else clause.prefixes)
        ]
        masks: dict[int, int] = defaultdict(int)
        for low, high in ranges if self.pages else ():
            for number in range(self._page_of(low), self._page_of(high) + 1):
                page = self.pages[number]
                masks[number] |= (1 << page.position(high)) - (1 << page.position(low))
        return masks
