import pytest

from journals.actions.updates import parse_update
from journals.spec.errors import SpecError
from journals.spec.yaml_loader import load_yaml
from tests.support.acting import act, stored
from tests.support.journals import put, spec


def with_stores(name, *stores):
    journal = spec(name)
    journal.fragment.stores.extend(stores)
    return journal


def typed(text):
    return parse_update(load_yaml(text)[0], "update")


def test_a_store_is_put_first_and_each_journal_keeps_its_own(region, timeline):
    put(
        region,
        with_stores("shop/a", "s3://old-a/"),
        with_stores("shop/b", "s3://old-b/", "s3://new/"),
        with_stores("shop/c"),
    )

    act(region, "update", selector="prefix=shop/", update={"fragment": {"first_store": "s3://new/"}})
    timeline.settle()

    assert [list(stored(f"shop/{part}").spec.fragment.stores) for part in "abc"] == [
        ["s3://new/", "s3://old-a/"],
        ["s3://new/", "s3://old-b/"],
        ["s3://new/"],
    ]


def test_a_preview_says_when_a_store_is_dropped(region):
    put(region, with_stores("shop/a", "s3://old/"))

    def risks(update):
        (effect,) = act(region, "update", "shop/a", update=update, preview=True).sample
        return [change.risk for change in effect.diff]

    assert risks({"fragment.stores": ["s3://new/"]}) == ["drops the store s3://old/"]
    assert risks({"fragment.first_store": "s3://new/"}) == [""]


@pytest.mark.parametrize(
    "text, update",
    [
        ("fragment.retention: 30d", {"fragment.retention": "30d"}),
        ("fragment.retention: 2 weeks", {"fragment.retention": "14d"}),
        ("fragment.retention: 0", {"fragment.retention": "0s"}),
        ("fragment.length: 256 MiB", {"fragment.length": 2**28}),
        ("fragment.compression_codec: snappy", {"fragment.compression_codec": "SNAPPY"}),
        ("labels.tier=cold", {"labels.tier": ["cold"]}),
        ("labels.tag=a\nlabels.tag=b\nreplication = 2", {"labels.tag": ["a", "b"], "replication": 2}),
        ("fragment.stores: s3://a/, gs://b/", {"fragment.stores": ["s3://a/", "gs://b/"]}),
        ("fragment.stores: ['s3://a/?x=1,2', s3://b/]", {"fragment.stores": ["s3://a/?x=1,2", "s3://b/"]}),
    ],
)
def test_an_update_is_read_as_people_type_it(text, update):
    assert typed(text) == parse_update(update, "update") == update


@pytest.mark.parametrize(
    "update, cause",
    [
        ({"fragment.retention": 604800000}, "with its unit"),
        (load_yaml("fragment.retention: 604800")[0], "is not a duration"),
        ({"fragment.retention": "-1h"}, "is negative"),
        ({"fragment": {"retention": "1h"}, "fragment.retention": "2h"}, "twice"),
        ({"fragment.first_store": "s3://a/", "fragment.stores": ["s3://b/"]}, "just one of them"),
        ({"fragment.first_store": "s3://a/,s3://b/"}, "one URL"),
        ({"fragment.first_store": "bucket"}, "is not a store"),
        ({"fragment.stores": ""}, "is not a store"),
        ({"fragment.path_postfix_template": "{{ .Spool.Frist }}"}, "Frist"),
        ("cold", "expected FIELD=VALUE"),
    ],
)
def test_an_update_with_a_slip_is_refused(update, cause):
    with pytest.raises(SpecError, match=cause):
        parse_update(update, "update")
