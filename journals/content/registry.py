"""The stores that a shell has registered. A spec's URL only picks among them."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from django.db.models import QuerySet

from journals import clock
from journals.access import audit
from journals.access.actors import Actor, Role
from journals.catalog.locking import locked
from journals.errors import Forbidden, NotFound, Refused
from journals.models import Region
from journals.models.store import Store
from journals.spec.errors import SpecError, show
from journals.spec.stores import validate_store
from journals.stores.errors import StoreError
from journals.stores.locations import FILES, Access, Location, is_plain, locate, options_of

if TYPE_CHECKING:
    from journals.stores.client import Bucket

_AUDITED = ("url", "endpoint", "root", "keys_from")
_REWRITER = {"find", "replace"}
_S3_OPTIONS = {"endpoint", "region", "profile", "acl", "storageclass", "sse", "ssekmskeyid"}
_VARIABLE = re.compile(r"[A-Z][A-Z0-9_]{0,30}")
_ENDPOINT = re.compile(r"https?://[\w.\[\]:-]+(/[\w.~/-]*)?", re.ASCII)
_BUCKET = re.compile(r"[a-z3-]+://[\w./-]*", re.ASCII)


class Folder(NamedTuple):
    """Where a journal's files lie in one store, and how to get there."""

    access: Access
    path: str
    place: str


class Registry:
    """A region's stores, read once."""

    def __init__(self, region: Region) -> None:
        self._by_bucket: dict[str, list[tuple[Location, Access]]] = defaultdict(list)
        for store in Store.objects.filter(region=region):
            self._by_bucket[locate(store.url).bucket].append((locate(store.url), access_of(store)))

    def __bool__(self) -> bool:
        return bool(self._by_bucket)

    def folder(self, url: str, journal: str, trusted: bool) -> Folder:
        """Raises Refused, in words that follow the journal's name, if Almanac may not look there."""
        location = locate(url)
        path, shown = location.folder(journal), show(location.url, 300)
        if not is_plain(path):
            raise Refused(f"has the store {shown}, which gives no plain folder")
        plain = location if location.rewrites(journal) else location._replace(find="", replace="")
        around = [
            each for each in self._by_bucket.get(location.bucket, ()) if path.startswith(each[0].prefix)
        ]
        if exact := [access for each, access in around if each in (location, plain)]:
            return Folder(exact[0], path, location.place(path))
        if not (around := [each for each in around if not each[0].find]):
            raise Refused(f"has the store {shown}, which is not registered; see `stores add`")
        if not trusted:
            raise Refused(
                f"has the store {shown}, which could lead to others' files; "
                "`stores add` with exactly that URL allows it"
            )
        return Folder(max(around, key=lambda each: len(each[0].prefix))[1], path, location.place(path))


def access_of(store: Store) -> Access:
    return Access(locate(store.url).bucket, store.endpoint, store.s3_region, store.root, store.keys_from)


def connect(access: Access) -> "Bucket":
    from journals.stores.client import Bucket  # obstore is slow to import

    return Bucket(access)


def list_stores(region: Region, *, actor: Actor) -> QuerySet[Store]:
    require_whole_region(region, actor)
    return Store.objects.filter(region=region)


def require_whole_region(region: Region, actor: Actor) -> None:
    actor.require(Role.VIEWER)
    if not actor.reaches_all_of(region):
        raise Forbidden(f"stores serve all of region {region}, and grants limit {actor.name}")


def add_store(region: Region, url: str, *, actor: Actor, root: str = "", keys_from: str = "") -> Store:
    """Only a shell may call this, since it says where credentials go. It replaces a store of the same URL."""
    actor.require(Role.ADMIN)
    location = _parse(url)
    store = Store(region=region, url=location.url, added_by=actor.name, added_at=clock.now())
    store.root, store.keys_from = _parse_root(location, root), _parse_keys_from(location, keys_from)
    if location.scheme == "s3":
        store.endpoint, store.s3_region = _parse_s3_options(options_of(url))
    check_store(store)
    with locked(region):
        _check_root(store)
        store.pk = Store.objects.filter(region=region, url=store.url).values_list("pk", flat=True).first()
        store.save()
        audit.record(actor, "store.add", store.url, region=region, after=audit.facts_of(store, *_AUDITED))
    return store


