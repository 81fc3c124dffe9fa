"""Where a broker puts a journal's files, given one of the store URLs in its spec."""

import posixpath
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import parse_qsl, quote, unquote, urlencode

FILES = "file://"
# S3 allows a key 1,024 bytes, and PostgreSQL an index entry 2,700.
MAX_PATH_BYTES = 1024


class Access(NamedTuple):
    """How a bucket is reached, as a shell has registered it."""

    bucket: str
    endpoint: str = ""
    s3_region: str = ""
    root: str = ""
    keys_from: str = ""


class Location(NamedTuple):
    """The parts of a store URL that decide paths. Its endpoint, profile and the like do not."""

    # `s3://name`, `gs://name`, `azure://container`, `azure-ad://tenant/account/container` or `file://`.
    bucket: str
    # Empty, or ends in a slash.
    prefix: str
    find: str = ""
    replace: str = ""

    @property
    def scheme(self) -> str:
        return self.bucket.partition(":")[0]

    @property
    def url(self) -> str:
        rewriter = urlencode({"find": self.find, "replace": self.replace}, safe="/")
        return f"{self.bucket}/{quote(self.prefix, safe='/=+')}" + (f"?{rewriter}" if self.find else "")

    def folder(self, journal: str) -> str:
        """The path in the bucket under which a broker lists the journal's files."""
        name = f"{journal}/"
        path = self.prefix + (name.replace(self.find, self.replace, 1) if self.find else name)
        return _cleaned(path) if self.bucket == FILES else path

    def rewrites(self, journal: str) -> bool:
        return bool(self.find) and self.find in f"{journal}/"

    def place_of(self, journal: str) -> str:
        return self.place(self.folder(journal)).encode()[: 2 * MAX_PATH_BYTES].decode(errors="ignore")

    def place(self, path: str) -> str:
        """A name for a path that is the same through every URL that may lead to it."""
        if self.scheme == "azure-ad":  # an azure:// URL leaves the account to the broker's environment
            return f"azure://{self.bucket.rpartition('/')[2]}/{path}"
        return f"{self.bucket}/{path}"


@lru_cache(maxsize=4096)
def locate(url: str) -> Location:
    """The URL is one that `validate_store` accepts."""
    scheme, _, rest = url.partition("#")[0].partition("?")[0].partition(":")
    scheme = scheme.lower()
    authority, _, path = rest[2:].partition("/") if rest.startswith("//") else ("", "", rest[1:])
    # Escapes that are not UTF-8 become a mark that `is_plain` refuses.
    bucket, prefix = f"{scheme}://{unquote(authority.rpartition('@')[2])}", unquote(path)
    if scheme == "azure-ad":
        account, container, prefix = [*prefix.split("/", 2), "", ""][:3]
        bucket += f"/{account}/{container}"
    options = options_of(url)
    find = options.get("find", "")
    location = Location(bucket, prefix, find, options.get("replace", "") if find else "")
    return Location(*(part.replace("\0", "\ufffd") for part in location))  # which no database takes


@lru_cache(maxsize=4096)
def service_of(url: str) -> str:
    return host_of(options_of(url).get("endpoint", ""))


def options_of(url: str) -> dict[str, str]:
    """A broker ignores the case of a key, and takes the last of its values."""
    query = url.partition("#")[0].partition("?")[2]
    return {key.lower(): value for key, value in parse_qsl(query, keep_blank_values=True)}


def host_of(endpoint: str) -> str:
    """What tells one S3 service from another. Empty for Amazon's."""
    host = endpoint.lower().split("://")[-1].partition("/")[0].rpartition("@")[2]
    return "" if host.endswith(".amazonaws.com") else host


def is_plain(folder: str) -> bool:
    """Stores and their clients disagree on what any other path means, so Almanac leaves those alone."""
    *parts, last = folder.split("/")
    is_text = folder.isprintable() and "\ufffd" not in folder and len(folder.encode()) <= MAX_PATH_BYTES
    return is_text and not last and not {"", ".", ".."} & set(parts)


def _cleaned(path: str) -> str:
    """As the file system reads it. One that climbs out of the root keeps its leading `..`."""
    cleaned = posixpath.normpath(path.lstrip("/"))
    if cleaned == ".":
        return ""
    return f"{cleaned}/" if path.endswith("/") else cleaned
