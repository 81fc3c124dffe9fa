"""Input past each stated limit is refused in one line, within a cap on memory and processor time."""

import subprocess

import pytest

from tests.support.servers import find_program

HEAD = "replication: 1\nfragment: {length: 1024, compression_codec: NONE, refresh_interval: 1m}\n"
ALIASES = "comment: &a0 [x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{level + 1}: &a{level + 1} [{', '.join([f'*a{level}'] * 9)}]\n" for level in range(20)
)
INHERITED = "".join(f"- {{name: label{n}, value: {'v' * 1000}}}\n" for n in range(200))

TREES = {
    "too deep": lambda: "children: [{" * 100_000,
    "aliases expand": lambda: ALIASES,
    "too many labels": lambda: (
        f"name: shop/a\n{HEAD}labels:\n" + "".join(f"  k{n}: v\n" for n in range(5000))
    ),
    "262,144": lambda: f"name: shop/a\n{HEAD[:-2]}, path_postfix_template: {'x' * 2**22}}}\n",
    "512": lambda: f"name: {'n' * 2**22}\n{HEAD}",
    "journals are too large": lambda: (
        f"{HEAD}labels:\n{INHERITED}children:\n" + "".join(f"- name: shop/{n}\n" for n in range(6000))
    ),
}


def refusal(installation, *arguments, stdin=""):
    # A preexec_fn would fork this process, which gRPC's threads can crash.
    capped = [find_program("prlimit"), f"--data={2**30}", "--cpu=30"]
    result = subprocess.run(
        [*capped, *installation.command(*arguments)],
        env=installation.environment,
        input=stdin,
        text=True,
        capture_output=True,
    )
    assert (result.returncode, result.stderr.count("\n")) == (1, 1), result.stderr[-2000:]
    assert len(result.stderr) < 1000
    return result.stderr


@pytest.mark.parametrize("cause", TREES)
def test_a_tree_past_a_limit(standalone, cause):
    assert cause in refusal(standalone, "journals", "apply", "-", stdin=TREES[cause]())


def test_a_file_that_never_ends(standalone):
    assert "256 MiB" in refusal(standalone, "journals", "apply", "/dev/zero")


def test_a_selector_with_too_many_values(standalone):
    selector = f"env in ({','.join(map(str, range(10_001)))})"

    assert "10,000" in refusal(standalone, "journals", "list", "-l", selector)
