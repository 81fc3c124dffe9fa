"""HTTP through a Host's network."""

import socket
from typing import Any

import requests
from requests.adapters import HTTPAdapter

from lifecycle.process.host import Address, Host


class _Adapter(HTTPAdapter):
    def __init__(self, host: Host) -> None:
        super().__init__()
        self._host = host

    def get_connection_with_tls_context(self, *arguments: Any, **options: Any) -> Any:
        pool: Any = super().get_connection_with_tls_context(*arguments, **options)
        dial = self._host.dial

        class Connection(type(pool).ConnectionCls):  # type: ignore[misc]
            def _new_conn(self) -> socket.socket:
                return dial(Address(self.host, self.port))

        pool.ConnectionCls = Connection
        return pool


def session_through(host: Host) -> requests.Session:
    session = requests.Session()
    session.trust_env = False  # this machine's proxies are not on that network
    for scheme in "http://", "https://":
        session.mount(scheme, _Adapter(host))
    return session
