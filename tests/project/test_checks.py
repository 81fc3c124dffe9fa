import sqlite3
from types import SimpleNamespace

import pytest
from django.core import checks


def faults():
    return [message.id for message in checks.run_checks(tags=["almanac", "lifecycle"])]


def test_the_projects_own_settings_pass():
    assert faults() == []


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"USE_TZ": False}, "lifecycle.E001"),
        ({"AUTH_USER_MODEL": "auth.Group"}, "journals.E002"),
        ({"ALMANAC_AUTH_KEYS": ""}, "journals.E003"),
        ({"ALMANAC_HISTORY_DAYS": "90"}, "journals.E004"),
        ({"ALMANAC_HISTORY_DAYS": 0}, "journals.E004"),
        ({"ALMANAC_WEBHOOK_URL": "example.com", "ALMANAC_WEBHOOK_SECRET": "x"}, "journals.E005"),
        ({"ALMANAC_WEBHOOK_URL": "https://example.com"}, "journals.E006"),
    ],
)
def test_a_bad_setting_is_reported(settings, changes, expected):
    for name, value in changes.items():
        setattr(settings, name, value)
    assert faults() == [expected]


def test_a_missing_app_is_reported(monkeypatch):
    monkeypatch.setattr("django.apps.apps.is_installed", lambda name: name != "knox")
    assert faults() == ["journals.E001"]


def test_a_database_that_cannot_work_is_reported(monkeypatch):
    database = SimpleNamespace(vendor="mysql", display_name="MySQL", settings_dict={"OPTIONS": {}})
    monkeypatch.setattr("lifecycle.checks.connection", database)
    assert faults() == ["lifecycle.E004"]
    database.vendor = "sqlite"
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    assert faults() == ["lifecycle.E002", "lifecycle.E003"]
