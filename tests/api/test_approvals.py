import pytest
from django.test import Client

from journals.access.api_tokens import issue_token
from journals.access.users import actor_for
from journals.catalog.approvals import set_threshold
from tests.api.client import Api, document
from tests.support.acting import add_tenant, states
from tests.support.journals import TESTER


@pytest.fixture(autouse=True)
def names(region, timeline):
    names = add_tenant(region, "acme", 3)
    set_threshold(region, 0, actor=TESTER)
    return names


def test_a_delete_waits_for_someone_who_is_neither_its_author_nor_their_token(timeline, names):
    ada, bob, puppet = Api("ada", "admin"), Api("bob", "operator"), Api("puppet", "operator")
    token = issue_token(puppet.user, actor=actor_for(ada.user))[1]
    puppet.client = Client(headers={"Authorization": f"Bearer {token}"})
    operation = ada.ok("DELETE", f"journals/{names[0]}")["operation"]
    request = f"approvals/{operation['approval']}/"
    assert (operation["state"], states()) == ("awaiting", {"active"})
    assert [each.refusal("POST", f"{request}approve/", {})["status"] for each in (ada, puppet)] == [403, 403]

    assert bob.all(f"{request}effects/", "state_after") == ["deleting"]
    assert bob.post(f"{request}approve/", {"comment": "agreed"})["decided_by"] == "bob"
    timeline.settle()
    assert ada.get(f"operations/{operation['id']}/")["status"] == "deleting"


def test_a_batch_is_refused_until_it_is_approved(names):
    ada, bob = Api("ada", "operator"), Api("bob", "operator")
    batch = {"journals": [document(name, tenant="moved") | {"mod_revision": -1} for name in names]}
    assert ada.refusal("POST", "apply/", batch)["status"] == 409
    (request,) = bob.all("approvals/?state=pending", "id")
    assert bob.all(f"approvals/{request}/effects/?limit=2", "journal") == names
    assert bob.post(f"approvals/{request}/approve/", {})["state"] == "approved"
    assert ada.post("apply/", batch)["counts"]["update"] == 3
