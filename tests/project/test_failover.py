"""PostgreSQL fails over to a standby that lacks the last commits."""

import itertools
import signal
from contextlib import ExitStack

import grpc
import pytest
import requests

from journals.client import Client
from journals.spec.documents import spec_to_dict
from journals.spec.edits import Edit
from journals.spec.trees import write_tree
from tests.rpc.test_watching import gazette_snapshot
from tests.support.grpc_stub import Stub, make_token
from tests.support.installation import Installation
from tests.support.journals import spec
from tests.support.rest import Rest, admin_token
from tests.support.servers import Postgres, wait_until
from tests.support.serving import Serving

pytestmark = pytest.mark.slow


class Site:
    def __init__(self, folder, stack):
        self.postgres = stack.enter_context(Postgres())
        self.installation = Installation(folder, DATABASE_URL=self.postgres.url())
        self.installation.run("migrate")
        self.server = stack.enter_context(Serving(self.installation, "web", "grpc", "worker"))
        self.client = stack.enter_context(Client(self.server.grpc_address, make_token()))
        self.stub = Stub(self.server.grpc_address)
        stack.callback(self.stub.channel.close)

    def create(self, name):
        return self.client.apply([Edit(name, spec(name), 0)], timeout=60)

    def names(self):
        return [journal.spec.name for journal in self.client.list().journals]


@pytest.fixture
def site(tmp_path):
    with ExitStack() as stack:
        yield Site(tmp_path, stack)


def test_lost_revisions_are_never_used_again_so_no_client_keeps_a_lost_journal(site):
    site.create("kept")
    site.postgres.take_standby()
    lost = site.create("lost")
    watch = site.client.watch()
    assert list(next(watch).journals) == ["kept", "lost"]

    site.server.signal(signal.SIGSTOP)  # so that it never sees the revision go back
    site.postgres.switch_to_standby()
    site.postgres.promote()
    for name in "new/a", "new/b":
        site.installation.run("journals", "apply", "-", stdin=write_tree([(spec(name), 0)]))
    site.server.signal(signal.SIGCONT)

    assert site.names() == sorted(next(watch).journals) == ["kept", "new/a", "new/b"]
    resumed = site.stub.list_v2(watch=True, resume_revision=lost)
    assert any(response.resync for response in itertools.islice(resumed, 3))
    assert not site.installation.query(f"SELECT 1 FROM journals_change WHERE revision = {lost}")


def test_a_standby_gives_503_and_watchers_are_put_right_once_it_is_promoted(site):
    rest = Rest(site.server.url, admin_token(site.installation))
    site.create("kept")
    rest.post("transitions/", journal="kept", action="freeze", after="1h")
    site.postgres.take_standby()
    site.create("lost")
    stream = site.stub.list(watch=True)
    assert gazette_snapshot(stream)[0] == ["kept", "lost"]

    site.postgres.switch_to_standby()
    wait_until(site.server.is_ready)
    assert site.names() == ["kept"]
    assert "kept" in rest.call("GET", "journals/").text
    with pytest.raises(requests.HTTPError, match=r"^503"):
        rest.post("apply/", journals=[spec_to_dict(spec("refused"))])
    with pytest.raises(grpc.RpcError, match="UNAVAILABLE"):
        site.create("refused")
    with requests.Session() as browser:
        login = f"{site.server.url}/admin/login/"
        form = {
            "username": "a",
            "password": "b",
            "csrfmiddlewaretoken": browser.get(login).cookies["csrftoken"],
        }
        assert browser.post(login, form).status_code == 503
    shell = site.installation.run("regions", "add", "eu", check=False)
    assert shell.stderr.endswith("the database is read-only\n")

    site.postgres.promote()
    assert gazette_snapshot(stream)[0] == ["kept"]
    rest.post("transitions/", journal="kept", action="freeze", after="1ms")
    wait_until(lambda: site.client.list().journals[0].spec.flags)


def test_a_clean_restart_loses_nothing_so_revisions_go_on(site):
    revision = site.create("shop/a")
    site.postgres.restart()
    assert site.create("shop/b") == revision + 1
