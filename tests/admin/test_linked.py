"""The journal form and REST's writes, in a region that writes through to a cluster."""

import re
from html import unescape

from journals.control.scheduling import schedule
from journals.models import Region
from tests.admin.conftest import JOURNALS, signed_in, text_of
from tests.admin.test_history import HISTORY
from tests.admin.test_journal_page import values
from tests.api.client import Api
from tests.link.conftest import eu, fake, gazette  # noqa: F401
from tests.support.journals import TESTER

# ruff: noqa: F811


def test_the_form_writes_through_and_keeps_what_was_typed_when_it_cannot(fake, eu, gazette):
    operator, [one] = signed_in("operator"), gazette.create("one")
    eu.sync()
    address = f"{JOURNALS}{eu.journal(one.name).pk}/change/?region=eu"

    def save(**typed):
        return operator.post(address, values(operator.get(address)) | typed)

    assert save(retention="30d").status_code == 302
    assert gazette.specs()[one.name].fragment.retention.seconds == 30 * 86400

    [theirs] = gazette.create("one", env="theirs")
    assert 'value="9d"' in save(retention="9d").text
    assert gazette.specs()[one.name] == theirs

    fake.stop()
    outage = save(retention="8d")
    assert 'value="8d"' in outage.text and outage.context["form"].non_field_errors()


def test_rest_replaces_deletes_and_restores_on_the_cluster(fake, eu, gazette):
    api, [one] = Api("deploy", "operator"), gazette.create("one")
    eu.sync()
    region = "/api/v1/regions/eu/"
    path = f"{region}journals/{one.name}"
    read = api.get(path)
    api.ok("PUT", path, read | {"max_append_rate": 4096})
    assert gazette.specs()[one.name].max_append_rate == 4096
    assert api.refusal("PUT", path, read)["code"] == "conflict"

    api.ok("DELETE", f"{path}?grace=0s")
    assert gazette.specs() == {}
    api.post(f"{region}history/restore/", {"journal": one.name})
    assert gazette.specs()[one.name].max_append_rate == 4096


def test_a_waiting_deletion_says_why_and_its_content_is_reused_only_with_consent(fake, eu, gazette, timeline):
    operator, [one] = signed_in("operator"), gazette.create("one")
    eu.sync()
    gazette.append(one.name, b"old content")
    with gazette.store_down():
        schedule(eu.region, "delete", actor=TESTER, journal=one.name, grace="0s")
        timeline.advance("1m")
        journal = eu.journal(one.name)
        for address in f"{JOURNALS}{journal.pk}/change/", "/admin/":
            assert journal.wait_reason.lower() in text_of(operator.get(address)).lower()
    fake.settle()
    timeline.advance("10m")

    add = f"{JOURNALS}add/?region=eu"
    blank = operator.get(add)
    assert "reuses_content" not in blank.text
    form = values(blank) | {"name": one.name, "stores": "file:///", "replication": 1}
    refused = operator.post(add, form)
    assert 'name="reuses_content"' in refused.text and gazette.specs() == {}
    [offer] = re.findall(r'href="([^"]*)">look at the deleted journal', refused.text)
    assert "Its content was left in its stores. Restore" in text_of(
        operator.get(unescape(offer), follow=True)
    )
    operator.post(add, form | {"reuses_content": "on"})
    assert gazette.read(one.name) == b"old content"


def test_a_read_only_region_offers_no_change_to_its_journals(fake, eu, gazette):
    operator, [one] = signed_in("operator"), gazette.create("one")
    eu.sync()
    pages = [f"{JOURNALS}?region=eu", f"{JOURNALS}{eu.journal(one.name).pk}/change/", f"{HISTORY}?region=eu"]

    def offers():
        return [
            re.findall("New journal|Continue|Duplicate|>Save<|Undo…", operator.get(page).text)
            for page in pages
        ]

    assert all(offers())
    Region.objects.update(writable=False)
    assert offers() == [[], [], []]
