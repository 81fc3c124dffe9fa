"""Stores to plant fragments in, and journals that point at them."""

import hashlib
import json
import os
from datetime import timedelta
from itertools import pairwise

from journals import clock, operations
from journals.actions import erasing, pruning
from journals.actions.orders import Order
from journals.actions.pins import Pin
from journals.actions.safeguards import Safeguards
from journals.content import receipts
from journals.content.registry import add_store
from journals.control.scheduling import schedule
from journals.models import Action, Journal
from journals.models.deleted import DeletedJournal
from journals.models.receipt import Receipt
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


def prune(region, *names, actor=TESTER, **details):
    """Each journal's result and its detail. With no names, for all of the region's."""
    journals = Journal.objects.named(region.pk, names) if names else Journal.objects.filter(region=region)
    order = Order.by(actor, region, Action.PRUNE.value, **details)
    return _ends(pruning.prune(region, {each.name: Pin(each.create_revision) for each in journals}, order))


def erase(region, *names, actor=TESTER, **details):
    """The last step of an erasure, for journals that have been deleted."""
    deleted = DeletedJournal.objects.filter(region=region, name__in=names)
    order = Order.by(actor, region, Action.ERASE.value, **details)
    return _ends(erasing.erase(region, {each.name: Pin(each.create_revision) for each in deleted}, order))


def _ends(plan):
    ends = {
        name: f"{result}: {detail}".removesuffix(": ") for name, (result, detail) in plan.verdicts.items()
    }
    for name, problem in plan.problems.items():
        ends[name] = f"{type(problem).__name__.lower()}: {str(problem).removeprefix(f'journal {name} ')}"
    return ends


def receipt():
    """The newest one as it is downloaded, with its journals by name."""
    document = json.loads("".join(receipts.as_json(Receipt.objects.first())))
    return document | {"journals": {line.pop("journal"): line for line in document["journals"]}}


def between_waves(monkeypatch, action, after=1):
    """Do something once, in the pruning thread, when some waves of deletes have gone out."""
    check, calls = Safeguards.check, []

    def interrupted(self, *arguments):
        calls.append(None)
        if len(calls) == after + 1:
            action()
        return check(self, *arguments)

    monkeypatch.setattr(Safeguards, "check", interrupted)


def start(region, action, actor=TESTER, **request):
    """Preview an operation and confirm it."""
    return operations.confirm(
        schedule(region, action, actor=actor, preview=True, **request).operation, actor=actor
    )


def outcomes(operation):
    return dict(operation.outcomes.values_list("journal", "result"))
