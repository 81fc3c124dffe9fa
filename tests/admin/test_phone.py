"""Every page at 390 px."""

from urllib.parse import urlsplit

import pytest

from tests.admin.browser import PHONE, off_screen
from tests.admin.conftest import signed_in
from tests.admin.crawling import crawl
from tests.admin.test_every_page import fill, furnish  # noqa: F401

# ruff: noqa: F811

pytestmark = pytest.mark.slow

LONG = "analytics_warehouse_ingestion_pipeline_customer_orders"


def test_nothing_is_off_the_screen_or_cut_short(tab, region, timeline, furnish):
    fill(region, timeline, LONG, count=1, team="long")
    furnish(LONG)
    administrator = signed_in("admin")
    administrator.post("/admin/journals/journal/tokens/", {"user": "admin", "ttl": "7d"})
    pages = {
        response.resolver_match.view_name: response.wsgi_request.get_full_path()
        for action, response in crawl(administrator, presses=False)
        if response.status_code == 200 and "<html" in response.text
    }
    page, faults = tab(administrator, PHONE), {}
    for address in pages.values():
        page.goto(address, wait_until="networkidle")
        if found := off_screen(page):
            faults[urlsplit(address).path] = found
    assert len(pages) > 15 and not faults

    page.goto(pages["admin:journals_journal_change"])
    title = page.get_by_role("heading", level=1)
    assert LONG in title.inner_text()
    assert title.evaluate("it => it.scrollWidth <= it.clientWidth + 1")
