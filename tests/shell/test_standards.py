import io
import json
import shlex

import pytest
from django.core.management import CommandError

from journals.models.audit import AuditEntry
from journals.models.standard import Standard
from tests.shell.test_journals import run
from tests.support.acting import act, add_tenant, stored

ADD = ["standards", "add", "durable", "-l", "env=prod", "--require"]


def check(*options):
    out = io.StringIO()
    with pytest.raises(CommandError) as failure:
        run("standards", "check", *options, out=out)
    assert failure.value.returncode == 3
    return out.getvalue().splitlines()


def test_check_lists_the_breaches_and_its_commands_mend_them(region):
    first, second = add_tenant(region, "acme", 2, env="prod", old="yes")
    (other,) = add_tenant(region, "globex", 1, env="qa")
    act(region, "update", second, update={"fragment.retention": "90d", "replication": 5})
    require = "replication>=3, fragment.retention<=30d, labels.old=unset, fragment.stores=s3://b/"
    assert "2 journal(s) break it" in run(*ADD, require, "--require", "fragment.length>=1MiB", "--enforce")

    lines = check()

    assert ["durable", first, "replication>=3", "1"] in [line.split() for line in lines]
    for command in (line for line in lines if line.startswith("  journals")):
        run(*shlex.split(command.removesuffix("--preview")))
    assert run("standards", "check") == "No journal breaks a standard.\n"
    assert [stored(name).spec.replication for name in (first, second, other)] == [3, 5, 1]


def test_a_standard_on_age_or_usage_is_checked_but_cannot_be_enforced(region):
    (name,) = add_tenant(region, "acme", 1, env="prod")
    with pytest.raises(CommandError, match="bytes is not part of a spec"):
        run(*ADD, "bytes<1GiB", "--enforce")
    run(*ADD, "bytes<1GiB, age<1d")

    assert [json.loads(line) for line in check("durable", "-o", "json")] == [
        {"standard": "durable", "journal": name, "condition": "bytes<1GiB", "found": "unknown"}
    ]


def test_standards_are_edited_exported_removed_and_imported(region, tmp_path):
    run(*ADD, "replication >= 3")
    with pytest.raises(CommandError, match="already has a standard durable"):
        run(*ADD, "replication>=2")
    run("standards", "edit", "durable", "--enforce")
    (file := tmp_path / "standards.yaml").write_text(run("standards", "export"))
    run("standards", "remove", "durable")
    assert run("standards", "list", "-o", "json") == ""

    for _ in range(2):
        assert run("standards", "import", file) == "Standard durable is enforced. No journal breaks it.\n"

    listed = {"name": "durable", "selector": "env=prod", "require": "replication>=3", "enforce": True}
    assert json.loads(run("standards", "list", "-o", "json")) == listed
    actions = AuditEntry.objects.order_by("id").values_list("action", flat=True)
    assert list(actions) == ["standard.add", "standard.edit", "standard.remove", "standard.add"]


@pytest.mark.parametrize(
    "entry, cause",
    [
        ("{name: one, selector: '', require: replication>=2}", "line 3: name: 'one' is given twice"),
        ("{name: two, require: replication>=2}", "line 3: selector: is missing"),
        ("{name: two, selector: '', require: replicas>=2}", "line 3: require: 'replicas' is not a field"),
        ("{name: two, selector: '', require: ''}", "line 3: require: is missing"),
        ("{name: two, enforce: }", "line 3: enforce: is empty"),
        ("{name: two, enforced: true}", r"line 3: 'enforced' is not a field \(did you mean enforce"),
    ],
)
def test_a_file_with_one_fault_imports_nothing(region, tmp_path, entry, cause):
    good = "{name: one, selector: env=prod, require: [replication>=3, labels.owner!=unset]}"
    (file := tmp_path / "standards.yaml").write_text(f"standards:\n- {good}\n- {entry}\n")
    with pytest.raises(CommandError, match=cause):
        run("standards", "import", file)
    assert not Standard.objects.exists()
