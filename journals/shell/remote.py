"""`--server URL`: the server runs the command, and this sends it the arguments and the files that they name.

It knows no command's options, and imports only the standard library, so that it starts at once.
"""

import json
import os
import sys
import urllib.error
import urllib.request
from base64 import b64encode
from collections.abc import Sequence
from http.client import HTTPException
from typing import Any

OPTION = "--server"
TOKEN_VARIABLE = "ALMANAC_TOKEN"
PATH = "/api/v1/commands/"
# In base64, these fill most of the largest body that the server takes.
MAX_UPLOAD_BYTES = 90 * 2**20
TIMEOUT_SECONDS = 3600


class _Failure(Exception):
    pass


def is_asked_for(arguments: Sequence[str]) -> bool:
    """The arguments start with the command's name, as in `journals list --server URL`."""
    return any(map(_is_option, arguments)) and arguments[0] == "journals"


def run(arguments: Sequence[str]) -> int:
    """Print what the command prints, and return its exit code."""
    try:
        url, others = _split(arguments[1:])
        answer = _call(url, {"arguments": others})
        if paths := answer["needs"]:
            answer = _call(url, {"arguments": others, "files": _uploads(paths, others)})
    except _Failure as failure:
        print(f"CommandError: {failure}", file=sys.stderr)
        return 1
    sys.stdout.write(answer["out"])
    sys.stdout.flush()
    sys.stderr.write(answer["err"])
    return answer["exit_code"]


def _is_option(argument: str) -> bool:
    return argument.partition("=")[0] == OPTION


def _split(arguments: Sequence[str]) -> tuple[str, list[str]]:
    urls, others = [], []
    remaining = iter(arguments)
    for argument in remaining:
        if _is_option(argument):
            urls.append(next(remaining, "") if argument == OPTION else argument.partition("=")[2])
        else:
            others.append(argument)
    if len(urls) > 1:
        raise _Failure(f"{OPTION} is given twice; expected it once")
    if not urls[0].startswith(("http://", "https://")):
        raise _Failure(f"{OPTION} is {urls[0]!r}; expected an address such as https://almanac.example.com")
    return urls[0].rstrip("/"), others


def _uploads(paths: list[str], arguments: list[str]) -> list[dict[str, str]]:
    from journals.shell.files import cannot_read, read_paths

    if strangers := set(paths).difference(arguments):
        raise _Failure(f"the server asked for {min(strangers)!r}, which the command does not name")
    try:
        files = read_paths(paths, MAX_UPLOAD_BYTES)
    except OSError as error:
        raise _Failure(cannot_read(error)) from None
    if sum(len(data) for _, data in files) > MAX_UPLOAD_BYTES:
        raise _Failure(f"the files are too large for {OPTION}; expected at most {MAX_UPLOAD_BYTES >> 20} MiB")
    return [
        {"name": name.encode(errors="replace").decode(), "base64": b64encode(data).decode()}
        for name, data in files
    ]


def _call(url: str, body: dict[str, Any]) -> dict[str, Any]:
    token = os.environ.get(TOKEN_VARIABLE, "").strip()
    if not (token.isascii() and token.isprintable() and token):
        raise _Failure(f"{OPTION} needs an API token in {TOKEN_VARIABLE}; `token api USER` prints one")
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
    # With no handler of redirects, which would take the token to another address.
    opener = urllib.request.OpenerDirector()
    opener.add_handler(urllib.request.ProxyHandler())
    opener.add_handler(
        urllib.request.HTTPSHandler() if url.startswith("https") else urllib.request.HTTPHandler()
    )
    try:
        request = urllib.request.Request(url + PATH, json.dumps(body).encode(), headers)
        with opener.open(request, timeout=TIMEOUT_SECONDS) as response:
            return _answer(url, response, response.read())
    except (urllib.error.URLError, ValueError) as error:
        raise _Failure(f"cannot reach {url}: {getattr(error, 'reason', error)}") from None
    except (OSError, HTTPException) as error:
        raise _Failure(f"{url} did not answer, and may have run the command: {error}") from None


def _answer(url: str, response: Any, body: bytes) -> dict[str, Any]:
    try:
        answer = json.loads(body)
        if "exit_code" in answer:
            return answer
        cause = answer["errors"][0]["message"]
    except (ValueError, LookupError, TypeError):
        moved = response.headers["Location"]
        cause = f"it has moved to {moved}" if moved else f"{response.reason}, and not as Almanac does"
    raise _Failure(f"{url} answered {response.status}: {cause}")
