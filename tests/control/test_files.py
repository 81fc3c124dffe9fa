import pytest

from journals import operations
from journals.access.actors import Actor
from journals.catalog.approvals import ApprovalNeeded, set_threshold
from journals.catalog.regions import add_region, remove_region
from journals.control.approving import approve
from journals.control.cancelling import cancel
from journals.control.files import Options, PlanChanged, apply_files, plan_files, read_files
from journals.control.standards import save_standard
from journals.errors import Conflict, Forbidden, Refused
from journals.models import Operation
from journals.models.applying import Dropping, KeptFields
from journals.models.approval import Approval
from journals.spec.errors import MissingConsent, SpecError
from journals.spec.labels import CONTENT_TYPE, RECOVERY_LOG
from journals.spec.trees import write_tree
from tests.support.acting import act, add_policy, limited_to, state, states, stored, waiting
from tests.support.journals import TESTER, put, remove, spec

PRUNE = "prefix=shop/"
DAY = 86400


def tree(names="abcd", retention="30d", more=""):
    children = "".join(f"- name: shop/{name}\n" for name in names)
    fragment = f"{{length: 1024, compression_codec: NONE, refresh_interval: 1m, retention: {retention}}}"
    return f"name: shop/\nreplication: 1\nfragment: {fragment}\n{more}children:\n{children}"


def run(function, region, texts, actor=TESTER, confirmed=None, **options):
    wanted = Options(**{"overwrite": True} | options)
    files = list(texts.items()) if isinstance(texts, dict) else [("", texts)]
    more = {"confirmed": confirmed} if confirmed else {}
    return function(region, read_files(files, wanted), wanted, actor=actor, **more)


def apply(*arguments, **options):
    return run(apply_files, *arguments, **options)


def plan(*arguments, **options):
    return run(plan_files, *arguments, **options)


def retention(name):
    return stored(name).spec.fragment.retention.seconds // DAY


@pytest.fixture
def shop(region, timeline):
    apply(region, tree())
    return region


def test_several_files_are_one_revision(region):
    report = apply(region, {"one.yaml": tree("ab"), "two.yaml": tree("c")})
    assert (report.plan.counts()["create"], stored("shop/a").mod_revision) == (
        3,
        stored("shop/c").mod_revision,
    )


def test_a_journal_in_two_files_is_refused_with_both_places(region):
    with pytest.raises(SpecError, match=r"^two.yaml, line 5: .*given twice, first in one.yaml, line 6"):
        apply(region, {"one.yaml": tree("ab"), "two.yaml": tree("bc")})
    assert states() == set()


def test_a_refusal_gives_its_file_and_line(shop):
    with pytest.raises(Conflict, match=r"^two.yaml, line 6: journal shop/a already exists"):
        apply(shop, {"one.yaml": tree("x"), "two.yaml": tree("ya")}, overwrite=False)
    act(shop, "hold", "shop/b")
    with pytest.raises(Refused, match=r"^line 6: journal shop/b is held"):
        apply(shop, tree(retention="1d"))


