"""The journal form and REST's writes, in a region that writes through to a cluster."""

from tests.admin.conftest import JOURNALS, signed_in
from tests.admin.test_journal_page import values
from tests.api.client import Api
from tests.link.conftest import eu, fake, gazette  # noqa: F401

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
