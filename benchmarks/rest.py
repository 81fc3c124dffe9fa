"""Lists, searches and one journal over REST, beside a stock ModelViewSet."""

from collections.abc import Sequence
from urllib.parse import parse_qs, urlsplit

from benchmarks.admin_harness import Call, Catalog, compare
from benchmarks.data import TENANTS, journal_name, tenant

REGION = "/api/v1/regions/default/"
STOCK = "/stock/api/journals/"


def calls(catalog: Catalog) -> list[Call]:
    page_size = len(catalog.get(STOCK).json()["results"])
    ours = f"{REGION}journals/?limit={page_size}"
    name = journal_name(catalog.size // 2)
    deep = catalog.get(f"{REGION}journals/?limit=1&prefix=tenants/{tenant(TENANTS * 9 // 10)}/").json()
    [deep_cursor] = parse_qs(urlsplit(deep["next"]).query)["cursor"]
    deep_page = catalog.size * 9 // 10 // page_size + 1
    return [
        Call("REST: first page", ours, STOCK),
        Call("REST: a page 90% of the way in", f"{ours}&cursor={deep_cursor}", f"{STOCK}?page={deep_page}"),
        Call("REST: selector, half match", f"{ours}&selector=env=prod", f"{STOCK}?label=env=prod"),
        Call("REST: selector, 1% spread out", f"{ours}&selector=shard=s07", f"{STOCK}?label=shard=s07"),
        Call("REST: selector, 1% in one run", f"{ours}&selector=tenant=t077", f"{STOCK}?label=tenant=t077"),
        Call(
            "REST: selector, two labels",
            f"{ours}&selector=env=dev,topic=orders",
            f"{STOCK}?label=env=dev&label=topic=orders",
        ),
        Call("REST: part of many names", f"{ours}&contains=refunds", f"{STOCK}?search=refunds"),
        Call("REST: part of one name", f"{ours}&contains={name[-12:]}", f"{STOCK}?search={name[-12:]}"),
        Call("REST: one journal", f"{REGION}journals/{name}", f"{STOCK}{name}/"),
        Call("REST: counts by state", f"{REGION}counts/"),
    ]


def main(argv: Sequence[str] | None = None) -> None:
    compare(argv, __doc__, calls)


if __name__ == "__main__":
    main()
