from importlib import import_module

from django.apps import apps

from journals.models.store import Claim, Shortening
from tests.stores.layouts import DATED
from tests.support.journals import put, remove


def remembered():
    claims = Claim.objects.values_list(
        "journal", "create_revision", "url", "postfix_template", "place", "trusted"
    )
    return sorted(claims), list(Shortening.objects.values_list("journal", "at", "seconds_before"))


def test_an_upgrade_learns_from_history_what_writes_would_have_recorded(region, disk):
    put(region, disk.journal("team/a", "90d"), disk.journal("team/b"))
    put(region, disk.journal("team/a", "30d", ["s3://other/?find=team&replace=old"], DATED))
    put(region, disk.journal("team/a", "60d"))
    remove(region, "team/b")
    recorded = remembered()
    assert [len(each) for each in recorded] == [3, 1]
    Claim.objects.all().delete()
    Shortening.objects.all().delete()
    import_module("journals.migrations.0002_stores").remember_folders_and_retentions(apps, None)
    assert remembered() == recorded
