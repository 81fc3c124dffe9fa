from journals.content.proof import stored_through
from journals.models import Journal
from journals.models.store import Store
from tests.stores.layouts import DATED
from tests.support.journals import put


def proof(region):
    return stored_through(region, list(Journal.objects.filter(region=region)))


def test_content_is_stored_as_far_as_its_own_files_reach_without_a_hole(region, store):
    put(region, store.journal("team/a", postfix=DATED), store.journal("team/a/b"), store.journal("team/c"))
    store.plant("team/a/date=2031-05-04", 0, 10, 20, age="1m")
    store.plant("team/a", 15, 25, age="1m")
    store.plant("team/a", 30, 40, age="1m")
    store.plant("team/a/b", 0, 100, age="1m")
    store.plant("team/a/unheard-of", 0, 100, age="1m")
    store.plant("team/c", 10, 20, age="1m")
    assert proof(region) == {"team/a": 25, "team/a/b": 100, "team/c": 0}


def test_an_old_hole_is_no_upload(region, disk):
    put(region, disk.journal("team/a"))
    disk.plant("team/a", 10, 20, age="2d")
    disk.plant("team/a", 30, 40, age="7h")
    disk.plant("team/a", 40, 50, age="1m")
    disk.plant("team/a", 60, 70, age="1m")
    assert proof(region) == {"team/a": 50}


def test_files_that_two_journals_claim_prove_nothing(region, disk):
    put(region, disk.journal("team/a"), disk.journal("team/b", stores=["file:///?find=/b&replace=/a"]))
    disk.plant("team/a", 0, 10)
    assert proof(region) == {"team/a": 0, "team/b": 0}


def test_a_store_that_fails_or_is_not_registered_tells_nothing(region, cloud, proxy):
    put(region, cloud.journal("team/a"), cloud.journal("team/b", stores=["file:///"]))
    cloud.plant("team/a", 0, 10)
    requests = []
    proxy.before = lambda method: requests.append(method) or 403
    assert proof(region) == {} and len(requests) == 1
    Store.objects.all().delete()
    assert proof(region) == {} and len(requests) == 1
