import io
import json

import pytest
from django.core.management import CommandError

from tests.control.test_files import tree
from tests.shell.test_journals import run
from tests.support.acting import act, states


@pytest.fixture
def folder(tmp_path, region, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in {
        "one.yaml": tree("ab"),
        "deep/TWO.YML": tree("cd"),
        ".github/ci.yaml": "on: push",
    }.items():
        (path := tmp_path / "specs" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    (tmp_path / "specs/README.md").write_text("# Journals")
    return tmp_path / "specs"


def apply(*options):
    """The exit code, with what was printed and any error."""
    out = io.StringIO()
    try:
        return 0, run("journals", "apply", "specs", *options, out=out)
    except CommandError as error:
        return error.returncode, f"{out.getvalue()}{error}"


def test_a_folder_is_its_trees_at_any_depth_each_read_once(folder):
    (folder / "loop").symlink_to(folder)
    assert apply("specs/one.yaml") == (0, "Revision 2: 4 created, 0 updated, 0 deleted, 0 unchanged.\n")


def test_what_cannot_be_read_is_not_passed_over(folder):
    (folder / "shared").symlink_to(folder / "missing")
    assert apply() == (1, "cannot read specs/shared: No such file or directory")


def test_a_folder_with_no_trees_is_an_empty_file(folder):
    apply()
    (folder.parent / "none").mkdir()
    code, text = apply("none", "--prune", "prefix=shop/")
    assert code == 1 and text.startswith("none has no journals") and text.endswith("pass --allow-empty")


def test_check_exits_0_3_or_1_and_writes_nothing(folder):
    assert (apply("--check")[0], states()) == (3, set())
    apply()
    assert apply("--check")[0] == 0
    (folder / "deep/TWO.YML").unlink()
    assert (apply("--check")[0], apply("--check", "--prune", "prefix=shop/")[0]) == (0, 3)
    (folder / "one.yaml").write_text(tree("ab", "soon"))
    code, text = apply("--check")
    assert code == 1 and text.startswith("specs/one.yaml, line 3: ")
    assert states() == {"active"}


def test_a_plan_in_each_form(folder, region):
    apply()
    act(region, "update", "shop/a", update={"fragment.retention": "90d"})
    (folder / "one.yaml").write_text(tree("ab", "7d"))
    (folder / "deep/TWO.YML").write_text(tree("c"))
    options = "--plan", "--overwrite", "--prune", "prefix=shop/"

    assert apply(*options)[1].splitlines() == [
        "~ shop/b",
        "    fragment.retention: 30d -> 7d (shortens the retention)",
        "- shop/d (pruned, with a grace of 1d)",
        "= shop/a: fragment.retention stays 90d, set by tester; the file has 7d",
        "Plan: 0 to create, 1 to update, 0 to delete, 1 to prune, 2 unchanged, 0 in conflict.",
    ]
    plan = json.loads(apply(*options, "-o", "json")[1])
    assert (plan["changes"][0]["journal"], plan["prune"]["deletes"]["results"]) == ("shop/b", ["shop/d"])
    markdown = apply(*options, "-o", "markdown")[1].splitlines()
    assert "| `fragment.retention` | `30d -> 7d` | `shortens the retention` | 1 | `shop/b` |" in markdown
    assert "- `shop/d`, with a grace of 1d" in markdown


def test_what_a_file_says_stays_text_in_markdown(folder):
    apply()
    template = "path_postfix_template: 'a|b` @all <img>'"
    (folder / "one.yaml").write_text(tree("ab").replace("length", f"{template}, length"))
    assert "| `` (unset) -> a\\|b` @all <img> `` |" in apply("--plan", "--force", "-o", "markdown")[1]


@pytest.mark.parametrize(
    "options, cause", [(["-o", "json"], "-o is for a plan"), (["--grace", "1h"], "grace: needs a prune")]
)
def test_an_option_that_would_do_nothing_is_refused(folder, options, cause):
    assert cause in apply(*options)[1] and states() == set()
