import os
import shutil
import signal

import pytest
from django.conf import settings
from hypothesis import HealthCheck
from hypothesis import settings as hypothesis_settings

from journals.models import DEFAULT_REGION, Region
from journals.operations import advancing
from journals.policies import tracking
from journals.worker import firing
from tests.support.installation import Installation
from tests.support.servers import MissingProgram, Postgres, Redis

pytest_plugins = ["lifecycle.testing.fixtures", "tests.support.timeline"]

# These lead to whichever database the run tests. `standalone` and `production` each bring their own.
DATABASE_FIXTURES = {"db", "transactional_db", "django_db_setup", "live_server", "installation"}

# A shell starts a background job with SIGINT ignored, which the processes that tests interrupt would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)

hypothesis_settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
hypothesis_settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)  # before `-m` selects
def pytest_collection_modifyitems(items):
    for item in items:
        if item.get_closest_marker("django_db") or DATABASE_FIXTURES.intersection(item.fixturenames):
            item.add_marker("database")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """A missing program skips its tests. In CI nothing may be skipped."""
    report = yield
    # Tests log text that is not Unicode on purpose, and xdist cannot send that between its processes.
    report.sections = [(title, text.encode(errors="replace").decode()) for title, text in report.sections]
    if call.excinfo and call.excinfo.errisinstance(MissingProgram):
        report.outcome = "skipped"
        report.longrepr = (str(item.path), item.location[1], str(call.excinfo.value))
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"skipped in CI: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def postgres():
    """A server that tests share. A test that restarts one starts its own."""
    with Postgres(settings.POSTGRES_PORT) as server:
        yield server


@pytest.fixture
def redis():
    with Redis() as server:
        yield server


@pytest.fixture(scope="session")
def django_db_modify_db_settings(request):
    if not settings.STANDALONE:
        request.getfixturevalue("postgres")


@pytest.fixture(scope="session")
def migrated_sqlite(tmp_path_factory):
    folder = tmp_path_factory.mktemp("migrated")
    Installation(folder).run("migrate")
    return folder / "data"


@pytest.fixture(scope="session")
def migrated_postgres(postgres, tmp_path_factory):
    url = postgres.create_database()
    Installation(tmp_path_factory.mktemp("migrated"), DATABASE_URL=url).run("migrate")
    return url.rpartition("/")[2]


@pytest.fixture
def standalone(tmp_path, migrated_sqlite):
    """A new installation on SQLite."""
    shutil.copytree(migrated_sqlite, tmp_path / "data")
    return Installation(tmp_path)


@pytest.fixture
def production(tmp_path, postgres, migrated_postgres, redis):
    """A new installation on PostgreSQL and Redis."""
    url = postgres.create_database(template=migrated_postgres)
    return Installation(tmp_path, DATABASE_URL=url, REDIS_URL=redis.url())


@pytest.fixture
def installation(request):
    """A new installation on the database that this run tests."""
    return request.getfixturevalue("standalone" if settings.STANDALONE else "production")


@pytest.fixture
def region(db):
    return Region.objects.get(name=DEFAULT_REGION)


@pytest.fixture
def small_batches(monkeypatch):
    for module in firing, tracking, advancing:
        monkeypatch.setattr(module, "BATCH", 3)
