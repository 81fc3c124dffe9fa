"""Where a cluster's brokers listen."""

import re
from typing import NamedTuple

from journals.spec.errors import SpecError

_ADDRESS = re.compile(
    r"(?:(?P<scheme>https?)://)?(?P<host>\w[\w.-]{0,252}|\[[0-9a-f:.]{2,45}\])(?::(?P<port>\d{1,5}))?/?",
    re.ASCII | re.IGNORECASE,
)
_USUAL_PORTS = {"http": 80, "https": 443}


class Address(NamedTuple):
    host: str
    port: int
    tls: bool


def parse_address(text: str, field: str = "gazette_address") -> Address:
    if match := _ADDRESS.fullmatch(text):
        scheme = (match["scheme"] or "").lower()
        port = int(match["port"] or _USUAL_PORTS.get(scheme, 0))
        if 0 < port < 2**16:
            return Address(match["host"], port, scheme == "https")
    # The text is not repeated, since a URL may contain a password.
    raise SpecError("expected HOST:PORT, or https://HOST:PORT for TLS", field=field)