def check_store(store: Store) -> None:
    """Raises Refused unless the store can be listed from this process."""
    try:
        next(connect(access_of(store)).pages(locate(store.url).prefix), None)
    except StoreError as error:
        raise Refused(f"cannot list store {store}: {error}") from None


def missing_folder(store: Store) -> Path | None:
    """A disk lists a folder that is not there as an empty one. Brokers make it with their first file."""
    folder = Path(store.root, locate(store.url).prefix)
    return folder if store.root and not folder.is_dir() else None


def find_store(region: Region, url: str, *, actor: Actor) -> Store:
    if store := list_stores(region, actor=actor).filter(url=_parse(url).url).first():
        return store
    raise NotFound(f"region {region} has no store {show(locate(url).url, 300)}")


def remove_store(store: Store, *, actor: Actor) -> None:
    """Almanac stops touching it. Its files stay."""
    actor.require(Role.ADMIN)
    with locked(store.region) as region:
        audit.record(actor, "store.remove", store.url, region=region, before=audit.facts_of(store, *_AUDITED))
        store.delete()


def _parse(url: str) -> Location:
    """No error repeats the URL's query or user, where someone may have put a secret."""
    url = url.strip()
    base = url.partition("?")[0]
    if re.match(r"[^/]*//[^/]*@", base) or "@" in base.partition(":")[2].partition(":")[2]:
        raise SpecError("contains a user or a password; credentials come from the environment", field="url")
    validate_store(base, "url")
    location = locate(url)
    allowed = _REWRITER | (_S3_OPTIONS if location.scheme == "s3" else set())
    if options_of(url).keys() - allowed:
        raise SpecError(
            f"has an option that brokers do not know; expected only {', '.join(sorted(allowed))}. "
            "Credentials come from the environment",
            field="url",
        )
    if not (_BUCKET.fullmatch(location.bucket) and is_plain(location.prefix) and url.isprintable()):
        raise SpecError(f"{show(base)} is not allowed; expected a plain bucket and path", field="url")
    return location


def _parse_root(location: Location, root: str) -> str:
    if location.bucket != FILES:
        if root:
            raise SpecError("applies only to a file:/// store", field="root")
        return ""
    if not root:
        raise SpecError("is missing; expected the brokers' file root, as this machine sees it", field="root")
    if not root.isprintable() or not (folder := Path(root).expanduser().resolve()).is_dir():
        raise SpecError(f"{show(root, 300)} is not a folder", field="root")
    return str(folder)


def _check_root(store: Store) -> None:
    """Files of different roots are taken to be different files, which nested roots would make untrue."""
    others = (
        Store.objects.exclude(root="").exclude(region=store.region, url=store.url).select_related("region")
    )
    for other in others.exclude(root=store.root) if store.root else ():
        ours, theirs = Path(store.root), Path(other.root)
        if other.region == store.region or ours.is_relative_to(theirs) or theirs.is_relative_to(ours):
            raise Refused(
                f"store {other} of region {other.region} has the root {theirs}; "
                "a region has one root, and the roots of two are the same or apart"
            )


def _parse_keys_from(location: Location, keys_from: str) -> str:
    if keys_from and location.bucket == FILES:
        raise SpecError("does not apply to a file:/// store", field="keys_from")
    if keys_from and not _VARIABLE.fullmatch(keys_from):
        raise SpecError(
            "expected the upper-case start of variables' names, such as EU for EU_AWS_ACCESS_KEY_ID",
            field="keys_from",
        )
    return keys_from.rstrip("_")


def _parse_s3_options(options: dict[str, str]) -> tuple[str, str]:
    """What the URL leaves out is taken from this shell, so that every worker goes to the same place."""
    endpoint = options.get("endpoint") or _first_set(["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"])
    if endpoint and "://" not in endpoint:
        endpoint = f"https://{endpoint}"
    if endpoint and not _ENDPOINT.fullmatch(endpoint):
        raise SpecError("expected an endpoint such as https://HOST:PORT, with no user or query", field="url")
    region = options.get("region") or _first_set(["AWS_REGION", "AWS_DEFAULT_REGION"]) or "us-east-1"
    if not re.fullmatch(r"[\w-]{1,63}", region, re.ASCII):
        raise SpecError(f"{show(region)} is not the name of an S3 region", field="url")
    return endpoint.rstrip("/"), region


def _first_set(variables: Iterable[str]) -> str:
    return next(filter(None, (os.environ.get(name, "").strip() for name in variables)), "")
