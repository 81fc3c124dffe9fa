import pytest

from journals.spec import yaml_loader
from journals.spec.errors import SpecError
from journals.spec.yaml_loader import load_yaml

LAUGHS = "- &a0 [ha]\n" + "".join(f"- &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(30))
DEEP_BY_ALIAS = f"- &a {'[' * 400}{']' * 400}\n- {'[' * 400}*a{']' * 400}"


def test_scalars_stay_text_and_keys_know_their_lines():
    (document,) = load_yaml("# note\na: [007, on, 1e3, 'null']\nb: ~\nc: !!python/name:os.system x\n---\n")
    assert document == {"a": ["007", "on", "1e3", "null"], "b": None, "c": "x"}
    assert (document.line, document.line_of("c")) == (2, 4)


def test_a_merge_leaves_its_source_unchanged():
    (document,) = load_yaml("a: &a {f: {x: p}}\nb: {<<: *a, f: {y: q}}")
    assert document == {"a": {"f": {"x": "p"}}, "b": {"f": {"x": "p", "y": "q"}}}


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("[" * 100_000, "nesting"),
        ("- " * 601, "line 1: the nesting is too deep"),
        (DEEP_BY_ALIAS, "line 2: the nesting is too deep"),
        (LAUGHS, "aliases expand too far"),
        ("&a [*a]", "the alias 'a' is unknown"),
        ("&a x\n---\n*a", "line 3: the alias 'a' is unknown"),
        ("a: 1\nb: 2\na: 3", "line 3: the key 'a' is repeated"),
        ("a: {{ .Name }}", "a key is a mapping; expected text (quote any {{ }})"),
        ("<<: text", "expected mappings"),
        ("a:\n\tb: 1", "not tabs"),
        ("a:\xa01\nb: 2", "not no-break spaces"),
        ("```yaml\na: 1", "in '```yaml'"),
        ("a: 'open\nb: 2\n", "quoted scalar from line 1"),
        ("a: 1\nb: é\n".encode("latin-1"), "line 2: not valid YAML"),
        ("a: \ud800", "expected UTF-8"),
    ],
    ids=lambda value: ascii(value)[:20],
)
def test_bad_yaml_is_refused_with_its_cause(data, message):
    with pytest.raises(SpecError) as caught:
        load_yaml(data)
    assert message in str(caught.value)


def test_a_file_past_the_size_limit_is_not_parsed():
    with pytest.raises(SpecError, match="at most 256 MiB"):
        load_yaml(bytes(yaml_loader.MAX_FILE_BYTES + 1))


@pytest.mark.parametrize(
    "text",
    ["children:\n" + "- {a: b, c: d}\n" * 50, "---\n{a: b, c: d}\n" * 50],
    ids=["children", "documents"],
)
def test_folded_values_do_not_count_against_the_limit(monkeypatch, text):
    monkeypatch.setattr(yaml_loader, "MAX_HELD_VALUES", 100)
    assert set(load_yaml(text, len)) <= {1, 2}
    with pytest.raises(SpecError, match="too many values"):
        load_yaml(text)
