import pytest

from journals.catalog.history import restore
from journals.catalog.locking import locked
from journals.catalog.steps import Cause, Draft, Step
from journals.catalog.storage import store
from journals.control.cancelling import cancel
from journals.control.standards import find_breaches, save_standard
from journals.errors import Refused
from journals.spec.errors import SpecError
from tests.support.acting import act, counts, state, stored
from tests.support.journals import TESTER, put, spec

REQUIRE = "replication>=3, labels.owner!=unset, flags=unset"


def templated(template, **labels):
    journal = spec("shop/a", **labels)
    journal.fragment.path_postfix_template = template
    return journal


def replicated(count, **labels):
    journal = spec("shop/a", **{"env": "prod", "owner": "shop"} | labels)
    journal.replication = count
    return journal


def enforce(region):
    fields = {"name": "durable", "selector": "env=prod", "require": REQUIRE, "enforce": True}
    return save_standard(region, fields, actor=TESTER)


@pytest.mark.parametrize(
    "template, cause",
    [("{{ .Spool.Frist }}", "there is no '.Spool.Frist'"), ("{{ len .Name }}", "cannot be checked")],
)
def test_a_new_template_is_checked_and_a_stored_one_is_not(region, template, cause):
    with pytest.raises(SpecError, match=cause):
        put(region, templated(template))

    with locked(region) as current:  # as an earlier release stored it
        store(current, [Step("shop/a", None, Draft(templated(template)))], Cause(TESTER, "apply"))
    put(region, templated(template, env="prod"))
    act(region, "delete", "shop/a")
    assert (state("shop/a"), stored("shop/a").labels) == ("deleting", (("env", "prod"),))


def test_every_kind_of_write_is_held_to_an_enforced_standard(region, timeline):
    earlier = put(region, replicated(1))
    put(region, replicated(3), spec("shop/b"))
    enforce(region)

    writes = [
        lambda: put(region, replicated(1)),
        lambda: put(region, replicated(1), rewrite_unchanged=True),
        lambda: act(region, "update", "shop/a", update={"replication": 1}),
        lambda: act(region, "update", "shop/b", update={"labels.env": "prod"}),
        lambda: restore(region, "shop/a", earlier, actor=TESTER),
        lambda: put(region, spec("shop/c", env="prod"), pending=True),
    ]
    for write in writes:
        with pytest.raises(
            Refused, match="standard durable, which requires replication>=3: its replication would be 1"
        ):
            write()
    operation = act(region, "update", selector="prefix=shop/", update={"replication": 2}).operation
    timeline.settle()
    assert counts(operation) == {"done": 1, "refused": 1}


def test_a_journal_that_broke_it_before_can_be_mended_protected_and_deleted(region, timeline):
    put(region, replicated(1))
    standard = enforce(region)

    put(region, replicated(2, tier="hot"))
    with pytest.raises(Refused, match=r"its labels\.owner would be unset"):
        act(region, "update", "shop/a", update={"labels.owner": None})
    for action in "freeze", "hold", "release", "unfreeze", "delete":
        act(region, action, "shop/a")
    cancel(region, journal="shop/a", actor=TESTER)
    assert [breach.found for breach in find_breaches(region, [standard], actor=TESTER)] == ["2"]

    put(region, replicated(3))
    assert find_breaches(region, [standard], actor=TESTER) == []
