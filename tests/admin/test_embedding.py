"""docs/embedding.md, followed to the letter in a project fresh from `startproject`."""

import os
import re
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
import requests

from journals.client import Client
from journals.spec.journal_pb2 import JournalSpec
from journals.spec.trees import write_tree
from tests.support.installation import Installation
from tests.support.journals import spec
from tests.support.servers import ROOT, free_port, wait_until
from tests.support.serving import Child

ADMIN_PAGES = """
from django.test import Client
client = Client(headers={"Host": "localhost"})
client.force_login(User.objects.create_superuser("root"))
assert "shop/orders" in client.get("/admin/journals/journal/").text
assert "All is well" in client.get("/admin/journals/journal/dashboard/").text
assert "/static/drf_spectacular_sidecar/" in client.get("/api/docs/").text
"""


def answer(url, **options):
    try:
        return requests.get(url, timeout=60, **options)
    except requests.ConnectionError:
        return None


@pytest.mark.slow
def test_the_embedding_guide_gives_a_working_project(tmp_path, redis):
    web, probes, sidecar = (f"127.0.0.1:{free_port()}" for _ in range(3))
    guide = (ROOT / "docs/embedding.md").read_text()
    guide = guide.replace("127.0.0.1:8000", f"{web} --noreload").replace("127.0.0.1:8001", probes)
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    site = Installation(tmp_path, PATH=path, REDIS_URL=redis.url(), ALMANAC_GRPC_ADDRESS=sidecar)

    def shell(script, *arguments):
        command = ["sh", "-ec", script, "sh", *arguments]
        subprocess.run(command, env=site.environment, cwd=tmp_path, check=True)

    shell("python -m django startproject mysite .")
    for name, code in re.findall(r"```python\n# (\S+)\n(.*?)```", guide, re.DOTALL):
        with (tmp_path / name).open("a") as file:
            file.write(code)
    (tmp_path / "journals.yaml").write_text(write_tree([(spec("shop/orders"), 0)]))
    commands, processes = re.findall(r"```sh\n(.*?)```", guide, re.DOTALL)
    shell(commands)

    with ExitStack() as stack:
        for line in processes.splitlines():
            stack.enter_context(Child(site, ["sh", "-c", f"exec env {line}"]))
        shell('python manage.py shell -c "$1"', ADMIN_PAGES)
        headers = {"Authorization": f"Bearer {(tmp_path / 'api.token').read_text().strip()}"}
        region = f"http://{web}/api/v1/regions/default/"
        wait_until(lambda: answer(f"{region}journals/", headers=headers), 120)
        wait_until(lambda: answer(f"{region}counts/", headers=headers).json()["states"]["frozen"], 120)
        wait_until(lambda: answer(f"http://{probes}/readyz"), 120)
        with Client(sidecar, (tmp_path / "grpc.token").read_text()) as client:
            assert [journal.spec.flags for journal in client.list().journals] == [JournalSpec.O_RDONLY]

        assert requests.delete(f"{region}journals/shop/orders", headers=headers).status_code == 202
        assert "list_journals" in answer(f"http://{web}/api/schema/", headers=headers).text
        assert answer(f"http://{web}/api/schema/").status_code == 401
        assert answer(f"{region}journals/").json()["errors"][0]["code"] == "unauthenticated"
