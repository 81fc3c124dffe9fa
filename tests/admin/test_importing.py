from django.core.files.uploadedfile import SimpleUploadedFile

from journals.models import Journal
from journals.spec.trees import write_tree
from tests.admin.conftest import JOURNALS, text_of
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
