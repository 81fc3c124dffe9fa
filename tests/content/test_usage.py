from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from journals import clock
from journals.catalog.regions import edit_region
from journals.content import measuring, sweeping
from journals.content.measuring import ask_usage, brokers_of
from journals.content.sweeping import gauges, sweep_region, sweep_step
from journals.content.usage import NOT_SWEPT, STANDALONE, Unknown, changed, usage_of
from journals.models import Change
from journals.models.usage import Reading
from journals.spec.journal_pb2 import JournalSpec
from journals.spec.tokens import Capability
from tests.support.acting import act
from tests.support.journals import put, spec

DAY = timedelta(days=1)


def swept(eu, name):
    eu.sync()
    sweep_region(eu.region)
    return usage_of(eu.region, [name])[name]


def test_stored_and_unstored_content_both_count_and_a_sweep_is_no_change(eu, gazette):
    name = gazette.create("one")[0].name
    eu.sync()
    assert usage_of(eu.region, [name, "absent"]) == {name: NOT_SWEPT}
    gazette.store(name, b"stored,")
    gazette.append(name, b"open")
    appended_at = clock.now()
    eu.sync()
    changes = Change.objects.count()

    usage = swept(eu, name)
    assert (usage.bytes, usage.unstored_bytes, usage.fragments, usage.write_head) == (11, 4, 2, 11)
    assert usage.written_at >= appended_at
    assert Change.objects.count() == changes


def test_the_last_write_is_the_newest_file_s_time_and_overlaps_count_once(eu, gazette):
    name, then = gazette.prefix + "old", timezone.now().replace(microsecond=0) - 40 * DAY
    gazette.plant(name, 100, b"12345", then - DAY)
    gazette.plant(name, 103, b"45678", then)
    empty = gazette.create("old", "empty")[1].name
    gazette.fragments(name), gazette.fragments(empty)
    usage = swept(eu, name)
    assert (usage.bytes, usage.write_head, usage.written_at, usage.idle.days) == (8, 108, then, 40)
    usage = swept(eu, empty)
    assert (usage.bytes, usage.written_at, usage.idle.days) == (0, None, 0)


def test_only_a_write_moves_the_last_write(eu, gazette, mock_clock):
    name, moves = gazette.create("one")[0].name, []
    changed.connect(receiver := lambda names, **_: moves.append(names))
    gazette.append(name, b"first")
    first = swept(eu, name).written_at

    mock_clock.advance(30 * DAY)
    gazette.suspend(name)
    gazette.wait_until_stored(name)
    usage = swept(eu, name)
    assert (usage.written_at, usage.idle, usage.unstored_bytes) == (first, 30 * DAY, 0)

    gazette.append(name, b"second")
    assert swept(eu, name).written_at == clock.now()
    swept(eu, name)
    assert moves == [[name]] * 3
    changed.disconnect(receiver)


def test_pruning_every_fragment_is_no_write(fake, eu, gazette, mock_clock):
    name = gazette.prefix + "one"
    file = gazette.plant(name, 0, b"hello", clock.now() - DAY)
    gazette.create("one")
    before = swept(eu, name)
    file.unlink()
    fake.settle()
    after = swept(eu, name)
    assert (after.bytes, after.written_at) == (0, before.written_at)


def test_unknown_usage_gives_its_reason(eu, gazette, region):
    gazette.plant(gazette.prefix + "outer/inner", 0, b"theirs")
    hidden, outer, inner = gazette.create("hidden", "outer", "outer/inner")
    hidden.flags = JournalSpec.O_WRONLY
    gazette.put(hidden)
    for each in (outer, inner):
        gazette.fragments(each.name)
    gazette.append(hidden.name, b"hello")
    assert "write-only" in swept(eu, hidden.name).reason
    assert "files of a nested journal" in swept(eu, outer.name).reason
    assert swept(eu, inner.name).bytes == 6
    act(eu.region, "delete", inner.name, grace="0s", discard_unstored=True)
    assert inner.name not in eu.specs() and "files of a nested journal" in swept(eu, outer.name).reason
    put(region, spec("local"))
    assert usage_of(region, ["local"]) == ask_usage(region, ["local"]) == {"local": STANDALONE}


