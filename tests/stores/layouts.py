"""Stores to plant fragments in, and journals that point at them."""

import hashlib
import os
from datetime import timedelta
from itertools import pairwise

from journals import clock
from journals.content.registry import add_store
from lifecycle.durations import parse_delay
from tests.support.journals import TESTER, spec

DATED = 'date={{ .Spool.FirstAppendTime.Format "2006-01-02" }}'


def file_name(begin, end):
    return f"{begin:016x}-{end:016x}-{hashlib.sha1(b'x' * (end - begin)).hexdigest()}.raw"


class Shelf:
    """Fragments' files are as large as their content."""

    def plant(self, folder, *offsets, age="100d"):
        """A fragment between each two offsets. Returns their paths."""
        paths = [f"{folder}/{file_name(*pair)}" for pair in pairwise(offsets)]
        for path, begin, end in zip(paths, offsets, offsets[1:], strict=False):
            self.put(path, b"x" * (end - begin), age)
        return set(paths)

    def put(self, path, content=b"x", age="100d"):
        self.write(path, content, clock.now() - (age if isinstance(age, timedelta) else parse_delay(age)))
        return {path}

    def journal(self, name, retention="30d", stores=None, postfix="", **labels):
        journal = spec(name, labels.pop("pairs", ()), **labels)
        journal.fragment.stores.extend([self.url] if stores is None else stores)
        journal.fragment.path_postfix_template = postfix
        if retention:
            journal.fragment.retention.FromTimedelta(parse_delay(retention))
        return journal


class Disk(Shelf):
    url = "file:///"

    def __init__(self, root):
        self.root = root
        root.mkdir(exist_ok=True)

    def register(self, region, url=None):
        return add_store(region, url or self.url, actor=TESTER, root=str(self.root))

    def write(self, path, content, modified):
        (file := self.root / path).parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)
        os.utime(file, (modified.timestamp(), modified.timestamp()))

    def paths(self):
        return {str(file.relative_to(self.root)) for file in self.root.rglob("*") if file.is_file()}


class Cloud(Shelf):
    def __init__(self, s3, endpoint=None, **options):
        self.s3, self.name = s3, s3.create_bucket(**options)
        self.url, self.endpoint = f"s3://{self.name}/", endpoint or s3.endpoint

    def register(self, region, url=None, **options):
        url = url or self.url
        return add_store(
            region, f"{url}{'&' if '?' in url else '?'}endpoint={self.endpoint}", actor=TESTER, **options
        )

    def write(self, path, content, modified):
        self.s3.put(self.name, path, content, modified)

    def paths(self):
        return self.s3.paths(self.name)
