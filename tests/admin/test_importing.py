from django.core.files.uploadedfile import SimpleUploadedFile

from journals.models import Journal
from journals.spec.trees import write_tree
from tests.admin.conftest import JOURNALS, signed_in, text_of
from tests.control.test_files import tree as shop
from tests.support.acting import act, state
from tests.support.journals import put, spec

IMPORT = f"{JOURNALS}import/"


def tree(*specs, revision=-1):
    return write_tree((each, revision) for each in specs)


def test_a_plan_is_applied_only_while_it_is_still_the_plan(region, operator):
    put(region, spec("shop/orders", env="qa"))
    text = tree(spec("shop/orders", env="prod"))
    planned = operator.post(IMPORT, {"text": text}).context["fingerprint"]
    put(region, spec("shop/orders", env="qa", owner="someone"))

    outdated = operator.post(IMPORT, {"text": text, "confirmed": planned})
    assert "This is the new plan" in outdated.text and "<del>someone</del>" in outdated.text
    assert ("env", "qa") in Journal.objects.get().labels

    operator.post(IMPORT, {"text": text, "confirmed": outdated.context["fingerprint"]})
    assert Journal.objects.get().labels == (("env", "prod"),)


def test_one_problem_keeps_the_whole_file_from_being_applied(region, operator):
    put(region, spec("shop/orders"))
    text = tree(spec("shop/clicks"), spec("shop/orders", env="prod"), revision=0)
    plan = operator.post(IMPORT, {"text": text})
    assert "shop/orders already exists" in plan.text and "Apply" not in text_of(plan)
    operator.post(IMPORT, {"text": text, "confirmed": plan.context["fingerprint"]})
    assert Journal.objects.count() == 1


def test_overwrite_lets_a_journal_with_no_revision_replace_a_stored_one(region, operator):
    put(region, spec("shop/orders"))
    form = {"text": tree(spec("shop/orders", env="prod"), revision=0), "overwrite": "on"}
    operator.post(IMPORT, form | {"confirmed": operator.post(IMPORT, form).context["fingerprint"]})
    assert Journal.objects.get().labels == (("env", "prod"),)


def test_a_file_saved_on_windows_has_the_plan_of_a_clean_one(region, operator):
    text = tree(spec("shop/orders"))
    file = SimpleUploadedFile("tree.yaml", text.replace("\n", "\r\n").encode("utf-8-sig"))
    uploaded, pasted = (operator.post(IMPORT, form).context for form in ({"file": file}, {"text": text}))
    assert uploaded["fingerprint"] == pasted["fingerprint"]


def test_pasting_and_uploading_at_once_is_refused(region, operator):
    form = {"text": tree(spec("shop/orders")), "file": SimpleUploadedFile("tree.yaml", b"name: other")}
    assert "and not both" in operator.post(IMPORT, form).text


def confirm(client, form):
    return client.post(IMPORT, form | {"confirmed": client.post(IMPORT, form).context["fingerprint"]})


def test_one_risk_among_many_changes_comes_first_and_the_rest_is_paged(region, operator):
    names = [f"{number:03}" for number in range(60)]
    confirm(operator, {"text": shop(names, more="flags: O_RDWR\n")})
    form = {"text": shop(names, "60d", "flags: O_RDWR\n") + "  flags: O_WRONLY\n", "overwrite": "on"}

    first, second = (operator.post(IMPORT, form | {"page": page}) for page in (1, 2))

    text = text_of(first)
    assert text.index("This stops reads") < text.index("30d -> 60d")
    assert first.context["rows"][0][1] == "shop/059"
    assert sorted(row[1][5:] for page in (first, second) for row in page.context["rows"]) == names


def test_a_viewer_can_plan_but_not_apply(region):
    viewer = signed_in("viewer")
    plan = viewer.post(IMPORT, {"text": shop(), "prune": "prefix=shop/"})
    assert "4 to create" in text_of(plan) and 'name="confirmed"' not in plan.text
    assert confirm(viewer, {"text": shop()}).status_code == 403
    assert not Journal.objects.exists()


def test_a_revision_problem_has_its_line_and_a_way_on(region, operator):
    put(region, spec("shop/b"))
    text = text_of(operator.post(IMPORT, {"text": shop()}))
    assert "Line 6: journal shop/b already exists" in text and "tick “Let a journal with no revision" in text


def test_an_export_with_a_journal_in_its_grace_is_imported_again(region, operator):
    confirm(operator, {"text": shop()})
    act(region, "delete", "shop/d")
    export = write_tree((each.spec, each.mod_revision) for each in Journal.objects.order_by("name"))
    assert "4 unchanged" in text_of(operator.post(IMPORT, {"text": export}))


def test_applying_a_plan_lifts_no_freeze(region, operator):
    confirm(operator, {"text": shop()})
    act(region, "freeze", "shop/a")
    confirm(operator, {"text": shop(retention="60d"), "overwrite": "on", "force": "on"})
    assert (state("shop/a"), Journal.objects.get(name="shop/a").spec.fragment.retention.seconds) == (
        "frozen",
        60 * 86400,
    )


def test_a_prune_asks_before_it_takes_most(region, operator, timeline):
    confirm(operator, {"text": shop()})
    form = {"text": shop("a"), "prune": "prefix=shop/"}

    assert "would delete 3 of 4 matches" in text_of(confirm(operator, form))
    done = confirm(operator, form | {"allow_most": "on"})

    timeline.settle()
    assert "/operation/" in done["Location"] and (state("shop/a"), state("shop/b")) == ("active", "deleting")
