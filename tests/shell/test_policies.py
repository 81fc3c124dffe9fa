import pytest
from django.core.management.base import CommandError

from journals.models import Policy
from tests.shell.test_lifecycle import records, shell
from tests.support.acting import add_tenant, state, states


@pytest.fixture(autouse=True)
def names(region, timeline):
    return add_tenant(region, "acme", 3)


def test_exemptions_are_listed_and_lifted(timeline, names):
    shell("policies add cool freeze -l tenant=acme --after 1d --since created")
    shell("policies enable cool")
    for name in names:
        shell(f"journals cancel {name} freeze --reason audit")
    timeline.advance("2d")
    assert [(row["policy"], row["journal"], row["reason"]) for row in records("policies exemptions")] == [
        ("cool", name, "audit") for name in names
    ]
    assert "exempt: 3" in shell("policies show cool")
    assert "will freeze 1 of them" in shell(f"policies lift cool {names[0]}")
    timeline.settle()
    assert [state(name) for name in names] == ["frozen", "active", "active"]
    assert "of 2 journal(s)" in shell("policies lift cool --all")


def test_refusals_are_listed_and_retried(timeline, names):
    shell(f"journals schedule {names[0]} delete")
    shell("policies add cool freeze -l tenant=acme")
    shell("policies enable cool")
    timeline.settle()
    assert records("policies list")[0]["refused"] == 1
    assert "is being deleted" in records("policies refusals cool")[0]["reason"]
    shell(f"journals cancel {names[0]} delete")
    assert "try 1 journal(s) again" in shell("policies retry cool --all")
    timeline.settle()
    assert states() == {"frozen"}


def test_a_paused_policy_lists_what_a_resume_would_delete(timeline, names):
    shell("policies add purge delete -l tenant=acme --cap 2")
    shell("policies enable purge")
    timeline.settle()
    assert [row["journal"] for row in records("policies due purge")] == names


def test_options_are_given_and_taken_away():
    options = "--quiet-for 2d --cron '0 3 * * *' --zone europe/berlin"
    shell(f"policies add purge delete -l tenant=acme --where 'age > 30d' {options}")
    stored = Policy.objects.values_list("where", "quiet_for", "even_if_used", "cron", "zone")
    where, quiet_for, *rest = stored.get()
    assert (where, quiet_for.days, *rest) == ("age>30d", 2, False, "0 3 * * *", "Europe/Berlin")
    shell("policies edit purge --even-if-used --unset cron --unset where")
    assert stored.get() == ("", None, True, "", "")
    shell("policies edit purge --action freeze")
    assert stored.get() == ("", None, False, "", "")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("edit cool --where ''", "--where is empty"),
        ("edit cool --where ' '", "--where is empty"),
        ("edit cool --where ','", "has no condition"),
        ("edit cool --cron ''", "--cron is empty"),
        ("edit cool --saved-selector ''", "--saved-selector is empty"),
        ("edit cool --where age>1d --unset where", "both given and unset"),
        ("edit cool --since written --after 1d", "standalone"),
        ("lift cool", "names of journals or --all"),
        ("lift cool acme/part-000", "no exempt journal"),
        ("exemptions ''", "no policy"),
    ],
)
def test_a_slip_is_refused(line, message):
    shell("policies add cool freeze -l tenant=acme")
    with pytest.raises(CommandError, match=message):
        shell(f"policies {line}")
