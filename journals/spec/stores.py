"""Fragment store URLs, judged as a broker judges them. urllib's parser accepts much that Go's refuses."""

import ipaddress
import re
from urllib.parse import unquote

from journals.spec.errors import SpecError, show

_SCHEMES = ("s3", "gs", "azure", "azure-ad", "file")
_URL = re.compile(r"(?P<scheme>[A-Za-z][A-Za-z0-9+.-]*):(?://(?P<authority>[^/?]*))?(?P<path>[^?]*)")
_CONTROL = re.compile(r"[\x00-\x1f\x7f]")
_BAD_ESCAPE = re.compile(r"%(?![0-9A-Fa-f]{2})")
_USER = re.compile(r"[A-Za-z0-9._:~!$&'()*+,;=%@-]*")
_HOST_CHARACTER = r"""[A-Za-z0-9._~!$&'()*+,;=:\]<>"-]"""
_HOST = re.compile(rf"(?:{_HOST_CHARACTER}|[^\x00-\x7f]|%25|%[89A-Fa-f][0-9A-Fa-f])*")
_ZONE = re.compile(rf"(?:{_HOST_CHARACTER}|[^\x00-\x7f]|%[0-7][0-9A-Fa-f])+")
_IP_LITERAL = re.compile(r"\[(?P<address>[0-9A-Fa-f:.]+)(?:%25(?P<zone>.*))?\](?::[0-9]*)?")
_PORT = re.compile(r"[0-9]*")
# A URL may have a comma in it, so one divides two only where the next begins.
_BETWEEN_URLS = re.compile(rf"(?<![\s,;])[\s,;]++(?=(?:{'|'.join(_SCHEMES)}):/|$)", re.IGNORECASE)


def split_stores(text: str) -> list[str]:
    """The URLs that a person typed, with commas, spaces or new lines between them."""
    return [url.strip() for line in text.splitlines() for url in _BETWEEN_URLS.split(line) if url.strip()]


def validate_store(store: str, field: str) -> None:
    if expected := _unmet_expectation(store):
        raise SpecError(f"{show(store)} is not a store; expected {expected}", field=field)


def _unmet_expectation(store: str) -> str | None:
    location, _, anchor = store.partition("#")
    if _CONTROL.search(location) or "\0" in anchor:
        return "no control characters"
    url = _URL.match(location)
    if not url or (scheme := url["scheme"].lower()) not in _SCHEMES:
        return f"a URL such as s3://bucket/path/, with one of the schemes {', '.join(_SCHEMES)}"
    if _BAD_ESCAPE.search(url[0]) or _BAD_ESCAPE.search(anchor):
        return "two hexadecimal digits after each %"
    user, _, host = (url["authority"] or "").rpartition("@")
    if not _USER.fullmatch(user) or not _is_host(host):
        return "a valid bucket or host name after //"
    if scheme == "file" and (host or not url["path"].startswith("/")):
        return "no host and an absolute path, as in file:///path/"
    if scheme != "file" and not host:
        return f"a {'tenant' if scheme == 'azure-ad' else 'bucket'} after {scheme}://"
    path = unquote(url["path"])
    if scheme == "azure-ad" and not re.match(r"/[^/]+/[^/]", path):
        return "azure-ad://tenant/account/container/"
    return None if path.endswith("/") else "a path that ends in /"


def _is_host(host: str) -> bool:
    if not host.startswith("["):
        return bool(_HOST.fullmatch(host) and (":" not in host or _PORT.fullmatch(host.rpartition(":")[2])))
    literal = _IP_LITERAL.fullmatch(host)
    if not literal or not (literal["zone"] is None or _is_zone(literal["zone"])):
        return False
    try:
        ipaddress.IPv6Address(literal["address"])
    except ValueError:
        return False
    return True


def _is_zone(zone: str) -> bool:
    return bool(
        _ZONE.fullmatch(zone) and re.fullmatch(rf"(?:{_HOST_CHARACTER}|[^\x00-\x7f]|[ %\[])*", unquote(zone))
    )
