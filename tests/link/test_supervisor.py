"""Followers in threads, with the leases that share regions among processes."""

import socket
import threading
from contextlib import closing
from datetime import timedelta

import pytest
from django.db.backends.signals import connection_created
from django.utils import timezone

from journals.catalog.linked.links import accept_link
from journals.catalog.regions import add_region, edit_region
from journals.link import follower
from journals.link.supervisor import MIRROR_CONNECTIONS, SWEEP_CONNECTIONS, Supervisor
from journals.models import Link
from journals.models.usage import Reading
from journals.spec.journal_pb2 import Route
from tests.support.fake_broker import FakeBroker
from tests.support.gazette import Gazette
from tests.support.journals import TESTER
from tests.support.servers import wait_until

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def supervisor(eu):
    with closing(Supervisor()) as supervisor:
        yield supervisor


def step_until(supervisor, probe):
    wait_until(lambda: supervisor.step() or probe())


def test_one_process_follows_a_region_and_another_takes_over(eu, gazette, supervisor):
    with closing(Supervisor()) as first:
        step_until(first, lambda: eu.link.state == "following")
        holder = eu.link.follower
        supervisor.step()
        assert eu.link.follower == holder
    assert eu.link.state == "unattended"
    [spec] = gazette.create("one")
    step_until(supervisor, lambda: spec.name in eu.specs())


def test_the_lease_of_a_process_that_died_runs_out(eu, supervisor):
    Link.objects.update(follower="dead", leased_until=timezone.now() + timedelta(seconds=0.3))
    step_until(supervisor, lambda: eu.link.follower != "dead" and eu.link.state == "following")


def test_routes_are_refreshed_though_no_watch_wakes(fake, eu, gazette, supervisor, monkeypatch):
    monkeypatch.setattr(follower, "MIN_WATCH_SECONDS", 0.5)
    [spec] = gazette.create("one")
    step_until(supervisor, eu.specs)
    fake.move_routes("broker-b")
    step_until(supervisor, lambda: Route.FromString(eu.journal(spec.name).encoded_route) == fake.route)


def test_a_silent_cluster_delays_no_other_region(eu, gazette, supervisor):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        dark = add_region("dark", gazette_address=f"127.0.0.1:{silent.getsockname()[1]}")
        gazette.create("one")
        step_until(supervisor, eu.specs)
        assert Link.objects.get(region=dark).state == "starting"


def test_a_failure_is_shown_and_a_new_address_is_picked_up(eu, gazette, supervisor):
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        edit_region(eu.region, gazette_address=f"127.0.0.1:{refusing.getsockname()[1]}", from_shell=True)
        step_until(supervisor, lambda: eu.link.state == "failing")
    assert eu.link.detail.endswith("it cannot be reached: nothing listens at that address")
    edit_region(eu.region, gazette_address=gazette.address, from_shell=True)
    step_until(supervisor, lambda: eu.link.state == "following")


def test_a_stopped_link_goes_on_once_it_is_accepted(eu, gazette, supervisor):
    [spec] = gazette.create("one")
    step_until(supervisor, eu.specs)
    gazette.delete(spec.name)
    step_until(supervisor, lambda: eu.link.stopped)
    accept_link(eu.region, actor=TESTER)
    step_until(supervisor, lambda: eu.link.state == "following" and not eu.specs())


def test_a_new_link_is_starting_and_is_taken_at_once(eu, supervisor):
    assert (eu.link.state, eu.link.detail) == ("starting", "")
    supervisor.step()
    assert eu.link.follower


def test_a_cluster_that_is_too_old_is_not_followed(fake, eu, gazette, supervisor):
    gazette.create("one")
    fake.is_old = True
    fake.restart()
    step_until(supervisor, lambda: eu.link.state == "failing")
    assert "Gazette v0.101.0 or later" in eu.link.detail and not eu.specs()


def test_new_journals_are_swept_as_they_are_mirrored(eu, gazette, supervisor):
    for short in ("first", "second"):
        gazette.plant(name := gazette.prefix + short, 0, b"hello")
        gazette.create(short)
        step_until(supervisor, Reading.objects.filter(journal_name=name, bytes=5).exists)


@pytest.mark.parametrize("count", [20, pytest.param(500, marks=pytest.mark.slow)])
def test_any_number_of_regions_share_a_few_connections(count):
    users = set()
    connection_created.connect(receiver := lambda **_: users.add(threading.get_ident()))
    with FakeBroker(threads=2 * count + 8) as broker, pytest.MonkeyPatch.context() as patch:
        patch.setenv("EU_KEYS", broker.keys)
        with closing(Gazette(broker)) as gazette:
            gazette.create("one")
        for number in range(count):
            add_region(f"r{number}", gazette_address=broker.address, keys_from="EU_KEYS", from_shell=True)
        with closing(Supervisor()) as supervisor:
            # How long they all take depends on the machine, so only a standstill fails.
            while (swept := Reading.objects.count()) < count:
                wait_until(lambda: supervisor.step() or Reading.objects.count() > swept, 120, 0.5)
            supervisor.step()
            assert {(link.state, link.detail) for link in supervisor.links} == {("following", "")}
    connection_created.disconnect(receiver)
    assert len(users - {threading.get_ident()}) <= MIRROR_CONNECTIONS + SWEEP_CONNECTIONS
