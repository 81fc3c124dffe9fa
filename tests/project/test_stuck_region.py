"""A process freezes while it has one region's lock."""

from concurrent.futures import ThreadPoolExecutor, wait

import grpc
import pytest
import requests

from journals.catalog.locking import LONG_WAITS
from journals.client import Client
from journals.spec.documents import spec_to_dict
from journals.spec.edits import Edit
from tests.project.drills import frozen_with_the_lock
from tests.support.grpc_stub import make_token
from tests.support.journals import spec
from tests.support.rest import Rest, admin_token
from tests.support.servers import wait_until
from tests.support.serving import Serving

pytestmark = pytest.mark.slow

PATIENT = {"ALMANAC_LOCK_TIMEOUT": "10m", "ALMANAC_IDLE_TRANSACTION_TIMEOUT": "10m"}
WAITING = "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"


def create(rest, name):
    try:
        return rest.call("POST", "apply/", json={"journals": [spec_to_dict(spec(name))]})
    except requests.HTTPError as error:
        return error.response


def names(installation, state):
    return {
        name for (name,) in installation.query(f"SELECT name FROM journals_journal WHERE state = '{state}'")
    }


def test_reads_other_regions_and_their_timers_go_on(production):
    production.environment |= PATIENT
    production.run("regions", "add", "other")
    token = admin_token(production)
    with Serving(production, "web", "grpc") as server, ThreadPoolExecutor(12) as pool:
        stuck, other = Rest(server.url, token), Rest(server.url, token, "other")
        for rest, name in (stuck, "stuck/timer"), (other, "other/timer"):
            create(rest, name)
            rest.post("transitions/", journal=name, action="freeze", after="1ms")

        with frozen_with_the_lock(production, "default") as frozen:
            writes = [pool.submit(create, Rest(server.url, token), f"stuck/{n}") for n in range(12)]
            wait_until(lambda: sum(write.done() for write in writes) == 12 - LONG_WAITS)
            refusals = [write.result() for write in writes if write.done()]
            assert {(each.status_code, each.headers["Retry-After"]) for each in refusals} == {(503, "2")}
            assert "region default is busy" in refusals[0].text

            assert "stuck/timer" in stuck.call("GET", "journals/").text
            assert create(other, "other/rest").ok
            with Client(server.grpc_address, make_token(region="other")) as client:
                client.apply([Edit("other/grpc", spec("other/grpc"), 0)], timeout=60)
            with Serving(production, "worker", ALMANAC_WORKER_CONCURRENCY="1"):
                wait_until(lambda: names(production, "frozen") == {"other/timer"})
                reasons = (
                    "SELECT error FROM lifecycle_transition WHERE scheduler = 'journals' AND attempts = 0"
                )
                wait_until(
                    lambda: ("region default is busy with another write",) in production.query(reasons)
                )

                frozen.kill()
                wait(writes)
                wait_until(lambda: names(production, "frozen") == {"other/timer", "stuck/timer"})
        written = {f"stuck/{n}" for n, write in enumerate(writes) if write.result().ok}
        assert len(written) == LONG_WAITS
        assert names(production, "active") == {"other/rest", "other/grpc", *written}


def test_a_write_whose_client_has_given_up_never_lands(production):
    production.environment |= PATIENT
    headers = {"Authorization": f"Bearer {admin_token(production)}"}
    with Serving(production, "web", "grpc") as server, Client(server.grpc_address, make_token()) as client:
        with frozen_with_the_lock(production, "default"):
            with pytest.raises(grpc.RpcError):
                client.apply([Edit("late/grpc", spec("late/grpc"), 0)], timeout=1)
            body = {"journals": [spec_to_dict(spec("late/rest"))]}
            with pytest.raises(requests.Timeout):
                requests.post(
                    f"{server.url}/api/v1/regions/default/apply/", json=body, headers=headers, timeout=1
                )
        wait_until(lambda: server.events("http.request") and not production.query(WAITING))
        client.apply([Edit("on/time", spec("on/time"), 0)], timeout=60)
    assert names(production, "active") == {"on/time"}


def test_a_wait_for_the_lock_ends_with_a_reason(production):
    production.environment |= PATIENT | {"ALMANAC_LOCK_TIMEOUT": "200ms"}
    with Serving(production, "grpc") as server, frozen_with_the_lock(production, "default"):
        with Client(server.grpc_address, make_token()) as client, pytest.raises(grpc.RpcError) as refusal:
            client.apply([Edit("shop/a", spec("shop/a"), 0)])
        assert (refusal.value.code(), "is busy" in refusal.value.details()) == (
            grpc.StatusCode.UNAVAILABLE,
            True,
        )
        result = production.run("regions", "recover", check=False)
        assert (result.returncode, "region default is busy" in result.stderr) == (1, True)


@pytest.mark.parametrize("state", ["idle", "copying"])
def test_the_frozen_process_loses_the_lock(production, state):
    production.environment |= PATIENT | {"ALMANAC_IDLE_TRANSACTION_TIMEOUT": "3s"}
    with Serving(production, "grpc") as server, Client(server.grpc_address, make_token()) as client:
        with frozen_with_the_lock(production, "default", state):
            client.apply([Edit("shop/a", spec("shop/a"), 0)], timeout=60)
        assert names(production, "active") == {"shop/a"}