class TestKeptFields:
    def test_a_file_leaves_what_a_policy_set_until_it_is_forced(self, shop, timeline):
        add_policy(shop, "cool", selector="name=shop/a", action="update", update={"fragment.retention": "7d"})
        timeline.settle()

        report = plan(shop, tree(), check=True)
        assert not report.has_drift
        assert report.notes == [
            ("shop/a", "fragment.retention stays 7d, set by policy:cool; the file has 30d")
        ]
        apply(shop, tree(retention="60d", more="labels: {env: prod}\n"))
        assert (retention("shop/a"), retention("shop/b"), stored("shop/a").labels) == (
            7,
            60,
            (("env", "prod"),),
        )

        apply(shop, tree(), force=True)
        apply(shop, tree(retention="14d"))
        assert retention("shop/a") == 14

    def test_a_removed_label_stays_removed_and_a_new_store_stays_first(self, region):
        text = tree(more="labels: {tier: hot}\n").replace("length", "stores: [s3://old/], length")
        apply(region, text)
        act(region, "update", "shop/a", update={"labels.tier": None, "fragment.first_store": "s3://new/"})

        assert not apply(region, text).plan.steps
        assert (stored("shop/a").labels, stored("shop/a").spec.fragment.stores) == (
            (),
            ["s3://new/", "s3://old/"],
        )

    def test_a_file_that_comes_to_agree_has_the_field_again(self, shop):
        act(shop, "update", "shop/a", update={"fragment.retention": "7d"})
        apply(shop, tree(retention="7d"))
        apply(shop, tree(retention="14d"))
        assert retention("shop/a") == 14

    def test_an_edit_made_elsewhere_is_drift(self, shop):
        act(shop, "update", "shop/a", update={"replication": 2})
        edited = stored("shop/a").spec
        edited.replication = 3
        put(shop, edited)

        assert plan(shop, tree(), check=True).has_drift
        apply(shop, tree())
        assert stored("shop/a").spec.replication == 1

    def test_a_file_that_names_the_revision_has_seen_the_field(self, shop):
        act(shop, "update", "shop/a", update={"fragment.retention": "7d"})
        apply(shop, tree("a") + f"  revision: {stored('shop/a').mod_revision}\n")
        assert retention("shop/a") == 30

    def test_nothing_passes_to_a_new_journal_of_the_name(self, shop):
        act(shop, "update", "shop/a", update={"fragment.retention": "7d"})
        remove(shop, "shop/a")
        assert not KeptFields.objects.exists()

    @pytest.mark.parametrize("force", [False, True])
    def test_no_file_lifts_a_freeze_or_a_hold(self, shop, force):
        act(shop, "freeze", "shop/a")
        act(shop, "hold", "shop/b")

        report = apply(shop, tree(), force=force)

        assert (state("shop/a"), stored("shop/b").is_held, report.has_drift) == ("frozen", True, False)
        assert [(kept.change.field, kept.by) for kept in report.kept] == [
            ("flags", "tester"),
            ("labels.almanac/hold", "tester"),
        ]

    def test_a_file_lifts_a_freeze_of_its_own_but_does_not_undo_an_unfreeze(self, shop):
        apply(shop, tree(more="flags: O_RDONLY\n"))
        act(shop, "unfreeze", "shop/a")
        apply(shop, tree(more="flags: O_RDONLY\n"))
        assert (state("shop/a"), state("shop/b")) == ("active", "frozen")
        apply(shop, tree())
        assert states() == {"active"}


