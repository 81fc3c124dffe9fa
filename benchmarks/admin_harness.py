"""Times HTTP calls beside stock ones, on one `serve web` and a PostgreSQL catalog that grows in steps."""

import argparse
import secrets
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import requests

from benchmarks.harness import Sample, heading, installed, load, ratio, row, timed_in_turns
from tests.support.installation import Installation
from tests.support.serving import Serving

SIGN_IN = "/admin/login/"


class Call(NamedTuple):
    name: str
    path: str
    stock_path: str = ""


class Catalog(NamedTuple):
    """`size` journals from benchmarks.data. `get` sends a superuser's session and API token."""

    size: int
    get: Callable[[str], requests.Response]


Suite = Callable[[Catalog], list[Call]]


def compare(argv: Sequence[str] | None, description: str | None, *suites: Suite) -> None:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--journals", type=int, nargs="+", default=[20_000, 200_000, 1_000_000])
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--stock-up-to", type=int, default=200_000, help="past this size stock is not timed")
    options = parser.parse_args(argv)
    password = secrets.token_urlsafe()
    with installed() as installation:
        token = add_superuser(installation, password)
        with Serving(installation, "web", DJANGO_SETTINGS_MODULE="benchmarks.admin_settings") as server:
            session = signed_in(server.url, password)
            session.headers["Authorization"] = f"Bearer {token}"
            get = partial(_get, session, server.url)
            sign_in_page = partial(_get, _session(), server.url, SIGN_IN)
            loaded = 0
            smallest: dict[str, Sample] = {}
            for size in sorted(options.journals):
                load(installation, size - loaded, start=loaded)
                loaded = size
                [sign_in] = timed_in_turns(sign_in_page, rounds=options.rounds)
                heading(f"{size:,} journals", "Almanac", "Stock", "Stock / Almanac", "Against the smallest")
                row("Sign-in page", sign_in, "", "", "")
                for call in (call for suite in suites for call in suite(Catalog(size, get))):
                    paths = call.path, call.stock_path if size <= options.stock_up_to else ""
                    rivals = (partial(get, path) for path in paths if path)
                    ours, *stock = timed_in_turns(*rivals, rounds=options.rounds)
                    beside = (stock[0], ratio(stock[0], ours)) if stock else ("", "")
                    growth = ratio(ours, smallest.setdefault(call.name, ours))
                    row(call.name, ours, *beside, growth)


def _session() -> requests.Session:
    session = requests.Session()
    session.trust_env = False  # no proxy
    return session


def add_superuser(installation: Installation, password: str) -> str:
    """Returns their API token."""
    installation.environment["DJANGO_SUPERUSER_PASSWORD"] = password
    installation.run("createsuperuser", "--noinput", "--username=benchmark", "--email=")
    return installation.run("token", "api", "benchmark").stdout.strip()


def signed_in(url: str, password: str) -> requests.Session:
    session = _session()
    csrf_token = _get(session, url, SIGN_IN).cookies["csrftoken"]
    form = {"username": "benchmark", "password": password, "csrfmiddlewaretoken": csrf_token}
    session.post(url + SIGN_IN, form).raise_for_status()
    return session


def _get(session: requests.Session, url: str, path: str) -> requests.Response:
    response = session.get(url + path, allow_redirects=False)
    if response.status_code != 200:
        raise RuntimeError(f"GET {path} answered {response.status_code}: {response.text[:500]}")
    return response
