"""Follows every link and presses every button that the admin offers to one user."""

import re
from html.parser import HTMLParser
from urllib.parse import parse_qs, urljoin, urlsplit

from django.db import transaction

_NOT_OURS = re.compile(r"/static/|/logout/|/api/")


class Offers(HTMLParser):
    """A page's links, and what each of its buttons would send with every row ticked."""

    def __init__(self, html):
        super().__init__()
        self.links, self.presses, self._form, self._select = [], [], None, None
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        it = dict(attributes)
        if (link := it.get("href") if tag == "a" else it.get("hx-get")) and not link.startswith("#"):
            self.links.append(link)
        if tag == "form" and (it.get("method") == "post" or "hx-post" in it):
            self._form = it.get("action") or it.get("hx-post") or "", {}, []
        if not self._form or "disabled" in it:
            return
        action, fields, buttons = self._form
        if tag == "input" and "name" in it:
            if it.get("type") != "checkbox" or {"checked", "data-row", "required"} & it.keys():
                default = "on" if it.get("type") == "checkbox" else ""
                fields.setdefault(it["name"], []).append(it.get("value", default))
        elif tag == "select":
            self._select = it["name"]
        elif tag == "option" and (self._select not in fields or "selected" in it):
            fields[self._select] = it.get("value", "")
        elif tag == "button" and it.get("type") != "button":
            buttons.append(
                (it.get("formaction", action), {it["name"]: it.get("value", "")} if "name" in it else {})
            )

    def handle_endtag(self, tag):
        if tag == "form" and self._form:
            _, fields, buttons = self._form
            self.presses += [(action, fields | own) for action, own in buttons]
            self._form = None


def crawl(client, presses=True):
    """Yields (what was done, response). Of addresses that differ only in their values it takes a few."""
    waiting, seen = [("", "/admin/")], {}

    def is_new(address, *more):
        parts = urlsplit(address)
        alike = seen.setdefault((parts.path, *sorted(parse_qs(parts.query)), *more), set())
        if address in alike or len(alike) == 2 or _NOT_OURS.search(parts.path):
            return False
        alike.add(address)
        return True

    while waiting:
        source, address = waiting.pop(0)
        response = client.get(address, follow=True)
        if "html" not in response["Content-Type"]:
            assert response.status_code == 200, address
            continue
        yield f"{address} from {source}", response
        here = urljoin(address, response.redirect_chain[-1][0]) if response.redirect_chain else address
        # A part's relative links belong to the page that it is loaded into.
        base = here if "<html" in response.text else source
        offers = Offers(response.text)
        waiting += [(base, link) for link in (urljoin(base, link) for link in offers.links) if is_new(link)]
        for action, fields in offers.presses if presses else []:
            if is_new(target := urljoin(base, action), "POST", *fields, str(fields.get("do"))):
                with transaction.atomic():
                    answer = client.post(target, fields, follow=True)
                    transaction.set_rollback(True)
                if not answer.streaming:
                    yield f"POST {target} from {here}", answer
