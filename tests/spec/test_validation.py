import pickle

import pytest

from journals.spec.edits import Edit, edits_from_request, request_from_edits, validate_edits
from journals.spec.errors import SpecError
from journals.spec.journal_pb2 import ApplyRequest, JournalSpec
from journals.spec.labels import labels_of, set_labels
from journals.spec.validation import MAX_LABELS, MAX_SPEC_BYTES, validate_name, validate_spec
from tests.spec.answers import rows, valid_spec

TEMPLATE = "fragment.path_postfix_template"


def fault(spec):
    try:
        validate_spec(spec)
    except SpecError as error:
        return error.field
    return None


def test_specs_are_judged_as_gazette_judges_them():
    for row in rows("specs"):
        spec = JournalSpec.FromString(bytes.fromhex(row["spec_hex"]))
        # The rest of a template is judged only when it is set: see test_templates.
        if row["field"] != TEMPLATE:
            assert fault(spec) == fault(spec) == row["field"], row  # The second answer comes from the caches.


def test_an_error_names_the_journal_the_field_the_value_and_what_is_allowed():
    with pytest.raises(SpecError) as caught:
        validate_edits([Edit("shop/orders", valid_spec(replication=9), None, line=7)])
    message = "line 7: journal 'shop/orders': replication: 9 is not allowed; expected 1 to 5"
    assert str(caught.value) == str(pickle.loads(pickle.dumps(caught.value))) == message


def test_an_error_shortens_and_escapes_what_it_quotes():
    with pytest.raises(SpecError) as caught:
        validate_spec(valid_spec("\x1b[2J\n" + "x" * 100_000))
    assert str(caught.value).isprintable() and len(str(caught.value)) < 800


@pytest.mark.parametrize("name", ["../a", "../..", "a/.b", "a/...", "\U00031350"])
def test_unusual_names_that_gazette_takes_are_valid(name):
    assert fault(valid_spec(name)) is None


@pytest.mark.parametrize(
    "name", ["a/../b", "./abc", "abc/.", "abcd\n", "abcd;meta", "cafe\u0301", "abc\ud800"]
)
def test_unclean_names_are_refused(name):
    with pytest.raises(SpecError, match="name: "):
        validate_name(name)


@pytest.mark.parametrize(
    ("store", "valid"),
    [
        ("S3://b:80/p%2F", True),
        ("s3://[fe80::1%25en0]:9/", True),
        ("file:/a/", True),
        ("s3://b:x/", False),
        ("s3://[1.2.3.4]/", False),
        ("s3://b/#\0", False),
    ],
)
def test_stores_are_parsed_as_go_parses_urls(store, valid):
    assert fault(valid_spec(fragment={"stores": [store]})) == (None if valid else "fragment.stores[0]")


@pytest.mark.parametrize(
    ("template", "valid"),
    [
        ('{{ "}}" }}{{ `{{` }}{{ \'"\' }}{{ "(" }}', True),
        ("{{- /* {{ end }} */ -}}", True),
        ("{{if 1}}a{{else if 2}}b{{else}}c{{end}}", True),
        ('{{define "a"}}{{range .}}{{end}}{{end}}', True),
        ("{{ .Name }/{{ .Name }}", False),
        ("{{- -}}", False),
        ("{{ (len .Name }}", False),
        ("{{if}}{{end}}", False),
        ("{{else}}", False),
        ("{{if 1}}{{else}}{{else}}{{end}}", False),
        ("a\0", False),
    ],
)
def test_a_template_must_be_closed_and_balanced(template, valid):
    assert fault(valid_spec(fragment={"path_postfix_template": template})) == (None if valid else TEMPLATE)


@pytest.mark.parametrize(("seconds", "nanos"), [(10**10, 0), (1, -1), (0, 10**9)])
def test_a_duration_that_a_broker_could_not_decode_is_refused(seconds, nanos):
    spec = valid_spec()
    spec.fragment.retention.seconds, spec.fragment.retention.nanos = seconds, nanos
    assert fault(spec) == "fragment.retention"


def test_labels_and_bytes_are_limited():
    values = [str(number) for number in range(MAX_LABELS + 1)]
    assert fault(valid_spec(labels={"tag": values[1:]})) is None
    assert fault(valid_spec(labels={"tag": values})) == "labels"
    with pytest.raises(SpecError, match="at most 262,144"):
        validate_spec(valid_spec(fragment={"path_postfix_template": "x" * MAX_SPEC_BYTES}))


def test_set_labels_sorts_and_drops_repeats():
    spec = valid_spec(labels={"old": "1"})
    set_labels(spec, [("bb", "2"), ("aa", "9"), ("aa", "10"), ("bb", "2")])
    assert labels_of(spec) == (("aa", "10"), ("aa", "9"), ("bb", "2"))


@pytest.mark.parametrize(
    ("edits", "problem"),
    [
        ([Edit("shop/orders", None, 0)], "a delete needs"),
        ([Edit("shop/orders;meta", None, None)], "contains ';'"),
        ([Edit("shop/orders", None, -2)], "-2 is not allowed"),
        ([Edit("shop/orders", None, 2**63)], "is not allowed"),
        ([Edit("shop/other", valid_spec(), 0)], "the same name"),
        ([Edit("shop/orders", valid_spec(), 0), Edit("shop/orders", None, None)], "given twice"),
        ([Edit("shop/orders", None, None)] * 1_000_001, "at most 1,000,000"),
    ],
)
def test_a_bad_batch_is_refused(edits, problem):
    with pytest.raises(SpecError, match=problem):
        validate_edits(edits)


def test_a_request_becomes_edits_whose_specs_encode_one_way():
    sparse = valid_spec()
    sparse.ClearField("labels")
    sparse.fragment.ClearField("retention")
    sparse.MergeFromString(b"\x78\x01")  # A field that Almanac does not know.
    changes = [{"upsert": sparse}, {"delete": "shop/old", "expect_mod_revision": -1}]
    upsert, delete = edits_from_request(ApplyRequest(changes=changes))
    assert (upsert.spec.SerializeToString(), upsert.expected_revision) == (
        valid_spec().SerializeToString(),
        0,
    )
    assert delete == Edit("shop/old", None, None)


@pytest.mark.parametrize("change", [{}, {"upsert": {}, "delete": "shop/old"}])
def test_a_change_is_an_upsert_or_a_delete(change):
    with pytest.raises(SpecError, match=r"changes\[0\]: .*expected exactly one"):
        edits_from_request(ApplyRequest(changes=[change]))


def test_edits_survive_the_wire():
    edits = [Edit("shop/orders", valid_spec(), 0), Edit("shop/old", None, None), Edit("shop/gone", None, 7)]
    assert edits_from_request(ApplyRequest.FromString(request_from_edits(edits).SerializeToString())) == edits
