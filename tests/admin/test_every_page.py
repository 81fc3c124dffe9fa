"""What holds for every address of the admin."""

import re

import pytest
from django.contrib.auth.models import User
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from journals.access.actors import Actor
from journals.access.users import actor_for
from journals.admin.paging import PAGE_SIZE
from journals.admin.routes import ROUTES
from journals.catalog.approvals import set_threshold
from journals.content.registry import add_store
from journals.control.cancelling import cancel
from journals.control.scheduling import schedule
from journals.control.standards.managing import save_standard
from journals.models import Change, Journal, Operation, Policy, Region, Selector
from journals.models.route import Event
from journals.notifications.routes import add_route
from journals.policies import save_policy
from journals.policies.selectors import save_selector
from tests.admin.conftest import JOURNALS, signed_in, text_of
from tests.admin.crawling import crawl
from tests.support.journals import put, remove, spec

MARKUP = "<script>alert(1)</script>"
QUIET_EVENT = Event.DELETION_WAITING
OWNER = Actor.unlimited(MARKUP)
ADMINS_ONLY = ["auth/user", "auth/group", "journals/grant", "lifecycle/transition"]


def fill(region, timeline, folder="secret", count=3, actor=OWNER, team=None):
    """Some of everything, with markup wherever people may type it."""
    names = [f"{folder}/part-{number}" for number in range(count)]
    labels = [(f"{folder}-label", "x"), ("team", team or folder)]
    specs = [spec(name, labels) for name in [*names, f"{folder}/gone"]]
    for each in specs:
        each.fragment.path_postfix_template = MARKUP
    put(region, *specs, actor=actor, reason=MARKUP)
    remove(region, f"{folder}/gone")
    selector = f"{folder}-label=x"
    save_selector(region, f"{folder} journals", selector, actor=actor, description=MARKUP)
    fields = {"name": f"{folder} policy", "selector": selector, "action": "suspend", "after": "2d"}
    save_policy(region, fields | {"enabled": True}, actor=actor)
    schedule(region, "freeze", actor=actor, selector=selector, reason=MARKUP)
    schedule(region, "delete", actor=actor, selector=selector, after="7d", reason=MARKUP)
    schedule(region, "hold", actor=actor, selector=selector, preview=True, reason=MARKUP)
    timeline.settle()


@pytest.fixture
def furnish(region, timeline, settings, tmp_path):
    """What a region has one of, and what only happens to journals later on."""

    def add(folder):
        selector, name = f"{folder}-label=x", f"{folder}/part-0"
        settings.ALMANAC_CHANNELS = {"ops": "never-sent://"}
        add_route(
            region, f"{folder} route", actor=OWNER, selector=selector, channel="ops", events=[QUIET_EVENT]
        )
        standard = {"name": f"{folder} standard", "selector": selector, "require": "replication>=3"}
        save_standard(region, standard, actor=OWNER)
        add_store(region, "file:///", actor=OWNER, root=str(tmp_path))
        cancel(region, "suspend", actor=OWNER, journal=name, reason=MARKUP)
        put(region, spec(f"{folder}/held", team=folder))
        schedule(region, "hold", actor=OWNER, journal=f"{folder}/held", reason=MARKUP)
        timeline.settle()
        set_threshold(region, 0, actor=OWNER)
        schedule(region, "delete", actor=OWNER, selector=selector, reason=MARKUP)

    return add


@pytest.fixture
def addresses(region, timeline, furnish):
    fill(region, timeline)
    furnish("secret")
    found = []
    for model, routes in ROUTES.items():
        for pattern, _, name in routes:
            keys = model.objects.values_list("pk") if "<int:pk>" in pattern else [[2] * pattern.count("<")]
            found += [reverse(f"admin:{name}", args=key) for key in keys]
    query = "?journal=secret/part-0&revision=2&label=team&prefix=secret/&like=secret/part-0"
    return found + [address + query for address in found if not re.search(r"/\d+/", address)]


def stored():
    return [list(model.objects.values()) for model in (Journal, Change, Operation, Policy, Region, Selector)]


def test_nothing_is_shown_without_signing_in_or_without_a_role(client, addresses):
    for visitor in client, signed_in("none"):
        for address in [*addresses, "/admin/"]:
            assert visitor.get(address).url.startswith("/admin/login/"), address


