import json

import pytest

from journals.spec.diff import FieldChange, diff_specs
from journals.spec.documents import spec_from_dict, spec_to_dict
from journals.spec.errors import SpecError
from journals.spec.journal_pb2 import JournalSpec
from journals.spec.sizes import format_size, parse_size
from tests.spec.answers import rows, valid_spec


def test_every_valid_spec_survives_json_with_gazettes_bytes():
    for row in (row for row in rows("specs") if row["valid"]):
        document = spec_to_dict(JournalSpec.FromString(bytes.fromhex(row["spec_hex"])))
        assert spec_from_dict(json.loads(json.dumps(document))).SerializeToString().hex() == row["spec_hex"]


def test_a_partial_spec_is_read_and_written_with_every_field():
    assert spec_to_dict(spec_from_dict({"labels": {"tag": ["b", "a"]}, "fragment": {"retention": "7d"}})) == {
        "name": "",
        "replication": 0,
        "labels": [{"name": "tag", "value": "a"}, {"name": "tag", "value": "b"}],
        "fragment": {
            "length": 0,
            "compression_codec": "INVALID",
            "stores": [],
            "refresh_interval": "0s",
            "retention": "168h0m0s",
            "flush_interval": "0s",
            "path_postfix_template": "",
        },
        "flags": "NOT_SPECIFIED",
        "max_append_rate": 0,
    }


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ([], "a list is not allowed"),
        (
            {"name": "shop/a", "replicas": 1},
            "journal 'shop/a': 'replicas' is not a field (did you mean replication?)",
        ),
        ({"replication": True}, "replication: True is not allowed"),
        ({"replication": 2**31}, "fits 32 bits"),
        ({"max_append_rate": float("nan")}, "max_append_rate: nan"),
        ({"flags": -1}, "flags: -1 is not allowed; expected one of NOT_SPECIFIED"),
        ({"fragment": {"retention": "3600"}}, "fragment.retention: '3600' is not a duration"),
        ({"fragment": {"length": "256 MiB"}}, "with no unit"),
        ({"fragment": {"stores": "s3://b/"}}, "expected a list of URLs"),
        (
            {"labels": {"version": 1.10}},
            "for the label 'version', 1.1 is not allowed; expected text in quotes",
        ),
        ({"labels": [{"name": "aa", "value": "\ud800"}]}, "not valid Unicode"),
        ({"labels": [{"name": "aa", "prefix": True}]}, "only a selector"),
    ],
)
def test_a_malformed_document_is_refused(data, message):
    with pytest.raises(SpecError) as caught:
        spec_from_dict(data)
    assert message in str(caught.value)


def test_a_diff_holds_only_what_changed():
    before = valid_spec(labels={"env": "dev", "same": "1", "tag": ["a", "b"]})
    after = valid_spec(
        labels={"env": "prod", "same": "1", "bare": ""},
        fragment={"retention": "1h"},
        suspend={"level": "FULL"},
    )
    assert diff_specs(before, before) == []
    assert diff_specs(before, after) == [
        FieldChange("fragment.retention", "", "1h0m0s"),
        FieldChange("suspend.level", "", "FULL"),
        FieldChange("suspend.offset", "", "0"),
        FieldChange("labels.bare", "", '""'),
        FieldChange("labels.env", "dev", "prod"),
        FieldChange("labels.tag", "a, b", ""),
    ]


def test_a_creation_and_a_deletion_show_each_field_that_is_set():
    created = diff_specs(None, valid_spec())
    assert [change.after for change in created] == ["1", "1024", "GZIP", "5m0s"]
    assert diff_specs(valid_spec(), None) == [FieldChange(one.field, one.after, "") for one in created]


@pytest.mark.parametrize(
    ("typed", "size", "shown"),
    [
        ("256 MiB", 2**28, "256 MiB"),
        (" 1.5gi", 3 * 2**29, "1536 MiB"),
        ("10MB", 10**7, "10 MB"),
        ("1025", 1025, "1025 B"),
        ("0", 0, "0 B"),
    ],
)
def test_sizes_are_read_and_shown_exactly(typed, size, shown):
    assert parse_size(typed) == parse_size(shown) == size
    assert format_size(size) == shown


@pytest.mark.parametrize("typed", ["", "256M", "1,024", "-1", "0.3 KiB", "9999999999 TiB"])
def test_an_unclear_size_is_refused(typed):
    with pytest.raises(SpecError, match="expected"):
        parse_size(typed)
