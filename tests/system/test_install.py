"""Almanac installed as a package, and run far from the checkout."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig

import pytest

from journals.client import Client
from tests.support.grpc_stub import make_token
from tests.support.installation import Installation
from tests.support.servers import ROOT, clean_environment, find_program
from tests.support.serving import Serving

# Downloading the dependencies again proves their list whole, but is slow. Otherwise this Python's are lent.
WITH_DEPENDENCIES = bool(os.environ.get("ALMANAC_TEST_FULL_INSTALL"))


def run(*command, **options):
    subprocess.run(command, check=True, env=clean_environment(PYTHONPATH=""), **options)


def source_copy(folder):
    for name in ("examples", "journals", "lifecycle", "project", "templates"):
        shutil.copytree(
            ROOT / name, folder / name, symlinks=True, ignore=shutil.ignore_patterns("__pycache__")
        )
    for name in ("README.md", "pyproject.toml"):
        shutil.copy(ROOT / name, folder)
    return folder


def wheel(source):
    run(sys.executable, "-m", "build", "--no-isolation", source, stdout=subprocess.DEVNULL)
    return next(source.glob("dist/*.whl"))


def git_url(source):
    git = [find_program("git"), "-C", source, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "Test", "--no-gpg-sign"]):
        run(*git, *arguments)
    return f"git+file://{source}"


class Installed(Installation):
    def __init__(self, folder, requirement):
        super().__init__(folder, PYTHONPATH="")
        self.venv = folder / "venv"
        run(sys.executable, "-m", "venv", "--without-pip", self.venv)
        self.packages = next(self.venv.glob("lib/*/site-packages"))
        options = ["--constraint", ROOT / "requirements.txt"]
        if not WITH_DEPENDENCIES:
            (self.packages / "lent.pth").write_text(sysconfig.get_path("purelib"))
            options = ["--no-deps", "--no-build-isolation", "--no-compile"]
        run(
            sys.executable,
            "-m",
            "pip",
            "--python",
            self.venv / "bin/python",
            "install",
            "-q",
            *options,
            requirement,
        )

    def command(self, *arguments):
        return [str(self.venv / "bin/almanac"), *map(str, arguments)]


@pytest.mark.parametrize("package", [wheel, git_url])
@pytest.mark.slow
def test_an_installed_almanac_serves(tmp_path, package):
    installed = Installed(tmp_path, package(source_copy(tmp_path / "source")))
    shutil.rmtree(tmp_path / "source")

    with Serving(installed, "--demo") as server, Client(server.grpc_address, make_token()) as client:
        status, page = server.get("/admin/login/")
        assets = re.findall(r'"(/static/[^"]+)"', page)

        assert (status, {server.get(asset)[0] for asset in assets if asset.endswith((".css", ".js"))}) == (
            200,
            {200},
        )
        assert len(client.list().journals) == 19

    shipped = {path.relative_to(installed.packages) for path in installed.packages.rglob("*")}
    for app, folder in ("journals", "almanac"), ("lifecycle", "admin/lifecycle"):
        assert {app / path.relative_to(ROOT) for path in ROOT.glob(f"templates/{folder}/**/*.*")} <= shipped
    for pattern in ("*/static/**/*.*", "*/migrations/*.py", "journals/spec/*.proto"):
        assert {path.relative_to(ROOT) for path in ROOT.glob(pattern)} <= shipped
