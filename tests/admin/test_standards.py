import re
from html import unescape

from journals.control.standards import save_standard
from journals.models import Operation
from journals.models.standard import Standard
from tests.admin.conftest import JOURNALS, signed_in, text_of
from tests.control.test_files import tree
from tests.support.acting import add_tenant
from tests.support.journals import TESTER

STANDARDS = "/admin/journals/standard/"
DURABLE = {"name": "durable", "selector": "tenant=acme", "require": "replication>=3"}


def test_an_admin_adds_one_and_its_page_leads_to_the_update_that_mends_it(region, administrator):
    names = add_tenant(region, "acme", 2)
    add_tenant(region, "globex", 1)

    page = administrator.post(f"{STANDARDS}add/", DURABLE, follow=True)

    assert "Broken by 2 journals" in text_of(page) and "2 journals" in text_of(administrator.get(STANDARDS))
    action = unescape(re.search(r'href="([^"]*)">Update…', page.text)[1])
    typed = administrator.get(action).context["form"].initial
    administrator.post(
        action, {"all": "on", "go": "on", "action": typed["action"], "update": typed["update"]}
    )
    operation = Operation.objects.get()
    assert (operation.update, [each.journal for each in operation.outcomes.all()]) == (
        {"replication": 3},
        names,
    )


def test_an_edit_does_not_undo_one_that_was_made_meanwhile(region, administrator):
    standard = save_standard(region, DURABLE, actor=TESTER)
    address = f"{STANDARDS}{standard.pk}/change/"
    opened = administrator.get(address).context["form"].opened
    save_standard(region, {"enforce": True}, actor=TESTER, standard=standard)

    assert "Not saved" in administrator.post(address, DURABLE | {"name": "new", "opened": opened}).text
    assert list(Standard.objects.values_list("name", "enforce")) == [("durable", True)]


def test_only_an_admin_changes_them_and_a_limited_user_sees_only_their_own(region, operator):
    add_tenant(region, "acme", 1)
    add_tenant(region, "globex", 1)
    standard = save_standard(region, DURABLE, actor=TESTER)
    limited = signed_in("admin", "tenant=globex")

    for client in operator, limited:
        assert client.post(f"{STANDARDS}{standard.pk}/delete/").status_code == 403
    assert "durable" in operator.get(STANDARDS).text and "durable" not in limited.get(STANDARDS).text
    assert limited.get(f"{STANDARDS}{standard.pk}/").status_code == 404


def test_an_export_is_imported_and_a_plan_shows_what_would_break_it(region, administrator):
    standard = save_standard(region, DURABLE | {"selector": ""}, actor=TESTER)
    export = administrator.get(f"{STANDARDS}export/").text
    administrator.post(f"{STANDARDS}{standard.pk}/delete/")
    administrator.post(f"{STANDARDS}import/", {"text": export})

    plan = text_of(administrator.post(f"{JOURNALS}import/", {"text": tree("a")}))
    assert "shop/a: standard durable requires replication>=3, and replication is 1" in plan
    assert "Apply" in plan
