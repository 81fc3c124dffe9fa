import re

from journals.models import Change, Journal
from tests.admin.conftest import hidden_fields, signed_in, text_of
from tests.support.journals import put, remove, spec

HISTORY = "/admin/journals/change/"


def test_a_revision_is_one_row_with_its_undo(region, operator):
    first = put(region, *(spec(f"shop/part-{number}") for number in range(60)))
    put(region, spec("shop/part-1", env="qa"), spec("shop/new"))
    page = operator.get(HISTORY)
    assert re.search("2 journals.*1 created 1 changed.*60 journals.*60 created", text_of(page))
    assert re.findall(r"revision/(\d+)/undo/", page.text) == [str(first + 1), str(first)]
    assert "/undo/" not in signed_in("viewer").get(HISTORY).text


def test_revisions_are_paged_without_loss(region, operator):
    written = [
        put(region, spec("left", nr=f"{number}"), spec("right", nr=f"{number}")) for number in range(55)
    ]
    first = operator.get(HISTORY).context
    second = operator.get(HISTORY + first["window"].next).context
    assert [row.first.revision for row in first["revisions"] + second["revisions"]] == written[::-1]


def test_part_of_a_name_finds_a_deleted_journal(region, operator):
    put(region, spec("shop/orders"), spec("shop/carts"))
    remove(region, "shop/orders")
    text = text_of(operator.get(HISTORY, {"name": "ORDER", "kind": "delete"}))
    assert "shop/orders Deleted" in text and "shop/carts" not in text and "Created" not in text


def test_a_wrong_selector_is_explained_beside_its_box(operator):
    page = operator.get(HISTORY, {"selector": "team in (a"})
    assert page.status_code == 400 and page.context["form"].errors["selector"]


def test_restoring_to_before_a_change_takes_back_that_change(region, operator):
    put(region, spec("shop/orders", env="first"))
    revision = put(region, spec("shop/orders", env="second"))
    address = f"{HISTORY}restore/?journal=shop/orders&before={revision}"
    assert address.replace("&", "&amp;") in operator.get(HISTORY, {"journal": "shop/orders"}).text
    operator.post(address, {"expected_revision": revision})
    assert Journal.objects.get().labels == (("env", "first"),)


def test_a_restore_does_not_take_back_a_change_that_its_page_did_not_show(region, operator):
    first = put(region, spec("shop/orders", env="first"))
    put(region, spec("shop/orders", env="second"))
    address = f"{HISTORY}restore/?journal=shop/orders&revision={first}"
    shown = hidden_fields(operator.get(address))
    put(region, spec("shop/orders", env="second", owner="rival"))
    again = operator.post(address, shown)
    assert "Not restored" in again.text and "<del>rival</del>" in again.text
    assert len(Journal.objects.get().labels) == 2
    operator.post(address, hidden_fields(again))
    assert Journal.objects.get().labels == (("env", "first"),)


def test_deleted_journals_are_listed_within_a_grant_and_restored_without_history(region):
    put(region, spec("mine/orders", team="mine"), spec("mine/carts", team="mine"), spec("theirs/orders"))
    remove(region, "mine/orders", "mine/carts", "theirs/orders")
    Change.objects.all().delete()
    limited = signed_in("operator", "team=mine")
    listed = limited.get(f"{HISTORY}deleted/", {"name": "ORD"})
    [address] = re.findall(r'href="([^"]*/restore/[^"]*)"', listed.text)
    limited.post(address, hidden_fields(limited.get(address)))
    assert Journal.objects.get().name == "mine/orders"