def test_a_token_without_read_is_the_reason_until_it_is_replaced(eu, gazette, monkeypatch):
    name = gazette.create("one")[0].name
    gazette.fragments(name)
    monkeypatch.setenv("EU_KEYS", gazette.make_token(Capability.LIST))
    assert swept(eu, name) == Unknown("the link's token lacks the READ capability")
    monkeypatch.setenv("EU_KEYS", gazette.token)
    assert swept(eu, name).bytes == 0


def test_a_store_that_hangs_makes_only_its_journals_unknown(fake, eu, gazette, monkeypatch):
    monkeypatch.setattr(measuring, "LISTING_SECONDS", 1)
    known = gazette.create("known")[0].name
    with gazette.store_down():
        new = gazette.create("new")[0].name
        assert "did not answer in time" in swept(eu, new).reason
    assert usage_of(eu.region, [known])[known].bytes == 0


def test_nothing_grows_idle_during_an_outage_and_its_length_is_a_metric(fake, eu, gazette, mock_clock):
    name = gazette.create("one")[0].name
    gazette.append(name, b"hello")
    before = swept(eu, name)
    fake.stop()
    mock_clock.advance(40 * DAY)
    sweep_region(eu.region)
    assert usage_of(eu.region, [name]) == {name: before}
    assert "the cluster could not be asked" in ask_usage(eu.region, [name])[name].reason
    [age] = next(gauges()).samples
    assert (age.labels, age.value) == ({"region": "eu"}, (40 * DAY).total_seconds())
    fake.start()
    assert ask_usage(eu.region, [name])[name].idle == 40 * DAY


def test_what_is_unchanged_is_not_written_again_though_it_is_checked(eu, gazette, mock_clock):
    names = [each.name for each in gazette.create(*(f"part-{number}" for number in range(30)))]
    for name in names:
        gazette.fragments(name)
    swept(eu, names[0])
    mock_clock.advance(timedelta(minutes=1))
    with CaptureQueriesContext(connection) as queries:
        sweep_region(eu.region)
    writes = [each["sql"] for each in queries if not each["sql"].lstrip("(").startswith("SELECT")]
    assert len(queries) < 20 and all(sql.startswith('UPDATE "journals_sweep"') for sql in writes)
    assert usage_of(eu.region, names)[names[0]].checked_at == clock.now()


def test_a_suspended_journal_is_asked_about_when_its_revision_moves_and_once_a_day(
    fake, eu, gazette, mock_clock
):
    name = gazette.create("one")[0].name
    gazette.append(name, b"hello")
    gazette.suspend(name)
    gazette.wait_until_stored(name)

    def times_asked():
        fake.listings.clear()
        swept(eu, name), swept(eu, name)
        return len(fake.listings)

    assert [times_asked(), times_asked()] == [1, 0]
    mock_clock.advance(DAY)
    assert times_asked() == 1
    gazette.append(name, b"more")
    assert times_asked() == 2


def test_steps_keep_to_the_rate_and_take_new_journals_first(fake, eu, gazette, settings, mock_clock):
    settings.ALMANAC_USAGE_RATE = 2
    gazette.create("b", "c", "d", "e", "f")
    eu.sync()
    with brokers_of(eu.region) as cluster:
        assert sweep_step(eu.region, cluster) == 1
        gazette.create("a")
        eu.sync()
        assert [sweep_step(eu.region, cluster) for _ in range(4)] == [0.5, 1, 0.5, None]
        asked = [name[-1] for name in fake.listings]
        assert (asked[2], sorted(asked)) == ("a", list("abcdef"))
        mock_clock.advance(sweeping.PASS_INTERVAL)
        assert sweep_step(eu.region, cluster) == 1


@pytest.mark.parametrize("ending", ["recreated", "unlinked"])
def test_usage_ends_with_its_journal_or_its_link(fake, eu, gazette, ending):
    name = gazette.create("one", "other")[0].name
    gazette.append(name, b"hello")
    swept(eu, name)
    if ending == "unlinked":
        assert usage_of(edit_region(eu.region, gazette_address=""), [name]) == {name: STANDALONE}
        assert not Reading.objects.exists()
    else:
        gazette.delete(name)
        gazette.create("one")
        eu.sync()
        assert usage_of(eu.region, [name]) == {name: NOT_SWEPT}
        swept(eu, name)
        assert Reading.objects.count() == 2
