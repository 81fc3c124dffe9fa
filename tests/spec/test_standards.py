from hypothesis import given, settings
from hypothesis import strategies as st

from journals.spec.labels import labels_of
from journals.spec.standards import Inspector, parse_requirement
from tests.spec.answers import valid_spec

CLAUSES = ["env=a", "env!=b", "env:prefix!=ab", "tag", "!old", "old in (a, b)", "prefix=shop/", "name=shop/a"]
CLAUSES += ["name!=shop/ab", "name:prefix=shop/ab", "name:prefix!=sh"]
CONDITIONS = [
    "replication>=2",
    "replication<3",
    "labels.env=a",
    "labels.tag!=unset",
    "labels.tag<b",
    "age>1d",
]
CONDITIONS += [
    "fragment.retention!=unset",
    "fragment.retention<=7d",
    "fragment.stores=s3://a/",
    "flags=unset",
]


def joined(options, at_least):
    return st.lists(st.sampled_from(options), min_size=at_least, max_size=3, unique=True).map(", ".join)


values = st.lists(st.sampled_from(["a", "ab", "b"]), min_size=1, unique=True)
specs = st.builds(
    valid_spec,
    st.sampled_from(["shop/a", "shop/ab", "shop/abc", "shop/b", "other"]),
    replication=st.integers(1, 3),
    flags=st.sampled_from([0, 1]),
    labels=st.dictionaries(st.sampled_from(["env", "tag", "old"]), values),
    fragment=st.fixed_dictionaries(
        {
            "retention": st.sampled_from(["0s", "1d", "30d"]),
            "stores": st.sampled_from([[], ["s3://b/", "s3://a/"]]),
        }
    ),
)


@settings(max_examples=100)
@given(
    st.lists(st.tuples(joined(CLAUSES, 0), joined(CONDITIONS, 1)), max_size=5), st.lists(specs, max_size=6)
)
def test_many_standards_at_once_find_what_each_finds_alone(texts, journals):
    requirements = [parse_requirement(str(number), *text) for number, text in enumerate(texts)]
    inspector = Inspector(requirements)
    for spec in journals:
        assert [(breach.standard, breach.condition) for breach in inspector.breaches(spec)] == [
            (name, condition)
            for name, selector, conditions in requirements
            if selector.matches(spec.name, labels_of(spec))
            for condition in conditions.unmet(spec)
            if condition.field != "age"
        ]
