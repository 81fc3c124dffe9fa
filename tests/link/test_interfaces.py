"""The admin, REST and the shell write through; test_serving has gRPC."""

import io

import pytest
from django.core.management import CommandError, call_command
from django.db import connection

from journals.cluster.client import Cluster
from journals.spec.journal_pb2 import JournalSpec
from journals.spec.trees import write_tree
from tests.admin.conftest import JOURNALS, signed_in
from tests.api.client import Api

EU = "/api/v1/regions/eu/"


@pytest.fixture(autouse=True)
def no_transaction_is_open_during_a_call(db, monkeypatch):
    apply, depth = Cluster.apply, len(connection.atomic_blocks)

    def checked(*arguments):
        assert len(connection.atomic_blocks) == depth
        return apply(*arguments)

    monkeypatch.setattr(Cluster, "apply", checked)


def test_the_admin_imports_into_the_cluster_and_shows_no_secret(eu, gazette):
    admin, spec = signed_in("admin"), gazette.spec("one")
    page, text = f"{JOURNALS}import/?region=eu", write_tree([(spec, 0)])
    admin.post(page, {"text": text, "confirmed": admin.post(page, {"text": text}).context["fingerprint"]})
    assert gazette.specs() == {spec.name: spec}
    shown = admin.get(f"/admin/journals/region/{eu.region.pk}/change/").text
    assert gazette.address in shown and gazette.token not in shown


def test_rest_acts_on_the_cluster_and_reports_a_conflict_and_an_outage(fake, eu, gazette):
    api = Api("ada", "admin")
    one, two = gazette.create("one", "two")
    eu.sync()
    api.post(f"{EU}transitions/", {"journal": one.name, "action": "freeze"})
    assert gazette.specs()[one.name].flags == JournalSpec.O_RDONLY

    gazette.create("two", env="theirs")
    freeze = "POST", f"{EU}transitions/", {"journal": two.name, "action": "freeze"}
    assert api.refusal(*freeze)["code"] == "conflict"
    fake.stop()
    assert api.refusal(*freeze)["status"] == 503
    assert gazette.token not in api.send("GET", EU).text


def test_the_shell_reports_a_file_that_stopped_midway_and_resumes_it(eu, gazette, tmp_path):
    file, output = tmp_path / "tree.yaml", io.StringIO()
    file.write_text(write_tree((gazette.spec(f"part-{number:03}"), 0) for number in range(130)))
    gazette.create("part-129", env="theirs")
    with pytest.raises(CommandError, match=r"part-129 has changed.*Applied: 128.*Not applied: 2,"):
        call_command("journals", "apply", file, "--region=eu")
    call_command("journals", "apply", file, "--region=eu", "--overwrite", stdout=output)
    assert "1 created, 1 updated, 0 deleted, 128 unchanged" in output.getvalue()
