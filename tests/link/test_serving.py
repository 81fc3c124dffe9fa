"""The link as its users run it."""

import re

import pytest

from journals.spec import journal_pb2 as pb
from tests.support.grpc_stub import Stub, make_token
from tests.support.servers import wait_until
from tests.support.serving import Serving


@pytest.mark.slow
def test_a_region_added_to_a_running_server_is_edited_from_both_sides_across_a_restart(installation, gazette):
    installation.environment["EU_KEYS"] = gazette.token
    [theirs] = gazette.create("theirs")
    with Serving(installation, "grpc", "link", HUMUS_SHUTDOWN_DRAIN_DELAY="0s") as server:
        installation.run(
            "regions", "add", "eu", "--gazette", gazette.address, "--keys-from=EU_KEYS", "--writable"
        )
        sidecar = Stub(server.grpc_address, make_token(region="eu"))

        def served():
            return {each.spec.name: each for page in sidecar.list() for each in page.journals}

        wait_until(lambda: theirs.name in served())
        gazette.restart()
        [later] = gazette.create("later")
        assert gazette.append(later.name, b"the cluster is whole again") == pb.OK
        wait_until(lambda: later.name in served() and served()[later.name].route.members)

        ours = gazette.spec("ours")
        assert sidecar.apply(pb.ApplyRequest(changes=[{"upsert": ours}])).status == pb.OK
        assert {name: each.spec for name, each in served().items()} == gazette.specs()
        assert ours.name in gazette.specs()

        listing, metrics = installation.run("regions", "list").stdout, server.get("/metrics")[1]
        assert re.search(r"eu +3 .* writable +following +\d+s ago", listing)
        assert float(re.search(r'almanac_link_sync_age_seconds{region="eu"} (.*)', metrics)[1]) < 60
        assert server.stop() == 0
        assert gazette.token not in server.log + listing + metrics
