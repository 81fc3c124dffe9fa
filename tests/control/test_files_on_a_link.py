import pytest
from django.core.management import CommandError

from journals.content.shards import ask_consumers
from journals.control.standards import find_breaches, save_standard
from journals.errors import ContentLeft
from journals.spec.errors import SpecError
from journals.spec.trees import write_tree
from tests.admin.conftest import JOURNALS, signed_in
from tests.api.client import Api
from tests.cluster.conftest import fake_consumer, shards  # noqa: F401
from tests.content.test_use import consumer  # noqa: F401
from tests.control.test_files import apply, plan
from tests.link.conftest import eu, fake, gazette  # noqa: F401
from tests.shell.test_journals import run
from tests.support.acting import act, state
from tests.support.gazette import SOURCE_LABELS
from tests.support.journals import TESTER

CONTENT = b"x" * 499 + b"\n"


@pytest.fixture
def link(eu):  # noqa: F811
    eu.sync()
    return eu


@pytest.fixture
def brokers(gazette):  # noqa: F811
    return gazette


def tree(*specs):
    return write_tree((spec, 0) for spec in specs)


def test_a_pruned_journal_comes_back_whole_or_goes_with_its_content_stored(link, brokers, timeline):
    specs = [brokers.spec(name, team="shop") for name in "abcd"]
    back, gone = specs[2].name, specs[3].name
    apply(link.region, tree(*specs))
    for name in back, gone:
        brokers.append(name, CONTENT)
    link.sync()

    apply(link.region, tree(*specs[:2]), prune="team=shop", grace="1h")
    timeline.settle()
    assert (state(back), state(gone)) == ("deleting", "deleting")
    apply(link.region, tree(*specs[:3]), prune="team=shop")
    link.finish_deleting(timeline)

    brokers.append(back, CONTENT)
    assert (brokers.read(back), brokers.stored_content(gone), state(gone)) == (CONTENT * 2, CONTENT, "gone")
    link.sync()
    assert not plan(link.region, tree(*specs[:3]), prune="team=shop", check=True).has_drift
    with pytest.raises(ContentLeft):
        apply(link.region, tree(*specs))
    assert apply(link.region, tree(*specs), reuse_content=True).plan.counts()["create"] == 1


def test_a_delete_in_a_file_reports_that_removal_follows(link, brokers):
    spec = brokers.spec("a")
    apply(link.region, tree(spec))
    brokers.append(spec.name, CONTENT)
    link.sync()
    text = f"{{name: {spec.name}, delete: true, revision: -1}}"

    assert apply(link.region, text).plan.removals_to_follow == [spec.name]
    assert not plan(link.region, text, check=True).has_drift


def test_an_update_is_kept_and_a_change_on_the_cluster_is_drift_and_a_breach(link, brokers):
    spec = brokers.spec("a", tier="hot", owner="shop")
    apply(link.region, tree(spec))
    fields = {"name": "owned", "selector": "tier", "require": "labels.owner!=unset", "enforce": True}
    standard = save_standard(link.region, fields, actor=TESTER)
    act(link.region, "update", spec.name, update={"labels.tier": "cold"})
    link.sync()
    assert not plan(link.region, tree(spec), check=True).has_drift

    brokers.put(brokers.spec("a", tier="cold"))
    link.sync()

    assert [breach.journal for breach in find_breaches(link.region, [standard], actor=TESTER)] == [spec.name]
    apply(link.region, tree(spec))
    assert link.journal(spec.name).labels == (("owner", "shop"), ("tier", "cold"))


def test_an_unusual_template_is_the_brokers_to_judge(link, brokers):
    spec = brokers.spec("a")
    spec.fragment.path_postfix_template = "{{ len .Name }}"
    assert apply(link.region, tree(spec)).plan.steps
    spec.fragment.path_postfix_template = "{{ .Spool.Frist }}"
    with pytest.raises(SpecError, match="Frist"):
        apply(link.region, tree(spec))


def test_a_journal_that_a_shard_uses_is_not_pruned(link, brokers, shards, consumer):  # noqa: F811
    specs = [brokers.spec(name, team="shop", **SOURCE_LABELS) for name in "abc"]
    apply(link.region, tree(*specs))
    shards.add(specs[2].name, disable=True)
    ask_consumers(link.region)

    report = apply(link.region, tree(*specs[:2]), prune="team=shop")

    assert (report.operation, report.dropped.left) == (None, {specs[2].name: "may be in use by a shard"})


def test_each_interface_asks_before_a_deleted_journals_content_is_reused(link, brokers, timeline, tmp_path):
    spec, file = brokers.spec("a"), tmp_path / "tree.yaml"
    apply(link.region, tree(spec))
    brokers.append(spec.name, CONTENT)
    link.sync()
    file.write_text(f"{{name: {spec.name}, delete: true, revision: -1}}")
    assert "Removal follows for 1" in run("journals", "apply", file, "--region=eu")
    link.finish_deleting(timeline)
    file.write_text(tree(spec))
    api, browser = Api("ada", "operator"), signed_in("operator")

    for query, problems in ("", 1), ("?reuse_content=true", 0):
        assert (
            api.post(f"/api/v1/regions/eu/plan/{query}", file.read_bytes())["counts"]["problems"] == problems
        )
    for form, is_refused in ({}, True), ({"reuse_content": "on"}, False):
        page = browser.post(f"{JOURNALS}import/?region=eu", {"text": tree(spec)} | form)
        assert ("To agree, tick" in page.text) == is_refused
    with pytest.raises(CommandError, match="agree to reuse it with --reuse-content"):
        run("journals", "apply", file, "--region=eu")
    assert "1 created" in run("journals", "apply", file, "--region=eu", "--reuse-content")
