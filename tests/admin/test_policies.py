import pytest

from journals.admin import policies as pages
from journals.admin import selectors as selector_pages
from journals.admin.editing import as_posted
from journals.control.cancelling import cancel
from journals.models import Policy, Selector
from journals.policies import save_policy
from journals.policies.selectors import save_selector
from tests.admin.conftest import hidden_fields, signed_in, text_of
from tests.support.acting import act, add_policy, add_tenant, limited_to, state, states
from tests.support.journals import TESTER

POLICIES = "/admin/journals/policy/"


@pytest.fixture(autouse=True)
def names(region, timeline):
    return add_tenant(region, "acme", 3)


def address(policy, page="change"):
    return f"{POLICIES}{policy.pk}/{page}/"


def filled(response, **typed):
    form = response.context["form"]
    return as_posted({field.name: field.value() for field in form}) | {"opened": form.opened} | typed


def test_simulating_keeps_enable_only_for_the_policy_as_it_is_saved(region, operator):
    policy = add_policy(region, selector="tenant=acme", action="delete", enabled=False)
    opened = operator.get(address(policy))
    assert address(policy, "enable") in operator.post(address(policy), filled(opened, simulate="")).text
    edited = operator.post(address(policy), filled(opened, simulate="", after="1d"))
    assert address(policy, "enable") not in edited.text and "Save it as it is here" in edited.text


def test_a_policy_that_is_changed_while_its_form_is_being_saved_is_not_overwritten(
    region, operator, monkeypatch
):
    policy = add_policy(region, selector="tenant=acme", action="freeze", enabled=False)
    form = filled(operator.get(address(policy)), after="9d")

    def overtaken(*arguments, **options):
        save_policy(region, {"selector": "tenant=other"}, actor=TESTER, policy=policy)
        return save_policy(*arguments, **options)

    monkeypatch.setattr(pages.policies, "save_policy", overtaken)
    assert "selector is now “tenant=other”" in operator.post(address(policy), form).text
    assert (Policy.objects.get().selector, Policy.objects.get().after.days) == ("tenant=other", 0)


def test_a_selector_that_is_changed_while_its_form_is_being_saved_is_not_overwritten(
    region, operator, monkeypatch
):
    page = f"/admin/journals/selector/{save_selector(region, 'ours', 'env=qa', actor=TESTER).pk}/change/"
    form = filled(operator.get(page), description="typed")

    def overtaken(*arguments, **options):
        save_selector(region, "ours", "env=prod", actor=TESTER)
        return save_selector(*arguments, **options)

    monkeypatch.setattr(selector_pages, "save_selector", overtaken)
    assert "selector is now “env=prod”" in operator.post(page, form).text
    assert Selector.objects.get().text == "env=prod"


@pytest.mark.parametrize(("more", "expected"), [(0, {"deleting"}), (5, {"active"})])
def test_resume_agrees_to_the_journals_that_the_page_counted(
    region, timeline, operator, names, more, expected
):
    policy = add_policy(region, selector="prefix=acme/", action="delete", cap=2)
    timeline.settle()
    page = operator.get(address(policy))
    assert "it will delete 3 journals" in page.text and all(name in page.text for name in names)
    add_tenant(region, "acme", 3 + more)
    timeline.settle()
    operator.post(address(policy, "resume"), {name: hidden_fields(page)[name][0] for name in ("seen", "due")})
    timeline.settle()
    assert states() == expected


def test_a_refusal_shows_on_the_list_the_policy_and_the_dashboard_and_is_retried(
    region, timeline, operator, names
):
    act(region, "delete", names[0])
    policy = add_policy(region, selector="tenant=acme", action="freeze")
    timeline.settle()
    refusals = address(policy, "journals")
    for page in POLICIES, address(policy), "/admin/":
        assert refusals in operator.get(page).text, page
    assert "Is being deleted" in operator.get(refusals, {"standing": "refused"}).text
    cancel(region, "delete", journal=names[0], actor=TESTER)
    operator.post(address(policy, "retry"), {"journal": names[0]})
    timeline.settle()
    assert state(names[0]) == "frozen"


def test_lifting_asks_first_and_again_if_more_have_become_exempt(region, timeline, operator, names):
    policy = add_policy(region, selector="tenant=acme", action="freeze", after="1d")
    cancel(region, journal=names[0], actor=TESTER, reason="<audit>")
    listing = signed_in("viewer").get(address(policy, "journals"), {"standing": "exempt"})
    assert "tester" in listing.text and "&lt;audit&gt;" in listing.text and "Lift" not in text_of(listing)

    asked = operator.post(address(policy, "lift"), {"all": ""})
    cancel(region, journal=names[1], actor=TESTER)
    asked = operator.post(address(policy, "lift"), hidden_fields(asked))
    assert "Lift the exemption of 2 journals?" in asked.text
    operator.post(address(policy, "lift"), hidden_fields(asked))
    timeline.advance("1d")
    assert states() == {"frozen"}


def test_a_policy_shows_the_grants_that_limit_it_and_can_be_adopted(region, operator):
    policy = add_policy(region, selector="env=qa", action="freeze", actor=limited_to("tenant=acme"))
    assert "is-limited" in operator.get(POLICIES).text
    assert "Limited by grants totenant=acme" in text_of(operator.get(address(policy)))
    operator.post(address(policy, "adopt"))
    assert Policy.objects.values_list("author", "scopes").get() == ("operator", "tenant=acme")