class TestPrune:
    def test_a_dropped_journal_goes_after_its_grace(self, shop, timeline):
        put(shop, spec("other/a"))
        assert plan(shop, tree("abc"), prune=PRUNE).pruned == ["shop/d"] and states() == {"active"}

        apply(shop, tree("abc"), prune=PRUNE, grace="2h")
        timeline.advance("119m")
        again = apply(shop, tree("abc"), prune=PRUNE)
        assert (state("shop/d"), again.operation, again.has_drift) == ("deleting", None, False)

        timeline.advance("2m")
        assert (state("shop/d"), state("shop/c"), state("other/a")) == ("gone", "active", "active")

    @pytest.mark.parametrize("has_begun", [True, False])
    def test_one_that_comes_back_is_spared(self, shop, timeline, has_begun):
        apply(shop, tree("abc"), prune=PRUNE)
        if has_begun:
            timeline.settle()
        assert plan(shop, tree(), check=True).has_drift

        apply(shop, tree(retention="7d"))
        timeline.advance("2d")

        assert (state("shop/d"), retention("shop/d"), waiting()) == ("active", 7, [])

    def test_a_prune_that_has_not_begun_is_not_started_twice(self, shop):
        first = apply(shop, tree("abc"), prune=PRUNE).operation
        second = apply(shop, tree("abc"), prune=PRUNE)
        assert (second.operation, second.dropped.waiting) == (None, {"shop/d": first.pk})

    def test_a_file_does_not_call_off_another_deletion_and_is_not_blocked_by_it(self, shop, timeline):
        act(shop, "delete", "shop/d")
        export = write_tree([(stored("shop/d").spec, stored("shop/d").mod_revision)])

        for text in tree(), export, tree("d") + "  revision: 2\n":
            report = apply(shop, text)
            assert (report.plan.steps, report.going) == ([], ["shop/d"])
        with pytest.raises(Refused, match="is being deleted"):
            apply(shop, tree(retention="7d"))
        timeline.advance("25h")
        assert state("shop/d") == "gone"

    def test_coming_back_ends_only_the_prunes_part_of_a_deletion(self, shop, timeline):
        add_policy(shop, selector="name=shop/d", action="delete", after="10m", grace="3h")
        apply(shop, tree("abc"), prune=PRUNE, grace="1h")
        timeline.advance("20m")

        apply(shop, tree())

        timeline.advance("2h")
        assert state("shop/d") == "deleting"
        timeline.advance("2h")
        assert state("shop/d") == "gone"

    def test_a_cancelled_prune_is_begun_again_by_the_next_run(self, shop, timeline):
        apply(shop, tree("abc"), prune=PRUNE)
        timeline.settle()
        cancel(shop, actor=TESTER, journal="shop/d")
        assert plan(shop, tree("abc"), prune=PRUNE).pruned == ["shop/d"]

    def test_a_held_journal_is_left_and_is_no_drift(self, shop):
        act(shop, "hold", "shop/d")
        report = apply(shop, tree("abc"), prune=PRUNE)
        assert (report.operation, report.has_drift) == (None, False) and "is held" in report.dropped.left[
            "shop/d"
        ]

    @pytest.mark.parametrize(
        "files, prune, option",
        [
            ({"one.yaml": tree("abc", "7d"), "two.yaml": "# nothing\n"}, PRUNE, "allow_empty"),
            ({"one.yaml": tree("abc", "7d"), "two.yaml": "{}"}, PRUNE, "allow_empty"),
            ({"one.yaml": tree("a", "7d")}, PRUNE, "allow_most"),
            ({"one.yaml": tree("abc", "7d")}, "", "allow_wildcard"),
        ],
    )
    def test_what_may_be_a_slip_needs_consent(self, shop, files, prune, option):
        assert [question.field for question in plan(shop, files, prune=prune).questions] == [option]
        with pytest.raises(MissingConsent) as refusal:
            apply(shop, files, prune=prune)
        assert (refusal.value.field, retention("shop/a"), Operation.objects.count()) == (option, 30, 0)

        assert apply(shop, files, prune=prune, **{option: True}).operation

    def test_a_recovery_log_and_a_pending_journal_are_left(self, shop):
        put(shop, spec("shop/soon"), pending=True)
        put(shop, spec("shop/log", [(CONTENT_TYPE, RECOVERY_LOG)]))
        report = apply(shop, tree("abc"), prune=PRUNE)
        assert (report.operation.total, list(report.dropped.left)) == (1, ["shop/log", "shop/soon"])

    def test_it_waits_for_approval_and_leaves_out_what_came_back_meanwhile(self, shop, timeline):
        set_threshold(shop, 0, actor=TESTER)
        assert "prune needs a second person" in plan(shop, tree("ab"), prune=PRUNE).approval
        operation = apply(shop, tree("ab"), prune=PRUNE).operation
        timeline.settle()
        assert (operation.state, states()) == ("awaiting", {"active"})

        assert apply(shop, tree("abc"), prune=PRUNE).operation is None
        approve(Approval.objects.get(), actor=Actor.unlimited("second"))
        timeline.settle()

        assert (state("shop/c"), state("shop/d")) == ("active", "deleting")

    def test_a_request_for_approval_ends_when_all_of_its_journals_are_back(self, shop):
        set_threshold(shop, 0, actor=TESTER)
        apply(shop, tree("ab"), prune=PRUNE)
        apply(shop, tree(), prune=PRUNE)
        assert Approval.objects.get().state == "withdrawn"

    def test_a_file_at_fault_prunes_nothing(self, shop):
        with pytest.raises(Conflict):
            apply(shop, tree("abc", "7d"), prune=PRUNE, overwrite=False)
        assert not Operation.objects.exists()
        assert apply(shop, tree("abc"), prune=PRUNE, overwrite=False).pruned == ["shop/d"]

    def test_it_keeps_to_the_grants(self, shop, timeline):
        limited = limited_to("name in (shop/a, shop/b, shop/c)")
        assert apply(shop, tree("ab"), limited, prune=PRUNE).pruned == ["shop/c"]
        apply(shop, tree("abc"), prune=PRUNE)
        with pytest.raises(Forbidden):
            apply(shop, tree(), limited)
        timeline.settle()
        assert (state("shop/c"), state("shop/d")) == ("active", "deleting")

    def test_a_confirmed_plan_prunes_only_what_it_showed(self, shop):
        shown = plan(shop, tree("abc"), prune=PRUNE).fingerprint()
        put(shop, spec("shop/new"))
        with pytest.raises(PlanChanged):
            apply(shop, tree("abc"), prune=PRUNE, confirmed=shown)


