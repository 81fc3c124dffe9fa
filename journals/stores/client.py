"""Calls to one bucket. All of them block, and any thread may make them."""

import html
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import obstore
from obstore.exceptions import BaseError, PermissionDeniedError, UnauthenticatedError
from obstore.store import AzureStore, GCSStore, LocalStore, S3Store

from journals.stores.credentials import Credentials, read_credentials
from journals.stores.errors import StoreError, Unreachable
from journals.stores.locations import FILES, Access

PAGE = 1000

# Short, since a timer tries again and other journals wait for the batch meanwhile.
_TIMEOUTS = {"connect_timeout": timedelta(seconds=5), "timeout": timedelta(seconds=30)}
_RETRIES = {"max_retries": 4, "retry_timeout": timedelta(seconds=10)}
# obstore tells most failures apart only by their text.
_LASTING = re.compile(
    r"status code: 4(?!08|29)\d\d|\(code: (?!SlowDown|InternalError|ServiceUnavailable)"
    r"|Permission denied|Operation not permitted|Read-only file system|illegal character|empty path segment"
)
_CAUSE = re.compile(r"(?<=status code: ).*|DeleteObjects request failed .*", re.DOTALL)
_XML = re.compile(r"<\?xml.*|<Error>.*", re.DOTALL)
_XML_FIELD = re.compile(r"<(?:Code|Message)>([^<]*)")


class File(NamedTuple):
    path: str
    size: int
    modified: float


class Bucket:
    def __init__(self, access: Access) -> None:
        self._access = access
        self._credentials = read_credentials(access.bucket.partition(":")[0], access.keys_from)
        with self._errors():
            self._store = _connect(access, self._credentials)

    def pages(self, folder: str) -> Iterator[list[File]]:
        """Every file at any depth, in no promised order."""
        self._require_root()
        with self._errors():
            for page in obstore.list(self._store, folder or None, chunk_size=PAGE):
                yield [File(each["path"], each["size"], each["last_modified"].timestamp()) for each in page]

    def delete(self, paths: Sequence[str]) -> None:
        """A file that has gone already is no error. After an error, any of the others may have gone."""
        self._require_root()
        with self._errors():
            if self._access.bucket != FILES:  # on a disk, one at a time keeps their order
                with suppress(FileNotFoundError):
                    return obstore.delete(self._store, paths)
            for path in paths:
                with suppress(FileNotFoundError):
                    obstore.delete(self._store, path)

    def keeps_versions(self, path: str) -> bool | None:
        """Whether deleting this file leaves an old version. None if the store does not say."""
        if self._access.bucket == FILES:
            return False
        if not self._access.bucket.startswith("s3:"):  # the others also have soft deletes, which do not show
            return None
        try:
            return obstore.head(self._store, path)["version"] not in (None, "null")
        except (BaseError, OSError):
            return None

    def _require_root(self) -> None:
        # obstore lists a missing folder as an empty one, which would pass for an erased journal.
        if self._access.root and not Path(self._access.root).is_dir():
            raise Unreachable(f"its root {self._access.root} is not a folder on this machine")

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except (BaseError, OSError, ValueError) as error:
            text = self._credentials.hide(str(error).partition("\n\nDebug source")[0])
            lasts = isinstance(error, PermissionDeniedError | UnauthenticatedError) or _LASTING.search(text)
            raise (StoreError if lasts else Unreachable)(_shortened(text)) from None


def _shortened(text: str) -> str:
    """Without the rest of an XML answer, which can repeat the signed request."""
    if cause := _CAUSE.search(text):
        text = cause[0]
    text = _XML.sub(lambda body: html.unescape(": ".join(_XML_FIELD.findall(body[0]))), text)
    text = re.sub(r"\?\S*| in [\d.]+[µnm]?s\b|, after \d+ retries.*? - ", " ", text)
    return "".join(filter(str.isprintable, " ".join(text.split())))[:300]


@lru_cache(maxsize=64)
def _connect(access: Access, credentials: Credentials) -> Any:
    """Kept, since a new client loads the certificates and opens its connections again."""
    scheme, _, name = access.bucket.partition("://")
    if scheme == "file":
        return LocalStore(access.root)
    options: dict[str, Any] = dict(credentials.options)
    options["client_options"] = {**_TIMEOUTS, "allow_http": access.endpoint.startswith("http:")}
    options["retry_config"] = _RETRIES
    if scheme == "gs":
        return GCSStore(name, **options)
    if scheme == "azure":
        return AzureStore(name, credential_type="access_key", **options)
    if scheme == "azure-ad":
        tenant, account, container = name.split("/")
        return AzureStore(
            container, credential_type="client_secret", tenant_id=tenant, account_name=account, **options
        )
    # obstore fills in from the environment whatever it is not given, such as another key's session token.
    if "access_key_id" in options:
        keys = {key: options.pop(key, None) for key in ("access_key_id", "secret_access_key", "token")}
        options["credential_provider"] = lambda: {**keys, "expires_at": None}
    endpoint = access.endpoint or f"https://s3.{access.s3_region}.amazonaws.com"
    return S3Store(
        name,
        aws_endpoint_url_s3=endpoint,
        region=access.s3_region,
        virtual_hosted_style_request=False,
        **options,
    )
