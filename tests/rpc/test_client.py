import subprocess
import sys

import grpc
import pytest

from journals.client import Client, StaleRevision
from journals.spec.edits import Edit
from tests.support.grpc_stub import make_token
from tests.support.journals import put, remove, spec
from tests.support.servers import clean_environment


@pytest.fixture
def client(sidecar):
    with Client(sidecar.address, make_token) as client:
        yield client


def test_it_applies_and_lists(client):
    revision = client.apply(
        [Edit("shop/a", spec("shop/a", env="prod"), 0), Edit("shop/b", spec("shop/b"), 0)]
    )

    listing = client.list("env=prod")

    assert (listing.revision, [j.spec for j in listing.journals]) == (revision, [spec("shop/a", env="prod")])
    with pytest.raises(StaleRevision):
        client.apply([Edit("shop/a", None, revision + 1)])


def test_a_watch_carries_on_across_a_restart(region, sidecar, client):
    put(region, spec("shop/a"), spec("shop/b"))
    watch = client.watch()
    assert list(next(watch).journals) == ["shop/a", "shop/b"]

    sidecar.stop()
    revision = remove(region, "shop/a")
    sidecar.start()

    update = next(watch)
    assert (update.revision, list(update.journals), update.removed) == (revision, ["shop/b"], ["shop/a"])


def test_a_watch_with_a_bad_token_fails_instead_of_retrying(sidecar):
    with Client(sidecar.address, "bad") as client, pytest.raises(grpc.RpcError, match="UNAUTHENTICATED"):
        next(client.watch())


def test_it_imports_without_django():
    check = "import sys, journals.client; sys.exit('django' in sys.modules)"

    assert subprocess.run([sys.executable, "-c", check], env=clean_environment()).returncode == 0
