import base64
import json
import time

import grpc
import jwt
import pytest
from django.core.exceptions import ImproperlyConfigured

from journals.access.keys import auth_keys
from journals.rpc.applying import serve_apply
from journals.spec import journal_pb2 as pb
from journals.spec.selectors import parse_selector
from journals.spec.tokens import LEEWAY_SECONDS, Capability, read_claims
from tests.spec.answers import ANSWERS
from tests.support.grpc_stub import make_token
from tests.support.journals import put, spec
from tests.support.servers import wait_until

OTHER_KEY = base64.b64encode(b"another key, which this installation does not know").decode()
GAZETTE_CLAIMS = json.loads((ANSWERS / "claims.json").read_text())


def signed(algorithm="HS256", **claims):
    payload = {"cap": 2, "exp": time.time() + 600} | claims
    key = None if algorithm == "none" else auth_keys()[0]
    return jwt.encode({name: value for name, value in payload.items() if value is not None}, key, algorithm)


@pytest.mark.parametrize("row", GAZETTE_CLAIMS, ids=lambda row: row["note"])
def test_claims_are_read_as_gazettes_clients_write_them(row):
    claims = read_claims(json.loads(row["claims_json"]))

    assert (claims.capability, claims.selector) == (row["cap"], parse_selector(row["selector"]))


@pytest.mark.filterwarnings("ignore::jwt.InsecureKeyLengthWarning")
def test_only_a_valid_token_is_accepted(sidecar):
    refused = {
        "none": "",
        "not a token": "hello",
        "another key": make_token(keys=OTHER_KEY),
        "expired": make_token(ttl=-LEEWAY_SECONDS - 2),
        "no expiry": signed(exp=None),
        "unsigned": signed("none"),
        "another algorithm": signed("HS512"),
        "no list capability": make_token(capability=Capability.APPLY),
        "capability as text": signed(cap="6"),
        "misspelt selector": signed(sel={"includ": {"labels": [{"name": "team"}]}}),
        "selector as text": signed(sel="team=red"),
        "region as a list": signed(region=["default"]),
    }
    for why, token in refused.items():
        assert sidecar.stub(token).list_v2().code() == grpc.StatusCode.UNAUTHENTICATED, why
    for token in (signed(), signed("HS384")):
        assert len(list(sidecar.stub(token).list_v2())) == 1


def test_a_read_only_token_cannot_apply(sidecar):
    with pytest.raises(grpc.RpcError, match="APPLY") as failure:
        sidecar.stub(make_token(capability=Capability.LIST)).apply(pb.ApplyRequest())
    assert failure.value.code() == grpc.StatusCode.UNAUTHENTICATED


def test_every_key_verifies(settings, start_sidecar):
    settings.ALMANAC_AUTH_KEYS += f", {OTHER_KEY}"

    assert len(list(start_sidecar().stub(make_token(keys=OTHER_KEY)).list())) == 1


def test_a_tokens_selector_narrows_and_the_requests_cannot_widen_it(region, sidecar):
    put(region, spec("shop/red", team="red"), spec("shop/blue", team="blue"))
    stub = sidecar.stub(make_token("team=red"))

    for selector, expected in [("", "shop/red"), ("team in (red, blue)", "shop/red"), ("team=blue", "")]:
        assert [response.spec.name for response in stub.list_v2(selector)] == [expected]


def test_a_stream_ends_when_its_token_expires(sidecar):
    token = signed(exp=int(time.time()) + 2 - LEEWAY_SECONDS)

    stream = sidecar.stub(token).list_v2(watch=True)

    with pytest.raises(grpc.RpcError, match="expired"):
        list(stream)
    assert stream.code() == sidecar.stub(token).list().code() == grpc.StatusCode.UNAUTHENTICATED


@pytest.mark.parametrize(
    "keys, cause",
    [("", "no key"), ("c2hvcnQ=", "32 bytes"), (f"{OTHER_KEY},AA==", "anonymous"), ("é!", "base64")],
)
def test_weak_keys_are_refused(settings, keys, cause):
    settings.ALMANAC_AUTH_KEYS = keys

    with pytest.raises(ImproperlyConfigured, match=cause):
        auth_keys()


def test_an_apply_that_has_begun_is_answered_though_its_token_expires(region, sidecar, monkeypatch):
    expires_at = int(time.time()) + 2

    def slow_apply(*arguments):
        wait_until(lambda: time.time() > expires_at + 0.1)
        return serve_apply(*arguments)

    monkeypatch.setattr("journals.rpc.sidecar.serve_apply", slow_apply)
    stub = sidecar.stub(signed(cap=4, exp=expires_at - LEEWAY_SECONDS))

    assert stub.apply(pb.ApplyRequest(changes=[{"upsert": spec("shop/a")}])).status == pb.OK
