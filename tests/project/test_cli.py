import subprocess
from pathlib import Path

import pytest

from tests.support.installation import Installation
from tests.support.servers import free_port

JOURNAL = """
name: 日本/é
replication: 1
fragment: {length: 1024, compression_codec: NONE, refresh_interval: 1m}
"""


def test_output_is_utf8_in_any_locale_and_a_full_disk_is_one_line(standalone):
    standalone.environment["PYTHONIOENCODING"] = "latin-1"
    standalone.run("journals", "apply", "-", stdin=JOURNAL)
    assert "name: 日本/é" in standalone.run("journals", "list", "-o", "yaml").stdout

    with Path("/dev/full").open("wb") as full:
        command = standalone.command("journals", "list")
        result = subprocess.run(command, env=standalone.environment, stdout=full, stderr=subprocess.PIPE)
    assert (result.returncode, result.stderr) == (1, b"almanac: [Errno 28] No space left on device\n")


@pytest.mark.parametrize(
    ("variable", "value", "cause"),
    [
        ("DATABASE_URL", " postgres://me@127.0.0.1:{port}/almanac?sslmod=require\n", "sslmod"),
        ("ALMANAC_SECRET_KEY", "changeme", "at least 32"),
    ],
)
def test_a_bad_setting_is_one_line_and_exit_78(tmp_path, variable, value, cause):
    installation = Installation(tmp_path, **{variable: value.format(port=free_port())})

    result = installation.run("journals", "list", check=False)

    [line] = result.stderr.splitlines()
    assert result.returncode == 78 and variable in line and cause in line
