"""The Journal service's calls with nothing in between, for tests and benchmarks."""

import time
from typing import Any

import grpc

from journals.spec import journal_pb2 as pb
from journals.spec.selectors import parse_selector
from journals.spec.tokens import Capability, Claims, parse_keys, sign
from tests.support.servers import SECRETS


def make_token(
    selector: str = "",
    *,
    capability: int = Capability.LIST | Capability.APPLY,
    ttl: float = 7200,
    keys: str = SECRETS["ALMANAC_AUTH_KEYS"],
    **claims: str,
) -> str:
    return sign(
        Claims(capability, time.time() + ttl, parse_selector(selector), **claims), parse_keys(keys)[0]
    )


class Stub:
    def __init__(self, address: str, token: str | None = None, options: Any = ()) -> None:
        self.channel = grpc.insecure_channel(address, [("grpc.use_local_subchannel_pool", 1), *options])
        token = make_token() if token is None else token
        self.metadata = (("authorization", f"Bearer {token}"),) if token else ()

    def stream(self, method: str, request: bytes, decode: Any = None, timeout: float = 600) -> Any:
        call: Any = self.channel.unary_stream(f"/protocol.Journal/{method}", response_deserializer=decode)
        return call(request, timeout, self.metadata)

    def list(self, selector: str = "", **fields: Any) -> Any:
        request = pb.ListRequest(selector=parse_selector(selector).to_proto(), **fields)
        return self.stream("List", request.SerializeToString(), pb.ListResponse.FromString)

    def list_v2(self, selector: str = "", **fields: Any) -> Any:
        request = pb.ListRequestV2(selector=parse_selector(selector).to_proto(), **fields)
        return self.stream("ListV2", request.SerializeToString(), pb.ListResponseV2.FromString)

    def apply(self, request: pb.ApplyRequest) -> pb.ApplyResponse:
        call: Any = self.channel.unary_unary("/protocol.Journal/Apply")
        return pb.ApplyResponse.FromString(call(request.SerializeToString(), 600, self.metadata))
