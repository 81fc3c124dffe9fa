"""A journal as the index holds it: encoded once, so that a listing only joins bytes."""

from functools import lru_cache
from operator import attrgetter
from typing import Any, NamedTuple

from journals.spec.journal_pb2 import JournalSpec, ListResponse, ListResponseV2, Route

NO_ROUTE = Route(primary=-1)

# The tags of length-delimited fields.
_LIST_JOURNALS = b"\x1a"
_JOURNAL_SPEC = b"\x0a"
_V2_SPEC = b"\x1a"

_name, _value = attrgetter("name"), attrgetter("value")

Texts = tuple[str, ...]


class Trailer(NamedTuple):
    """The fields that follow the spec. Journals that were written together share one."""

    mod_revision: int
    create_revision: int
    in_list: bytes
    in_v2: bytes


class IndexEntry(NamedTuple):
    name: str
    # Apart, because pairs would cost an object for each value that no other journal has.
    label_names: Texts
    label_values: Texts
    # One element of ListResponse.journals, tag included.
    encoded: bytes
    spec_offset: int
    trailer: Trailer

    def is_labelled_like(self, other: "IndexEntry") -> bool:
        return self.label_names == other.label_names and self.label_values == other.label_values

    def sized_spec(self) -> bytes:
        return self.encoded[self.spec_offset : -len(self.trailer.in_list)]

    def as_v2_message(self) -> bytes:
        return _V2_SPEC + self.sized_spec() + self.trailer.in_v2

    def with_route(self, route: bytes) -> "IndexEntry":
        trailer = _trailer(self.trailer.mod_revision, self.trailer.create_revision, route)
        return _assemble(self.name, self.label_names, self.label_values, self.sized_spec(), trailer)


def make_entry(name: str, spec: bytes, mod_revision: int, create_revision: int, route: bytes) -> IndexEntry:
    labels = JournalSpec.FromString(spec).labels.labels[:]
    names, values = _shared(tuple(map(_name, labels))), tuple(map(_shared, map(_value, labels)))
    trailer = _trailer(mod_revision, create_revision, route)
    return _assemble(name, names, values, varint(len(spec)) + spec, trailer)


@lru_cache(maxsize=4096)
def varint(number: int) -> bytes:
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + varint(number >> 7)


def _assemble(
    name: str, label_names: Texts, label_values: Texts, sized_spec: bytes, trailer: Trailer
) -> IndexEntry:
    head = _LIST_JOURNALS + varint(1 + len(sized_spec) + len(trailer.in_list)) + _JOURNAL_SPEC
    return IndexEntry(
        name, label_names, label_values, head + sized_spec + trailer.in_list, len(head), trailer
    )


@lru_cache(maxsize=16384)
def _trailer(mod_revision: int, create_revision: int, encoded_route: bytes) -> Trailer:
    route = Route.FromString(encoded_route) if encoded_route else NO_ROUTE
    in_list = ListResponse.Journal(mod_revision=mod_revision, route=route, create_revision=create_revision)
    in_v2 = ListResponseV2(mod_revision=mod_revision, route=route)
    return Trailer(mod_revision, create_revision, in_list.SerializeToString(), in_v2.SerializeToString())


@lru_cache(maxsize=16384)
def _shared(value: Any) -> Any:
    """An equal object that other journals already hold, if there is a recent one."""
    return value