def test_a_get_writes_nothing_and_what_people_typed_stays_text(administrator, addresses):
    pages = ""
    with CaptureQueriesContext(connection) as queries:
        for address in addresses:
            response = administrator.get(address)
            assert response.status_code in (200, 302, 404, 405, 409), address
            if "html" in response["Content-Type"]:
                pages += response.text
    assert not [query for query in queries if re.match("INSERT|UPDATE|DELETE", query["sql"])]
    assert MARKUP not in pages and "&lt;script&gt;alert(1)" in pages
    assert not re.search(r'(src|href)="(https?:)?//', pages)


def test_a_viewer_changes_nothing(addresses):
    viewer, before = signed_in("viewer"), stored()
    for address in addresses:
        if not re.search("/tokens/|/export/|journal/import/", address):
            assert viewer.post(address).status_code in (403, 405), address
    assert stored() == before


def test_a_limited_operator_neither_sees_nor_changes_what_is_outside_the_grant(region, addresses):
    put(region, spec("open/part-0", team="open"))
    limited, before = signed_in("operator", "team=open"), stored()
    assert "open/part-0" in limited.get(JOURNALS).text
    for address in addresses:
        if "secret" not in address:  # a page may repeat what it was asked for
            assert not re.search('secret(?!">)', limited.get(address).text), address
        else:
            assert not re.search("secret/part-[12]|secret-label", limited.get(address).text), address
        if "/revision/" not in address:
            limited.post(address, {"action": "unfreeze", "go": ""})
    assert stored() == before


@pytest.mark.parametrize("section", ADMINS_ONLY)
def test_only_an_unlimited_admin_reaches(section, administrator, operator):
    address = f"/admin/{section}/"
    assert administrator.get(address).status_code == 200
    assert "Your role does not allow this" in operator.get(address).text
    assert signed_in("admin", "team=open", name="limited").get(address).status_code == 403


@pytest.mark.parametrize(
    "address",
    [
        "journal/?q=a%00b",
        "journal/?state=asleep",
        "journal/?after=a&after=b",
        "journal/labels/values/?label=not+a+name&selector=(",
        "journal/upcoming/?after=soon&after=1",
        "journal/upcoming/?policy=x",
        "change/?after=x&after=y",
        "change/?after=99999999999999999999&after=1",
        "change/?revision=99999999999999999999",
        "change/?journal=%3Cb%3E",
        "change/restore/",
        "operation/?before=1.5",
        "no/such/page/",
    ],
)
def test_a_malformed_address_is_explained(address, operator):
    response = operator.get(f"/admin/journals/{address}")
    assert response.status_code in (400, 404)
    assert response.context["problem"]


def test_the_number_of_queries_does_not_grow_with_the_rows(region, timeline, operator):
    fill(region, timeline, "aaaa", count=60)
    journal = Journal.objects.order_by("name").first()
    operation = Operation.objects.get(action="delete")
    addresses = [
        "/admin/",
        JOURNALS,
        f"{JOURNALS}?q=team=aaaa",
        f"{JOURNALS}{journal.pk}/change/",
        f"{JOURNALS}upcoming/",
        "/admin/journals/change/",
        f"/admin/journals/change/?revision={journal.create_revision}",
        "/admin/journals/operation/",
        f"/admin/journals/operation/{operation.pk}/change/",
        "/admin/journals/policy/",
    ]

    def count(address):
        with CaptureQueriesContext(connection) as queries:
            assert operator.get(address).status_code == 200
        return len(queries)

    counts = {address: count(address) for address in addresses}
    assert max(counts.values()) < PAGE_SIZE * 0.6, counts
    fill(region, timeline, "bbbb", count=60)
    assert {address: count(address) for address in addresses} == counts


@pytest.mark.slow
@pytest.mark.parametrize(
    ("role", "selector"),
    [
        ("viewer", None),
        ("viewer", "team=open"),
        ("operator", "team=open"),
        ("operator", None),
        ("admin", None),
    ],
)
def test_whatever_is_offered_works_and_speaks_the_admins_language(role, selector, region, timeline, furnish):
    client = signed_in(role, selector)
    fill(region, timeline, count=1)
    fill(region, timeline, "open", count=2)
    if role != "viewer":
        fill(region, timeline, "own", 1, actor_for(User.objects.get(username=role)), "open")
    furnish("open")
    faults = []
    for action, response in crawl(client):
        text = text_of(response)
        if response.status_code in (400, 403, 404, 405):
            faults.append(f"{response.status_code}: {action}")
        elif "/lifecycle/" not in action and (word := re.search(r"(?i)\btransitions?\b|in a shell", text)):
            faults.append(f"says {word[0]!r}: {action}")
    assert not faults, "\n".join(faults)
