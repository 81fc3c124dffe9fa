"""The commands in the docs, run as a reader would run them."""

import re
import subprocess
import sys
import time
from typing import NamedTuple

import pytest

from tests.support.practice_cluster import practice_cluster
from tests.support.servers import ROOT
from tests.support.serving import Serving

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# These need a cluster, a store, a channel, a worker, a person, a file or earlier work of the reader's,
# so only their arguments are checked.
NEEDS_MORE = re.compile(
    r"serve|doctor|createsuperuser|changepassword|--watch|\beu\b|stores (add|orphans)|journals/ |\$"
    r"|token revoke|users (deactivate|adopt|link)|routes (add|test)|receipts show|operations undo 12"
    r"|policies (resume|retry)|approvals (?!list)"
)
PARSE = """
import django, sys
django.setup()
from django.core.management import get_commands, load_command_class
name, *arguments = sys.argv[1:]
load_command_class(get_commands()[name], name).create_parser("almanac", name).parse_args(arguments)
"""


class Example(NamedTuple):
    command: str
    output: str | None


def examples(page):
    for kind, block in re.findall(r"^```(sh|console)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE):
        block = block.replace("\\\n", "")
        if kind == "sh":
            yield from (Example(line, None) for line in block.splitlines() if line.startswith("almanac "))
        else:
            found = (part.partition("\n") for part in re.split(r"^\$ ", block, flags=re.MULTILINE))
            yield from (
                Example(command, output) for command, _, output in found if command.startswith("almanac ")
            )


def run(installation, command, program=(ROOT / "manage.py",)):
    script = 'python=$0 program=("$@"); almanac() { "$python" "${program[@]}" "$@"; }; ' + command
    environment = installation.environment | {
        "DJANGO_SETTINGS_MODULE": "project.settings",
        "PYTHONPATH": str(ROOT),
    }
    options = {
        "stdout": subprocess.PIPE,
        "stderr": subprocess.STDOUT,
        "stdin": subprocess.DEVNULL,
        "text": True,
    }
    return subprocess.run(
        ["bash", "-c", script, sys.executable, *program], env=environment, cwd=installation.folder, **options
    )


def words(output):
    """Without what differs from run to run: times, revisions, the shell's user, and the widths of columns."""
    if "REVISION" in output:  # a mirror may see two changes in one batch, or in two
        output = re.sub(r"(?<!\S)\d+(?= {2})", "…", output)
    return re.sub(r"\d{4}-\d\d-\d\dT[\d:]+Z|shell:\w+|\d+s ago", "…", output).split()


def test_the_tutorial_prints_what_it_shows(standalone):
    with practice_cluster() as cluster:
        standalone.environment["EU_KEYS"] = cluster.keys
        with Serving(standalone, "--demo"):
            for command, shown in examples(ROOT / "docs/tutorial.md"):
                command, shown = (
                    text.replace("127.0.0.1:8080", cluster.address) for text in (command, shown)
                )

                # A reader, too, would try a listing again.
                deadline = time.monotonic() + 30 * bool(re.search("list|usage", command))
                while (printed := words(run(standalone, command).stdout)) != words(shown):
                    assert time.monotonic() < deadline, (command, " ".join(printed))


@pytest.mark.slow
@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if page.name != "tutorial.md" and any(examples(page))],
    ids=lambda page: page.name,
)
def test_each_command_works_on_the_demo_catalog(standalone, page):
    (standalone.folder / "examples").symlink_to(ROOT / "examples")
    standalone.run("shell", "-c", "from journals.control.demo import load_demo; load_demo()")
    for command, shown in examples(page):
        result = (
            run(standalone, command, ("-c", PARSE))
            if NEEDS_MORE.search(command)
            else run(standalone, command)
        )
        is_refusal = "CommandError" in (shown or "") or " check" in command
        assert not result.returncode or (is_refusal and "Traceback" not in result.stdout), (
            command,
            result.stdout,
        )


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_each_link_leads_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings}, (
                anchor
            )
