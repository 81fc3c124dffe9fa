"""The admin's pages beside a stock ModelAdmin's, with as many rows on a page; then the REST API's calls."""

import re
from collections.abc import Sequence

from benchmarks import rest
from benchmarks.admin_harness import Call, Catalog, compare
from benchmarks.data import journal_name

OURS = "/admin/journals/journal/"
STOCK = "/stock/admin/journals/journal/"
HISTORY = "/admin/journals/change/"
PAGE_SIZE = 50  # journals.admin.paging cannot be imported without Django


def calls(catalog: Catalog) -> list[Call]:
    name = journal_name(catalog.size // 2)
    [journal] = re.findall(rf"{OURS}(\d+/change/)", catalog.get(f"{OURS}?q=name={name}").text)
    deep = catalog.size * 9 // 10 // PAGE_SIZE
    return [
        Call("Journal list", OURS, STOCK),
        *(
            Call(title, f"{OURS}?q={label}={value}", f"{STOCK}?label__name={label}&label__value={value}")
            for title, label, value in [
                ("Selector, 1% in one run of names", "tenant", "t077"),
                ("Selector, 1% spread out", "shard", "s07"),
                ("Selector, 50%", "env", "prod"),
            ]
        ),
        Call("Part of a name, 12%", f"{OURS}?q=orders", f"{STOCK}?q=orders"),
        Call("Part of a name, one match", f"{OURS}?q={name[-12:]}", f"{STOCK}?q={name[-12:]}"),
        Call("A page 90% of the way", f"{OURS}?after=tenants/t090/", f"{STOCK}?p={deep}"),
        Call("A journal's page", OURS + journal),
        Call("Dashboard", "/admin/"),
        Call("History", HISTORY),
        Call("History: part of a name", f"{HISTORY}?name={name[-12:]}"),
        Call("History: a 1% selector", f"{HISTORY}?selector=tenant=t077"),
        Call("Panel: prefixes", f"{OURS}prefixes/?prefix=tenants/"),
        Call("Panel: label names", f"{OURS}labels/"),
        Call("Panel: label names in a 50% selector", f"{OURS}labels/?selector=env=prod"),
        Call("Panel: a label's values", f"{OURS}labels/values/?label=tenant"),
    ]


def main(argv: Sequence[str] | None = None) -> None:
    compare(argv, __doc__, calls, rest.calls)


if __name__ == "__main__":
    main()
