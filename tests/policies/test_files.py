import pytest

from journals.catalog.regions import add_region
from journals.control.demo import load_demo
from journals.models import Policy
from journals.policies import find_policy
from journals.policies.files import export_policies, import_policies
from journals.policies.forecasts import simulate
from journals.policies.selectors import find_selector, save_selector
from journals.spec.errors import SpecError
from tests.support.acting import add_policy
from tests.support.journals import TESTER

FILE = """\
policies:
- name: 007
  selector: env=qa
  action: update
  update: {labels: {tier: on}, replication: 2}
  after: 2 weeks
"""


def test_an_export_imports_elsewhere_as_the_same_policies(region):
    save_selector(region, "leaving", "status=leaving", actor=TESTER)
    add_policy(region, "purge", saved_selector="leaving", action="delete", after="30d", grace="0s", cap=5)
    add_policy(region, "all", selector="", action="freeze", allow_wildcard=True, since="label:until")
    add_policy(
        region,
        "trim",
        selector="env=qa",
        action="prune",
        cron="0 3 * * *",
        zone="Europe/Berlin",
        byte_cap="5GB",
        enabled=False,
    )
    add_policy(
        region, "wipe", selector="env=qa", action="erase", where="age>1d, replication<3", quiet_for="0s"
    )
    import_policies(region, FILE, actor=TESTER)
    exported, other = export_policies(region, actor=TESTER), add_region("other")
    for _ in range(2):
        assert len(import_policies(other, exported, actor=TESTER)) == 5
    assert export_policies(other, actor=TESTER) == exported


def test_a_file_as_people_save_it_gives_a_policy_that_only_previews(region):
    (policy,) = import_policies(region, ("\ufeff" + FILE.replace("\n", "\r\n")).encode(), actor=TESTER)
    assert (policy.name, policy.after.days, policy.status) == ("007", 14, "preview")
    assert policy.update == {"labels.tier": ["on"], "replication": 2}


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("- {name: two, selector: env=qa, action: delete,\n   after: soon}", "line 8: after: 'soon'"),
        ("- {name: two, selector: env=qa, action: delete,\n   after: }", "line 8: after: is empty"),
        ("- {name: two, selector: env=qa, action: delete, afterr: 1d}", "line 7: 'afterr' is not a field"),
        ("- {name: two, action: delete}", "line 7: selector: is missing"),
        ("- {name: 007, selector: env=qa, action: freeze}", "line 7: name: '007' is given twice"),
        ("- {name: two, selector: env=qa, action: delete,\n   where: }", "line 8: where: is empty"),
        ("- just text", "expected a list of policies"),
    ],
)
def test_one_bad_policy_fails_the_file_and_gives_its_line(region, entry, message):
    with pytest.raises(SpecError, match=message):
        import_policies(region, FILE + entry, actor=TESTER)
    assert not Policy.objects.exists()


def test_the_example_policies_match_the_example_journals_and_only_preview(region):
    load_demo()
    policies = Policy.objects.all()
    assert {policy.status for policy in policies} == {"preview"}
    assert all(simulate(policy, actor=TESTER).matched for policy in policies)


def test_a_file_may_shout_its_action_and_decompose_its_accents(region):
    text = "name: %s\nsaved_selector: %s\nselector: env=qa\naction: UPDATE\nsince: Created\n"
    text += "update: {replication: 2}"
    for accented in "caf\u00e9", "cafe\u0301":
        (policy,) = import_policies(region, text % (accented, accented), actor=TESTER)
        assert (policy.name, policy.action, policy.since) == ("caf\u00e9", "update", "created")
        assert find_policy(region, accented, actor=TESTER) == Policy.objects.get()
        assert find_selector(region, accented, actor=TESTER) == policy.saved_selector
