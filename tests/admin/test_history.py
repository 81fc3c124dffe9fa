import re

from journals.models import Journal
from tests.admin.conftest import signed_in, text_of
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
    written = [put(region, spec("a", n=str(number)), spec("b", n=str(number))) for number in range(55)]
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
