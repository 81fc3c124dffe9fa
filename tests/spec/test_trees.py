import json
import random
import re

import pytest
import yaml

from journals.spec.errors import SpecError
from journals.spec.journal_pb2 import JournalSpec
from journals.spec.labels import labels_of
from journals.spec.trees import read_tree, write_tree
from tests.spec.answers import ANSWERS, rows, valid_spec

TREES = ANSWERS / "trees"
DIFFERENT_ON_PURPOSE = {"12", "13", "14", "23", "24", "26"}
FIELDS = "replication: 1\nfragment: {length: 1024, compression_codec: GZIP, refresh_interval: 5m}\n"
SHOP = """\
name: shop/
replication: 2
labels:
- name: env
  value: prod
fragment:
  length: 1024
  compression_codec: GZIP
  refresh_interval: 5m
  stores: [s3://bucket/]
children:
- name: shop/orders
  revision: 3
  labels: {code: 007, live: on, size: 1e3}
- name: shop/東京
  flags: O_RDONLY
"""


def tree(number):
    return (TREES / f"{number}.yaml").read_text(encoding="utf-8")


def journals(text):
    return [(edit.spec, edit.expected_revision) for edit in read_tree(text)]


def refusal(text):
    with pytest.raises(SpecError) as caught:
        read_tree(text)
    return caught.value


def as_sent(edit):
    change = {"upsert_hex": edit.spec.SerializeToString().hex()} if edit.spec else {"delete": edit.name}
    return change | {"expect_mod_revision": -1 if edit.expected_revision is None else edit.expected_revision}


@pytest.mark.parametrize(
    "number", sorted({path.stem for path in TREES.glob("*.json")} - DIFFERENT_ON_PURPOSE)
)
def test_a_tree_gives_the_changes_that_gazctl_sends(number):
    answer = json.loads((TREES / f"{number}.json").read_bytes())
    if isinstance(answer, list):
        assert [as_sent(edit) for edit in read_tree(tree(number))] == answer
    else:
        assert re.search("expected|needs", refusal(tree(number)).problem)


@pytest.mark.parametrize("number", ["01", "02", "03"])
def test_a_tree_is_hoisted_as_gazctl_hoists_it(number):
    written = write_tree(journals(tree(number)))
    assert yaml.safe_load(written) == yaml.safe_load(tree(f"{number}.hoisted"))
    assert journals(written) == journals(tree(number))


def test_every_document_is_read():
    assert refusal(tree("12")).journal == "json/ignored"
    assert [edit.name for edit in read_tree(tree("12") + FIELDS + "---\n")] == ["json/p0", "json/ignored"]


def test_a_journal_named_twice_is_refused_with_both_lines():
    assert str(refusal(tree("13"))).startswith(
        "line 12: journal 'dup/a/x': name: is given twice, first on line 11"
    )


def test_forms_with_one_meaning_are_accepted():
    assert [edit.name for edit in read_tree(tree("14"))] == ["bad/b", "bad/a"]
    assert labels_of(read_tree(tree("23"))[0].spec) == (("aa", "b"), ("zz", "a"))
    assert read_tree(tree("24"))[0].spec.fragment.retention.seconds == 7 * 86400
    assert labels_of(read_tree(tree("26"))[0].spec) == (("env", "prod"),)


def test_unquoted_label_values_stay_text():
    assert labels_of(read_tree(SHOP)[0].spec) == (
        ("code", "007"),
        ("env", "prod"),
        ("live", "on"),
        ("size", "1e3"),
    )


@pytest.mark.parametrize(
    "saved",
    [
        SHOP.encode("utf-8-sig"),
        "\ufeff" + SHOP,
        SHOP.encode("utf-16"),
        SHOP.replace("\n", "  \r\n"),
        f"%YAML 1.1\n---\n{SHOP}...\n",
        SHOP.replace("1024", '"1024"').replace("007", "!!str 007").replace("prod", "!!binary cHJvZA=="),
        SHOP.replace("replication: 2\n", "") + "replication: 2",
        json.dumps(yaml.load(SHOP, yaml.BaseLoader), indent="\t"),
    ],
    ids=[
        "bom",
        "bom-in-text",
        "utf-16",
        "crlf",
        "markers",
        "quotes-and-tags",
        "fields-after-children",
        "json",
    ],
)
def test_a_file_as_people_save_it_gives_the_same_journals(saved):
    assert journals(saved) == journals(SHOP)


def test_an_empty_list_of_stores_overrides_the_directorys():
    assert [list(spec.fragment.stores) for spec, _ in journals(SHOP + "  fragment: {stores: []}")] == [
        ["s3://bucket/"],
        [],
    ]


def test_a_merged_fragment_combines_with_the_journals_own():
    text = "children:\n- &first\n  name: shop/a\n  " + FIELDS.replace("\n", "\n  ")
    text += "\n- {<<: *first, name: shop/b, fragment: {length: 2048}}"
    assert [spec for spec, _ in journals(text)] == [
        valid_spec("shop/a"),
        valid_spec("shop/b", {"length": 2048}),
    ]


