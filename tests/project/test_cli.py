import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from tests.support.installation import Installation
from tests.support.servers import ROOT, free_port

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
        ("ALMANAC_LOCK_TIMEOUT", "30", "unit"),
    ],
)
def test_a_bad_setting_is_one_line_and_exit_78(tmp_path, variable, value, cause):
    installation = Installation(tmp_path, **{variable: value.format(port=free_port())})

    result = installation.run("journals", "list", check=False)

    [line] = result.stderr.splitlines()
    assert result.returncode == 78 and variable in line and cause in line


def test_the_version_is_almanacs_and_needs_no_settings(tmp_path):
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert Installation(tmp_path, DATABASE_URL="wrong").run("--version").stdout == f"almanac {version}\n"


@pytest.mark.slow
def test_a_checkout_keeps_its_data_beside_manage_py_and_says_when_it_makes_a_database(tmp_path):
    checkout = tmp_path / "checkout"
    shutil.copytree(ROOT / "project", checkout / "project")
    for name in "manage.py", "pyproject.toml":
        shutil.copy(ROOT / name, checkout)
    environment = Installation(tmp_path).environment | {"ALMANAC_DATA_DIR": ""}

    def notices(folder):
        command = [sys.executable, checkout / "manage.py", "regions", "list"]
        return subprocess.run(command, env=environment, cwd=folder, capture_output=True, text=True).stderr

    assert notices(tmp_path) == f"almanac: making a new database in {checkout / '.almanac'}\n"
    assert notices(checkout) == ""
    assert not (tmp_path / ".almanac").exists()


def test_an_old_sqlite_is_refused(tmp_path):
    old = "import sqlite3; sqlite3.sqlite_version_info = (3, 34, 1); from project.cli import main; main()"
    command = [sys.executable, "-c", old, "regions", "list"]
    result = subprocess.run(command, env=Installation(tmp_path).environment, capture_output=True, text=True)
    assert result.returncode == 78 and "SQLite 3.35 or later" in result.stderr
