"""A repository's life, through the script in docs/git.md, against a server and with only a token."""

import os
import re
import subprocess
import sys

import pytest

from tests.control.test_files import tree
from tests.support.rest import Rest, admin_token
from tests.support.servers import ROOT, free_port, wait_until
from tests.support.serving import Serving

(SCRIPT,) = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/git.md").read_text(), re.DOTALL)


class Job:
    """A checkout in CI. Its settings cannot be loaded, so nothing there can reach a database."""

    def __init__(self, folder, url, token):
        self.folder = folder
        (folder / "journals").mkdir(parents=True)
        (almanac := folder / "almanac").write_text(
            f'#!/bin/sh\nexec "{sys.executable}" "{ROOT}/manage.py" "$@"\n'
        )
        almanac.chmod(0o755)
        self.environment = {
            "PATH": f"{folder}:{os.defpath}",
            "DJANGO_SETTINGS_MODULE": "missing",
            "ALMANAC_URL": url,
            "ALMANAC_TOKEN": token,
        }

    def commit(self, file, names, retention="30d"):
        (self.folder / "journals" / file).write_text(tree(names, retention, "labels: {team: shop}\n"))

    def sh(self, script, *arguments):
        """The exit code, and all that was printed."""
        command = ["sh", "-c", script, "ci", *arguments]
        result = subprocess.run(
            command, cwd=self.folder, env=self.environment, capture_output=True, text=True
        )
        return result.returncode, result.stdout + result.stderr

    def run(self, trigger, expected=0):
        code, output = self.sh(SCRIPT, trigger, "abc123")
        assert code == expected, output
        return output


@pytest.mark.slow
def test_a_repositorys_life(installation, tmp_path):
    with Serving(installation) as server:
        admin = Rest(server.url, admin_token(installation))
        installation.run("users", "add", "ci", "--group", "operator")
        admin.post("../../grants/", user="ci", all_regions=True, selector="team=shop")
        job = Job(tmp_path / "checkout", server.url, installation.run("token", "api", "ci").stdout.strip())

        def journal(name):
            return admin.get(f"journals/shop/{name}")

        def states():
            return {each["name"][5:]: each["state"] for each in admin.get("journals/")["results"]}

        # The first apply, after which there is no drift.
        job.commit("core.yaml", "ab")
        job.commit("extra.yaml", "cd")
        job.run("pull-request")
        assert "4 to create" in (job.folder / "plan.md").read_text() and states() == {}
        assert "4 created" in job.run("merge")
        change = admin.get("history/")["results"][0]
        assert (change["actor"], change["reason"]) == ("ci", "commit abc123")
        job.run("nightly")

        # Drift made elsewhere.
        admin.call("PUT", "journals/shop/a", json=journal("a") | {"replication": 2})
        assert "replication: 2 -> 1" in job.run("nightly", expected=3)
        job.run("merge")
        assert journal("a")["replication"] == 1

        # A policy's update is neither drift nor undone.
        update = {"action": "update", "update": {"fragment.retention": "7d"}, "enabled": True}
        admin.post("policies/", name="cool", selector="name=shop/b", **update)
        wait_until(lambda: journal("b")["fragment"]["retention"] == "168h0m0s")
        assert "stays 7d, set by policy:cool" in job.run("nightly")
        assert "4 unchanged" in job.run("merge")

        # A dropped journal that comes back.
        job.commit("extra.yaml", "c")
        job.run("merge")
        assert states()["d"] == "deleting"
        job.run("nightly")
        job.commit("extra.yaml", "cd")
        assert "shop/d: is spared" in job.run("merge")
        assert (states()["d"], admin.get("transitions/?journal=shop/d")["results"]) == ("active", [])

        # One that goes.
        job.commit("extra.yaml", "d")
        assert job.sh(SCRIPT.replace("--overwrite", "--overwrite --grace 1s"), "merge", "abc124")[0] == 0
        wait_until(lambda: "c" not in states())

        # A change that a standard refuses.
        admin.post(
            "standards/", name="kept", selector="team=shop", require="fragment.retention>=7d", enforce=True
        )
        job.commit("extra.yaml", "d", retention="1d")
        job.run("pull-request", expected=1)
        refusal = "journals/extra.yaml, line 6: journal shop/d would break standard kept"
        assert refusal in (job.folder / "plan.md").read_text() and refusal in job.run("merge", expected=1)
        assert states() == dict.fromkeys("abd", "active")

        # The other commands print what they print beside the database.
        remotely = 'almanac journals "$@" --server "$ALMANAC_URL"'
        assert job.sh(remotely, "schedule", "shop/a", "freeze", "--after", "1h")[0] == 0
        assert "Cancelled" in job.sh(remotely, "cancel", "shop/a")[1]
        for arguments in ["list", "-o", "yaml"], ["list", "-l", "env>3"], ["cancel", "shop/a"]:
            local = installation.run("journals", *arguments, check=False)
            assert job.sh(remotely, *arguments) == (local.returncode, local.stdout + local.stderr)

        job.environment["ALMANAC_TOKEN"] = "wrong"
        assert "answered 401: the token is unknown" in job.run("nightly", expected=1)


def test_a_server_that_is_down_is_an_error_and_not_drift(tmp_path):
    job = Job(tmp_path, f"http://127.0.0.1:{free_port()}", "token")
    assert "cannot reach" in job.run("nightly", expected=1)
