from contextlib import suppress
from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from journals.spec.conditions import FIELDS, Facts, Sort, parse_conditions, parse_sort
from journals.spec.errors import SpecError
from tests.support.journals import spec

JOURNAL = spec("shop/orders", [("team", "a"), ("team", "b"), ("odd", "unset"), ("bare", "")])
JOURNAL.fragment.stores.extend(["s3://new/?find=a&replace=b", "s3://old/"])
JOURNAL.fragment.path_postfix_template = '{{ .Spool.FirstAppendTime.Format "2006,01" }}'
FACTS = Facts("frozen", False, timedelta(days=90), timedelta(days=31), 2**31, 0)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", True),
        ("replication<3", True),
        (" replication >= 3 ,", False),
        ("replication==1", True),
        ("fragment.length=1KiB", True),
        ("fragment.refresh_interval<=1 minute", True),
        ("fragment.retention=unset", True),
        ("fragment.retention=0s", True),
        ("fragment.retention!=30d", True),
        ("fragment.retention<30d", False),
        ("fragment.retention>=30d", False),
        ("fragment.compression_codec=none", True),
        ("flags=NOT_SPECIFIED", True),
        ("fragment.stores=s3://new/?find=a&replace=b", True),
        ("fragment.stores!=s3://old/", False),
        (
            'fragment.path_postfix_template="{{ .Spool.FirstAppendTime.Format ""2006,01"" }}", held=false',
            True,
        ),
        ("labels.team=b", True),
        ("labels.team!=b", False),
        ("labels.owner=unset", True),
        ("labels.owner!=unset", False),
        ("labels.odd=unset", False),
        ('labels.odd="unset"', True),
        ('labels.bare=""', True),
        ('labels.owner=""', False),
        ("state=frozen, age>12w", True),
        ("idle>30d, bytes>1GiB", True),
        ("idle>30d, bytes>2GiB", False),
        ("fragments=0", True),
    ],
)
def test_a_value_is_read_as_its_field_s_type(text, expected):
    assert parse_conditions(text).matches(JOURNAL, FACTS) is expected


@pytest.mark.parametrize("text", ["bytes=0", "bytes!=0", "bytes<1GiB", "fragments>=0", "idle>0s", "idle<1d"])
def test_unknown_usage_meets_no_condition(text):
    assert not parse_conditions(text).matches(JOURNAL, Facts("active", False, timedelta(days=1)))


def test_what_is_unmet_says_what_was_found():
    unmet = parse_conditions("replication>=3, labels.team=a, fragment.retention>720h, bytes>1").unmet(JOURNAL)
    assert [(str(each), each.found(JOURNAL)) for each in unmet] == [
        ("replication>=3", "1"),
        ("fragment.retention>30d", "unset"),
        ("bytes>1B", "unknown"),
    ]


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("retention>1d", r"'retention' is not a field \(did you mean fragment.retention\?\)"),
        ("env=prod", "'env' is not a field.* or labels.NAME"),
        ("idle", "idle: 'idle' has no operator"),
        ("idle>30", "idle: '30' is not a duration"),
        ("idle=>30d", "idle: '>30d' is not a duration"),
        ("bytes>1G", "bytes: '1G' is not a size"),
        ("bytes=unset", "bytes: is never unset"),
        ("labels.tenant=", "labels.tenant: has no value"),
        ("labels.env=prod idle>1d", "labels.env: .* a comma before the next"),
        ("labels.env='prod'", "labels.env: .* double quotes"),
        ('labels.env="prod', "labels.env: .* double quotes"),
        ("state>active", "state: 'active' is in no order"),
        ("state=gone", "state: 'gone' is not allowed; expected one of pending"),
        ("fragment.retention<unset", "fragment.retention: 'unset' is in no order"),
        ("<3", "names no field"),
        ("held=true," * 51, "at most 50"),
        ('"' * 1_000_000, "at most 2,000 characters"),
    ],
    ids=lambda text: text[:30],
)
def test_an_error_names_the_field(text, problem):
    with pytest.raises(SpecError, match=f"^where: .*{problem}"):
        parse_conditions(text)


VALUES = st.sampled_from(["0", "3", "1.5GiB", "36h", "-1s", "unset", "gzip", "true", "active", "O_RDWR"])
TEXTS = st.text(max_size=6) | st.text(',"= a', max_size=6).map(
    lambda text: '"' + text.replace('"', '""') + '"'
)
CONDITIONS = st.tuples(
    st.sampled_from([*FIELDS, "labels.team"]), st.sampled_from(["=", "!=", "<", " >= "]), VALUES | TEXTS
).map("".join)


@given(st.lists(CONDITIONS | st.text(max_size=8), max_size=12))
def test_any_text_is_refused_clearly_or_reads_back_the_same(pieces):
    accepted = []
    for piece in pieces:
        with suppress(SpecError):
            accepted += parse_conditions(piece).each
    joined = parse_conditions(",".join(map(str, accepted)))
    assert joined.each == tuple(dict.fromkeys(accepted))
    assert joined.matches(JOURNAL, FACTS) == all(each.matches(JOURNAL, FACTS) for each in accepted)


def test_a_sort_is_a_field_and_a_direction():
    assert [parse_sort(text) for text in ("", "-bytes", " labels.env ")] == [
        Sort("name", False),
        Sort("bytes", True),
        Sort("labels.env", False),
    ]
    with pytest.raises(SpecError, match="sort: 'size' is not a field"):
        parse_sort("-size")
