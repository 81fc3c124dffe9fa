"""The variables that only long-running processes read. A bad one raises ImproperlyConfigured."""

import inspect
import ipaddress
import logging
import os
import ssl
from pathlib import Path
from typing import NamedTuple

from django.core.exceptions import ImproperlyConfigured
from django.utils.module_loading import import_string

from lifecycle.process import Address, Drain, Option, with_drain_timeout
from project.durations import seconds


def _variable(name: str) -> str:
    return os.environ.get(name, "").strip()


def address(name: str, default: str) -> Address:
    try:
        return Address.parse(_variable(name) or default)
    except ValueError as error:
        raise ImproperlyConfigured(f"{name}: {error}") from None


def thread_count(name: str, default: int) -> int:
    text = _variable(name) or str(default)
    if not (text.isdecimal() and 1 <= int(text) <= 256):
        raise ImproperlyConfigured(f"{name}: {text!r} must be a whole number from 1 to 256")
    return int(text)


def check_proxies() -> None:
    """uvicorn reads this variable itself, and silently never matches an entry that it cannot parse."""
    text = _variable("FORWARDED_ALLOW_IPS")
    try:
        for entry in filter(None, map(str.strip, text.split(","))) if text != "*" else ():
            ipaddress.ip_network(entry)
    except ValueError as error:
        raise ImproperlyConfigured(f"FORWARDED_ALLOW_IPS: {error}") from None


def log_level() -> int:
    text = _variable("ALMANAC_LOG_LEVEL") or "info"
    if text.lower() not in ("debug", "info", "warning", "error"):
        raise ImproperlyConfigured(f"ALMANAC_LOG_LEVEL: {text!r} must be debug, info, warning or error")
    return logging.getLevelNamesMapping()[text.upper()]


def drain_timeout() -> Option:
    return with_drain_timeout(seconds("ALMANAC_DRAIN_TIMEOUT"))


def drain_hook() -> Drain | None:
    """Checked now, since a hook that is wrong would otherwise fail only in the middle of a deploy."""
    if not (path := _variable("ALMANAC_DRAIN_HOOK")):
        return None
    try:
        hook: Drain = import_string(path)
        inspect.signature(hook).bind("context", "setup")
    except Exception as error:
        raise ImproperlyConfigured(
            f"ALMANAC_DRAIN_HOOK: {path!r} must be the dotted path of hook(context, setup): {error}"
        ) from None
    return hook


class Tls(NamedTuple):
    certificate: bytes
    key: bytes
    client_ca: bytes | None


def grpc_tls() -> Tls | None:
    names = ["ALMANAC_GRPC_TLS_CERT", "ALMANAC_GRPC_TLS_KEY", "ALMANAC_GRPC_TLS_CLIENT_CA"]
    certificate, key, client_ca = paths = [_variable(name) for name in names]
    if not any(paths):
        return None
    if not (certificate and key):
        raise ImproperlyConfigured(f"TLS needs both {names[0]} and {names[1]}")
    tls = Tls(_read(names[0]), _read(names[1]), _read(names[2]) if client_ca else None)
    # gRPC reports a bad file only as a failure to bind.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        context.load_cert_chain(certificate, key, password="")
    except ssl.SSLError:
        raise ImproperlyConfigured(
            f"{names[0]} and {names[1]} must be a PEM certificate and its unencrypted key"
        ) from None
    try:
        if client_ca:
            context.load_verify_locations(client_ca)
    except ssl.SSLError:
        raise ImproperlyConfigured(f"{names[2]}: {client_ca} holds no PEM certificate") from None
    return tls


def _read(name: str) -> bytes:
    try:
        return Path(_variable(name)).read_bytes()
    except OSError as error:
        raise ImproperlyConfigured(f"{name}: cannot read {error.filename}: {error.strerror}") from None