@pytest.mark.parametrize(
    ("good", "bad", "line", "field"),
    [
        ("replication: 2", "replication: 9", 2, "replication"),
        ("replication: 2", "replication: two", 2, "replication"),
        ("replication: 2", "", 12, "replication"),
        ("value: prod", "value: a b", 4, "labels.labels[1].value"),
        ("live: on", "live: a b", 14, "labels.labels[2].value"),
        ("live: on", "prefix: a", 14, "labels"),
        ("5m", "5 minutes", 9, "fragment.refresh_interval"),
        ("5m", "25h", 9, "fragment.refresh_interval"),
        ("s3://bucket/", "s3://bucket", 10, "fragment.stores[0]"),
        ("revision: 3", "revision: -3", 13, "revision"),
        ("O_RDONLY", "3", 16, "flags"),
        ("flags: O_RDONLY", "suspend: {offset: -1}", 16, "suspend.offset"),
    ],
)
def test_an_error_gives_the_line_of_the_value_even_if_it_is_inherited(good, bad, line, field):
    error = refusal(SHOP.replace(good, bad))
    assert (error.line, error.field) == (line, field)
    assert error.journal.startswith("shop/")


def test_inheritance_cannot_multiply_a_small_file_past_the_limit():
    children = "".join(f"- name: shop/{number}\n" for number in range(1100))
    text = f"fragment:\n  path_postfix_template: {'x' * 2**20}\nchildren:\n{children}"
    assert "at most 1,024 MiB" in str(refusal(text))


def test_too_many_inherited_labels_are_refused_at_the_directory():
    labels = ", ".join(f"k{number}: v" for number in range(1001))
    error = refusal(f"name: shop/\nlabels: {{{labels}}}\nchildren: [name: shop/a]")
    assert (error.journal, error.field) == ("shop/", "labels")


def test_no_journals_are_written_as_gazctl_writes_them():
    assert write_tree([]) == "{}\n"


def test_the_deepest_possible_tree_reads_back():
    listed = sorted(
        ((valid_spec("a/" * depth + "zz"), 1) for depth in range(1, 256)), key=lambda one: one[0].name
    )
    written = write_tree(listed)
    assert journals(written) == journals("&all\n" + written) == listed


def test_every_valid_spec_reads_back():
    specs = [JournalSpec.FromString(bytes.fromhex(row["spec_hex"])) for row in rows("specs") if row["valid"]]
    for spec in specs:
        assert journals(write_tree([(spec, 5)])) == [(spec, 5)]


def test_random_catalogs_read_back_and_their_text_stays_text_for_any_reader():
    chance = random.Random(1)
    values = ["on", "No", "007", "1e3", "null", "%a", "=", "-", ".5", "2024-01-31", "é", ""]
    for _ in range(100):
        names = {
            "/".join(chance.choices(["shop", "shop-b", "1000", "true"], k=chance.randint(1, 4)))
            for _ in range(6)
        }
        listed = []
        for name in sorted(names):
            template = "".join(chance.choices('a :#"\\\n\t\x85\u2028\ufeff😀', k=chance.randrange(4)))
            labels = {label: chance.choice(values) for label in chance.sample(["no", "10", "aa"], 2)}
            suspend = chance.choice([None, None, {}, {"level": "FULL", "offset": 9}])
            spec = valid_spec(name, {"path_postfix_template": template}, labels=labels, suspend=suspend)
            listed.append((spec, chance.randrange(3)))
        written = write_tree(listed)
        assert journals(written) == listed
        assert journals(yaml.dump(yaml.load(written, yaml.CSafeLoader), Dumper=yaml.CSafeDumper)) == listed


def test_any_damage_gives_journals_that_read_back_or_an_error_with_a_line():
    chance = random.Random(2)
    sources = [SHOP, *map(tree, ["01", "02", "03", "04", "08", "10", "11"])]
    junk = [
        "~",
        "[]",
        "{}",
        "[[a]]",
        "{a: b}",
        "{[a]: b}",
        "*one",
        "&one",
        "-1",
        "9" * 30,
        ".inf",
        "1e999",
        "<<",
        "children",
        "[{}]",
        "!!binary /",
        "!!int",
        '"\\0"',
        "\t",
        "\0",
        "\n",
        "\n---\n",
        "yes",
        "é",
        "",
    ]
    for _ in range(2000):
        words = re.split(r"([\w./]+)", chance.choice(sources))
        for _ in range(chance.randint(1, 2)):
            words[chance.randrange(1, len(words), 2)] = chance.choice(junk)
        try:
            edits = read_tree("".join(words))
        except SpecError as error:
            assert str(error).isprintable() and error.line, "".join(words)
        else:
            for spec in (edit.spec for edit in edits if edit.spec):
                assert journals(write_tree([(spec, 0)])) == [(spec, 0)]


@pytest.mark.parametrize("spelling", ["Null", "NULL"])
def test_a_capitalised_null_never_inherits_a_delete(spelling):
    tree = f"name: old/\ndelete: true\nchildren:\n- name: old/kept\n  revision: 3\n  delete: {spelling}\n"

    with pytest.raises(SpecError, match=r"line 6.*expected true or false"):
        read_tree(tree)


@pytest.mark.parametrize("child", ["- shop/b", "-", "- revision: 4", "- labels: {env: prod}"])
def test_a_child_with_no_name_is_reported_at_its_own_line(child):
    with pytest.raises(SpecError, match=r"^line 4: .*name"):
        read_tree(f"name: shop/\nchildren:\n- name: shop/a\n{child}\n- name: shop/c\n")
