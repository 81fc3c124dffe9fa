"""The content of the fake broker's journals: open fragments, stores, and the index that trails them."""

import hashlib
import os
import re
import time
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from journals.spec import journal_pb2 as pb

EXTENSIONS = {pb.NONE: ".raw", pb.GZIP: ".gz", pb.ZSTANDARD: ".zst", pb.SNAPPY: ".sz"}
FILE_NAME = re.compile(r"([0-9a-f]+)-([0-9a-f]+)-[0-9a-f]{40}(\.raw|\.gz|\.zst|\.sz|\.gzod)?")


@dataclass
class Piece:
    """A fragment. It has `content` while only a broker has it, and the rest once it is found in a store."""

    begin: int
    end: int
    content: bytes = b""
    began_at: float = field(default_factory=time.time)
    path: Path | None = None
    store: str = ""
    postfix: str = ""
    mod_time: int = 0

    def read(self):
        return self.path.read_bytes() if self.path else self.content


def covering(pieces):
    """In order, without any that another covers. Of two alike, the first."""
    kept = []
    for piece in sorted(pieces, key=lambda piece: (piece.begin, -piece.end)):
        if piece.end > (kept[-1].end if kept else piece.begin):
            kept.append(piece)
    return kept


def journal_folder(root, store, name):
    """A cloud's bucket is a folder under the root too."""
    url = urlsplit(store)
    query, path = dict(parse_qsl(url.query)), f"{name}/"
    if query.get("find"):
        path = path.replace(query["find"], query.get("replace", ""), 1)
    bucket = "" if url.scheme == "file" else f".{url.scheme}/{url.netloc}"
    return Path(f"{root}/{bucket}{url.path}{path}")


class Stores:
    """Files have Gazette's names, but none is compressed."""

    def __init__(self, root):
        self.root, self.is_down = root, False

    def put(self, spec, piece, now):
        """To the first store, if the journal has any."""
        for store in spec.fragment.stores[:1]:
            # Every action of a template is taken for the date, which is the usual one.
            postfix = re.sub(r"{{.*?}}", time.strftime("%Y-%m-%d"), spec.fragment.path_postfix_template)
            folder = journal_folder(self.root, store, spec.name) / postfix
            name = f"{piece.begin:016x}-{piece.end:016x}-{hashlib.sha1(piece.content).hexdigest()}"
            folder.mkdir(parents=True, exist_ok=True)
            (partial := folder / f".partial-{name}").write_bytes(piece.content)
            os.utime(partial, (now, now))
            partial.rename(folder / (name + EXTENSIONS.get(spec.fragment.compression_codec, "")))

    def list(self, spec, as_of):
        """Everything under the journal's name, and so the files of a nested journal too."""
        for store in spec.fragment.stores:
            top = journal_folder(self.root, store, spec.name)
            for folder, _, names in os.walk(top):
                postfix = "/".join(Path(folder).relative_to(top).parts)
                for match in filter(None, map(FILE_NAME.fullmatch, names)):
                    try:
                        found = (path := Path(folder, match[0])).stat()
                    except FileNotFoundError:
                        continue
                    if found.st_ctime <= as_of:
                        where = {"path": path, "store": store, "postfix": postfix}
                        yield Piece(
                            int(match[1], 16), int(match[2], 16), mod_time=int(found.st_mtime), **where
                        )


class Replica:
    """What the brokers of one journal know. It ends with the spec, or with a full suspension."""

    def __init__(self, spec, stores):
        self._stores = stores
        self.open = Piece(0, 0)
        self._closed, self._found = [], []
        self.has_listed = False
        self._refresh_at = 0
        self.refresh(spec)

    def refresh(self, spec, as_of=None):
        as_of = as_of or time.time()
        self._refresh_at = as_of + spec.fragment.refresh_interval.ToNanoseconds() / 1e9
        if not (self._stores.is_down and spec.fragment.stores):
            self._found, self.has_listed = covering(self._stores.list(spec, as_of)), True
            self._closed = [piece for piece in self._closed if not self._is_found(piece)]

    def index(self, spec):
        """The stores as they were at the last refresh, and what has not been seen there."""
        if (late := time.time() - self._refresh_at) >= 0:
            interval = spec.fragment.refresh_interval.ToNanoseconds() / 1e9
            self.refresh(spec, time.time() - (late % interval if interval > 0 else 0))
        return covering([*self._found, *self._closed, self.open])

    def write(self, content):
        if not self.open.content:
            self.open.began_at = time.time()
        self.open.content += content
        self.open.end += len(content)

    def roll(self, offset=0):
        """Begin a new fragment, and return the one that is now to be stored, if it has content."""
        closed, head = self.open, max(offset, self.open.end)
        self.open = Piece(head, head)
        if closed.content:
            self._closed.append(closed)
            return closed
        return None

    def is_due_to_roll(self, spec):
        """Asked at each append and pulse. A journal's first fragment is always closed early."""
        flush, index = spec.fragment.flush_interval.seconds, self.index(spec)
        return (
            len(self.open.content) > spec.fragment.length
            or (flush and self.open.began_at // flush != time.time() // flush)
            or (index and index[0].begin == self.open.begin)
        )

    def _is_found(self, piece):
        reached = piece.begin
        for found in self._found:
            if found.begin <= reached:
                reached = max(reached, found.end)
        return reached >= piece.end
