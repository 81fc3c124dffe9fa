"""Chromium, for the admin's tests. conftest.py offers these fixtures."""

import re
from contextlib import ExitStack, closing, contextmanager

import pytest
from django.conf import settings
from playwright.sync_api import expect, sync_playwright

from tests.support.servers import find_program

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
DESKTOP, PHONE = {"width": 1400, "height": 900}, {"width": 390, "height": 800}


# Not for the session: while Playwright runs, its event loop would break other modules' tests.
@pytest.fixture(scope="module")
def browser():
    chromium = find_program("chromium")
    expect.set_options(timeout=30_000)
    with pytest.MonkeyPatch.context() as patch, sync_playwright() as playwright:
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")  # Django takes that loop for an async caller
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@contextmanager
def watched_tab(context, url):
    """A tab that agrees to dialogs. A script error, or a request to anywhere but `url`, fails the test."""
    faults = []
    with closing(context.new_page()) as page:
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: request.url.startswith(url) or faults.append(request.url))
        page.on("dialog", lambda dialog: dialog.accept())
        yield page
    assert not faults


@pytest.fixture
def tab(browser, live_server):
    """`tab(signed_in("operator"))` is that user's own browser, on this test's database."""
    with ExitStack() as stack:

        def open_tab(client=None, viewport=DESKTOP):
            context = browser.new_context(base_url=live_server.url, viewport=viewport)
            stack.enter_context(closing(context))
            if client:
                cookie = client.cookies[settings.SESSION_COOKIE_NAME]
                context.add_cookies([{"name": cookie.key, "value": cookie.value, "url": live_server.url}])
            return stack.enter_context(watched_tab(context, live_server.url))

        yield open_tab


def press(page, name, clicks=1):
    """Press the button whose text ends so, and wait until its form has been answered."""
    button = page.get_by_role("button", name=re.compile(rf"(^|\s){re.escape(name)}…?$"))
    button.click(click_count=clicks)
    expect(page.locator("form[aria-busy]")).to_have_count(0)
    page.wait_for_load_state()


def sign_in(page, username, password):
    page.fill("[name=username]", username)
    page.fill("[name=password]", password)
    with page.expect_navigation():
        page.get_by_role("button", name="Log in").click()


def off_screen(page):
    """The text of what reaches past the right edge of the window."""
    return page.evaluate(
        """() => [...document.querySelectorAll("#main :is(a, button, summary, td, h1, h2, dd, input)")]
            .filter((it) => it.checkVisibility() && it.getBoundingClientRect().right > innerWidth + 1)
            .map((it) => it.textContent.trim().slice(0, 40) || it.name)"""
    )
