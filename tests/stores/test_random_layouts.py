"""Random layouts, each checked against a plain account of who planted which file."""

import random
from collections import defaultdict
from datetime import timedelta
from typing import NamedTuple

import pytest

from journals.actions.losses import foresee
from journals.catalog.regions import add_region
from journals.control.scheduling import schedule
from journals.spec.labels import RECOVERY_LOG
from tests.stores.layouts import DATED, erase, prune, receipt
from tests.support.journals import TESTER, put, remove

NAMES = ["aa/b", "aa/b-2", "aa/b/c", "aa/b/c/d", "aa/B", "aa/b%2Fc", "x/aa/b", "x/aa/b/c", "old/b", "é/é"]
# Each URL's end, and the folder that a broker then gives a journal.
PLACES = {
    "": lambda name: name,
    "x/": lambda name: f"x/{name}",
    "?find=aa/&replace=old/": lambda name: name.replace("aa/", "old/", 1),
}


class Planted(NamedTuple):
    path: str
    begin: int
    end: int
    days: int


class Layout:
    def __init__(self, seed, store, region):
        self.random, self.store = random.Random(seed), store
        self.regions = [region, add_region("eu")]
        self.files, self.specs, self.claimants = defaultdict(list), {}, defaultdict(set)
        self.deleted, self.held = set(), set()
        for key in self.random.sample([(each, name) for each in self.regions for name in NAMES], 8):
            self.add(key)

    def add(self, key):
        (region, name), chance, store = key, self.random, self.store
        ends = chance.sample(list(PLACES), chance.choice([1, 1, 1, 2]))
        labels = [("content-type", RECOVERY_LOG)] * (chance.random() < 0.1)
        retention, postfix = chance.choice([None, "10d", "30d", "30d", "50d"]), chance.choice(["", DATED])
        spec = store.journal(
            name, retention, [store.url + end for end in ends], postfix, pairs=labels, all="1"
        )
        folders, offset, days = [PLACES[end](name) for end in ends], chance.choice([0, 40]), 99
        for _ in range(chance.randrange(7)):
            begin = max(offset - chance.choice([0, 0, 0, 3, 12]), 0)
            offset, days = offset + chance.randrange(1, 10), max(days - chance.randrange(-10, 20, 2) - 10, 1)
            folder = chance.choice(folders) + (f"/date=2030-01-0{chance.randrange(3)}" if postfix else "")
            (path,) = store.plant(folder, begin, offset, age=timedelta(days))
            self.files[key].append(Planted(path, begin, offset, days))
        for folder in folders:
            self.claimants[folder].add(key)
            if chance.random() < 0.3:
                store.put(f"{folder}/README")
            if chance.random() < 0.2:
                store.plant(f"{folder}/never-seen", 1000, 1001)
        spec.suspend.offset = chance.choice([0, 0, offset, offset // 2])
        put(region, spec)
        self.specs[key] = spec
        if chance.random() < 0.2:
            remove(region, name)
            self.deleted.add(key)
        elif chance.random() < 0.15:
            schedule(region, "hold", actor=TESTER, journal=name)
            self.held.add(key)

    def alone(self, key):
        """The journal's files in folders that no other journal names."""
        return [
            f
            for f in self.files[key]
            if len(self.claimants[f.path.rpartition("/")[0].split("/date=")[0]]) == 1
        ]

    def may_prune(self, key):
        spec = self.specs[key]
        is_log = any(label.value == RECOVERY_LOG for label in spec.labels.labels)
        if key in self.deleted | self.held or is_log or not spec.fragment.retention.seconds:
            return set()
        files = self.alone(key)
        young = [f for f in files if f.days * 86400 < spec.fragment.retention.seconds]
        head = max((f.end for f in files), default=0)
        expired = [f for f in files if all(f.end <= other.begin for other in young)]
        return {f.path for f in expired if f.end < head or spec.suspend.offset >= head}


def holes(files):
    offsets = {offset for file in files for offset in range(file.begin, file.end)}
    return set(range(min(offsets, default=0), max(offsets, default=0))) - offsets


def check(seed, store, region):
    layout = Layout(seed, store, region)
    ours, before = [key for key in layout.specs if key[0] == region], store.paths()
    operation = schedule(region, "prune", actor=TESTER, selector="all=1", preview=True).operation
    loss = foresee(operation)
    assert store.paths() == before
    prune(region)
    gone = before - (after := store.paths())
    assert len(gone) == loss.fragments == receipt()["totals"]["fragments"]
    assert loss.bytes == receipt()["totals"]["bytes"]
    assert gone <= {path for key in ours for path in layout.may_prune(key)}
    for key in ours:
        files = layout.files[key]
        if layout.alone(key) == files:
            assert layout.may_prune(key) <= gone
            assert not holes([file for file in files if file.path in after])

    erased = [key for key in ours if key in layout.deleted]
    erase(region, *(name for _, name in erased))
    assert after - store.paths() == {file.path for key in erased for file in layout.alone(key)}


@pytest.mark.parametrize("seed", range(30))
def test_nothing_but_the_planned_files_ever_goes(region, disk, seed):
    check(seed, disk, region)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(30, 130))
def test_nothing_but_the_planned_files_ever_goes_from_a_bucket(region, cloud, seed):
    check(seed, cloud, region)
