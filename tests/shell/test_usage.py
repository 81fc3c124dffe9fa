import io
import json

import pytest
from django.core.management import CommandError, call_command

from journals.catalog.regions import edit_region
from journals.content.sweeping import sweep_region
from journals.control.demo import load_demo
from journals.models.audit import AuditEntry
from journals.models.usage import Consumer, DailyTotal, Reading
from tests.content.conftest import eu, fake, fake_consumer, gazette, shards  # noqa: F401
from tests.support.gazette import SOURCE_LABELS

# ruff: noqa: F811


def run(*arguments):
    out, err = io.StringIO(), io.StringIO()
    call_command(*arguments, stdout=out, stderr=err)
    return out.getvalue(), err.getvalue()


def records(*arguments):
    return [json.loads(line) for line in run("journals", *arguments, "-o", "json")[0].splitlines()]


@pytest.fixture
def demo(region):
    load_demo()


def test_a_list_is_narrowed_and_sorted_by_usage_that_says_it_is_an_example(demo):
    found = records("list", "--where", "idle>20d", "--where", "replication<3", "--sort", "-bytes")
    assert {each["name"] for each in found} == {"scratch/load-test", "scratch/schema-trial"}
    assert found[0]["usage"]["bytes"] > found[1]["usage"]["bytes"] and found[0]["usage"]["example"]
    table, note = run("journals", "list", "--sort", "-idle", "--limit", "1")
    heading, row = table.splitlines()
    assert heading.split() == ["NAME", "STATE", "REVISION", "SIZE", "WRITTEN", "LABELS"]
    assert row.startswith("tenants/cedar/") and " MiB " in row and "example" in note


@pytest.mark.parametrize("field", ["held", "labels.tenant"])
def test_a_descending_sort_is_not_taken_for_an_option(demo, field):
    assert len(records("list", "--sort", f"-{field}")) == 19


def test_a_hold_is_shown_and_can_be_asked_for(demo):
    run("journals", "schedule", "scratch/load-test", "hold", "--reason", "audit")
    [held] = records("list", "--where", "held=true")
    assert (held["name"], held["hold"]["reason"], held["wait_reason"]) == ("scratch/load-test", "audit", None)
    assert run("journals", "list")[0].count("(held)") == 1


def test_a_field_in_a_selector_points_to_where(demo):
    assert "For the field, use --where" in run("journals", "list", "-l", "replication=1")[1]


def test_totals_by_label_and_by_prefix_add_up_to_the_whole(demo):
    [whole] = records("usage")
    tenants, folders = records("usage", "--by", "tenant"), records("usage", "--by", "prefix")
    assert [each["key"] for each in tenants] == ["alder", None, "birch", "cedar"]
    assert [each["key"] for each in folders] == ["tenants/", "scratch/", "recovery/"]
    assert sum(each["bytes"] for each in tenants) == sum(each["bytes"] for each in folders) == whole["bytes"]
    inside = records("usage", "--by", "prefix", "--prefix", "scratch/")
    assert {each["key"] for each in inside} == {"scratch/load-test", "scratch/schema-trial"}
    assert records("usage", "--daily")[-1]["bytes"] == whole["bytes"]


def test_linking_discards_the_examples(demo, region):
    edit_region(region, gazette_address="broker.invalid:8080")
    assert not (Reading.objects.exists() or DailyTotal.objects.exists() or Consumer.objects.exists())
    assert records("usage") == [
        {"journals": 19, "unknown": 19, "bytes": None, "fragments": None, "written_at": None}
    ]
    assert {(each["usage"], each["usage_unknown"]) for each in records("list")} == {
        (None, "it has not been swept yet")
    }


def test_a_consumer_is_added_shown_on_its_journals_and_removed(eu, gazette, shards, monkeypatch):
    name = gazette.create("one", **SOURCE_LABELS)[0].name
    gazette.append(name, b"{}\n")
    shard, _ = shards.add(name, disable=True)
    eu.sync()
    assert "hides shards" in run("regions", "edit", "eu", "--consumer", shards.address)[0]
    assert "Other shards may use it" in run("journals", "usage", name, "--region", "eu")[0]

    monkeypatch.setenv("SHARD_KEYS", gazette.broker.keys)
    again = ["--consumer", f"http://{shards.address}", "--consumer-keys-from", "SHARD_KEYS"]
    assert f"Consumer {shards.address} has" in run("regions", "edit", "eu", *again)[0]
    sweep_region(eu.region)
    shown, note = run("journals", "usage", name, "--region", "eu")
    assert shown.startswith("3 B in 1 fragment(s), of which 3 B is not stored yet.") and "last swept" in note
    assert shown.splitlines()[-1].split() == [shard, shards.address, "source", "disabled"]

    run("regions", "edit", "eu", "--remove-consumer", shards.address)
    assert records("usage", name, "--region", "eu")[0]["shards"] == []
    assert AuditEntry.objects.filter(action="consumer.remove", subject=shards.address).exists()


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        ("journals list --where size>1", "where: 'size' is not a field"),
        ("journals list --sort size", "sort: 'size' is not a field"),
        ("journals list --where idle>1d --watch", "takes neither --where"),
        ("journals usage --by a=b", "by: .*'a=b'"),
        ("journals usage --daily -l env=prod", "go with totals"),
        ("regions edit default --consumer consumer.invalid:1", "only to a region that has a Gazette address"),
        ("regions add eu --gazette broker.invalid:1 --consumer nonsense", "consumer: expected HOST:PORT"),
        ("regions edit default --remove-consumer consumer.invalid:1", "has no consumer at"),
        ("regions edit default --consumer-keys-from KEYS", "needs the --consumer"),
    ],
)
def test_a_bad_request_names_its_cause_and_changes_nothing(region, line, problem):
    with pytest.raises(CommandError, match=problem):
        run(*line.split())
    assert not AuditEntry.objects.exists()
