"""What the fake broker and the fake consumer share: a port on loopback, and Gazette's tokens."""

import base64
import os
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import grpc

from journals.spec.tokens import Capability, TokenError, parse_keys, verify
from tests.support.servers import free_port


class FakeServer:
    service: str

    def __init__(self, tls=None, keys=None, threads=32):
        self.address = f"127.0.0.1:{free_port()}"
        self.keys = keys or base64.b64encode(os.urandom(48)).decode()
        self._tls, self._threads = tls, threads

    def methods(self):
        """By name: the kind of call, the function, the request's class and the capability that it needs."""
        raise NotImplementedError

    def start(self):
        handlers = {
            name: getattr(grpc, f"{kind}_rpc_method_handler")(
                partial(self._authorized, method, capability),
                request.FromString,
                lambda response: response.SerializeToString(),
            )
            for name, (kind, method, request, capability) in self.methods().items()
        }
        service = grpc.method_handlers_generic_handler(self.service, handlers)
        self._server = grpc.server(ThreadPoolExecutor(self._threads), [service])
        if self._tls:
            self._server.add_secure_port(self.address, self._tls)
        else:
            self._server.add_insecure_port(self.address)
        self._server.start()

    def stop(self):
        self._server.stop(None).wait()

    def restart(self):
        self.stop()
        self.start()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def _authorized(self, method, capability, request, context):
        token = dict(context.invocation_metadata()).get("authorization", "").removeprefix("Bearer ")
        try:
            claims = verify(token, parse_keys(self.keys))
        except TokenError as error:
            context.abort(grpc.StatusCode.UNAUTHENTICATED, f"{error}: {token}")
        if not claims.capability & Capability[capability]:
            context.abort(
                grpc.StatusCode.UNAUTHENTICATED, f"authorization is missing required {capability} capability"
            )
        return method(request, claims.selector, context)
