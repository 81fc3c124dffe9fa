from base64 import b64encode

import pytest

from tests.api.client import Api
from tests.shell.test_journals import TREE, run
from tests.support.acting import add_tenant, states


def command(api, *arguments, **files):
    body = {"arguments": list(map(str, arguments))}
    if files:
        body["files"] = [{"name": name, "base64": b64encode(data).decode()} for name, data in files.items()]
    return api.post("/api/v1/commands/", body)


def test_it_prints_what_the_shell_prints(api, region):
    add_tenant(region, "acme", 2)
    for arguments in ["list"], ["list", "-o", "yaml"], ["schedule", "acme/part-000", "freeze", "--preview"]:
        assert command(api, *arguments) == {
            "exit_code": 0,
            "out": run("journals", *arguments),
            "err": "",
            "needs": [],
        }


def test_it_keeps_to_the_role_and_the_grants(region):
    add_tenant(region, "acme", 1)
    add_tenant(region, "globex", 1)
    limited, viewer = Api("ci", "operator", selector="tenant=acme"), Api("eve", "viewer")

    assert "globex" not in command(limited, "list")["out"]
    assert "has no journal" in command(limited, "schedule", "globex/part-000", "freeze")["err"]
    assert "not authorized" in command(limited, "apply", "tree", tree=TREE.encode())["err"]
    assert command(limited, "schedule", "-l", "tenant in (acme, globex)", "freeze")["exit_code"] == 0
    assert (states("acme"), states("globex")) == ({"frozen"}, {"active"})
    for arguments in (
        ["schedule", "globex/part-000", "freeze"],
        ["cancel", "acme/part-000"],
        ["apply", "tree"],
    ):
        assert "needs the operator role" in command(viewer, *arguments, tree=TREE.encode())["err"]
    assert states("shop") == set()


def test_a_path_is_the_clients_and_never_the_servers(api, tmp_path):
    (path := tmp_path / "tree.yaml").write_text(TREE)

    assert command(api, "apply", path) == {"exit_code": 0, "out": "", "err": "", "needs": [str(path)]}
    assert "0 created" in command(api, "apply", path, other=b"{}")["out"]
    assert states() == set()


@pytest.mark.parametrize(
    "arguments, exit_code, words",
    [
        (["history"], 1, "runs only"),
        (["--settings", "other", "list"], 1, "runs only"),
        (["list", "--pythonpath", "other"], 2, "unrecognized arguments"),
        (["list", "--watch"], 1, "--watch does not work"),
        (["list", "--server", "http://127.0.0.1:1"], 1, "write --server in full"),
        (["list", "-o", "xml"], 2, "invalid choice"),
        (["list", "--help"], 0, "usage: almanac journals list"),
    ],
)
def test_what_it_does_not_run_is_answered_as_in_a_shell(api, capsys, arguments, exit_code, words):
    answer = command(api, *arguments)
    assert answer["exit_code"] == exit_code and words in answer["err" if exit_code else "out"]
    assert capsys.readouterr() == ("", "")