def test_a_large_write_waits_for_approval_and_is_then_sent_again(shop):
    set_threshold(shop, 2, actor=TESTER)
    assert "needs a second person" in plan(shop, tree(retention="7d")).approval
    with pytest.raises(ApprovalNeeded):
        apply(shop, tree(retention="7d"))
    approve(Approval.objects.get(), actor=Actor.unlimited("second"))
    assert apply(shop, tree(retention="7d")).plan.counts()["update"] == 4


def test_a_summary_puts_one_risk_before_many_changes(region):
    names = [f"{number:03}" for number in range(60)]
    apply(region, tree(names).replace("replication: 1", "replication: 3"))
    text = tree(names, "60d").replace("replication: 1", "replication: 3") + "  replication: 2\n"

    report = plan(region, text)

    assert [(each.field, each.risk, len(each.journals), each.commonest) for each in report.by_field] == [
        ("replication", "lowers the replication", 1, "3 -> 2"),
        ("fragment.retention", "", 60, "30d -> 60d"),
    ]
    assert report.riskiest_first()[0].name == "shop/059"


def test_a_region_is_removed_with_its_standards_and_prunes(timeline):
    east = add_region("east")
    save_standard(east, {"name": "any", "selector": "", "require": "replication>=1"}, actor=TESTER)
    apply(east, tree())
    apply(east, "{}", prune=PRUNE, grace="0s", allow_empty=True, allow_most=True)
    timeline.settle()

    remove_region(east)

    assert not Dropping.objects.exists()


def test_a_journal_that_is_back_is_spared_while_the_rest_waits_for_approval(shop, timeline):
    apply(shop, tree("abc"), prune=PRUNE)
    timeline.settle()
    set_threshold(shop, 1, actor=TESTER)
    with pytest.raises(ApprovalNeeded, match="deletion of 1 that are back"):
        apply(shop, tree(retention="60d"), prune=PRUNE)
    timeline.advance("2d")
    assert (state("shop/d"), retention("shop/a")) == ("active", 30)


def test_undoing_an_update_leaves_the_earlier_one_kept(shop, timeline):
    act(shop, "update", "shop/a", update={"fragment.retention": "90d"})
    second = act(shop, "update", selector="name=shop/a", update={"fragment.retention": "120d"}).operation
    timeline.settle()
    operations.undo(second, actor=TESTER)
    timeline.settle()
    apply(shop, tree())
    assert retention("shop/a") == 90
