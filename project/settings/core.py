"""Apps and the database."""

from typing import Any

from django.core.exceptions import ImproperlyConfigured

from lifecycle.checks import sqlite_fault
from project.connections import APPLICATION_NAME
from project.durations import seconds
from project.settings.environment import DATA_DIR, DATABASE_URL, STANDALONE, env, private_file, secret

__all__ = [
    "ALMANAC_IDLE_TRANSACTION_SECONDS",
    "ALMANAC_LOCK_SECONDS",
    "DATABASES",
    "DATA_DIR",
    "DEFAULT_AUTO_FIELD",
    "INSTALLED_APPS",
    "LOGGING_CONFIG",
    "SECRET_KEY",
    "STANDALONE",
    "TIME_ZONE",
    "USE_I18N",
]

INSTALLED_APPS = [
    "project",
    "journals",
    "lifecycle",
    "unfold.apps.BasicAppConfig",
    "project.admin_site.AdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "rest_framework",
    "knox",
    "axes",
    "drf_spectacular",
    "drf_spectacular_sidecar",
]

SECRET_KEY = secret("ALMANAC_SECRET_KEY")
if len(SECRET_KEY.strip()) < 32:
    raise ImproperlyConfigured(
        "ALMANAC_SECRET_KEY must hold at least 32 characters; make one with `openssl rand -base64 48`"
    )

DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
TIME_ZONE = "UTC"
USE_I18N = False
# `project.telemetry` sets logging up. Django would undo that when Celery calls `django.setup()` again.
LOGGING_CONFIG = None

ALMANAC_LOCK_SECONDS = seconds("ALMANAC_LOCK_TIMEOUT") or 30
ALMANAC_IDLE_TRANSACTION_SECONDS = seconds("ALMANAC_IDLE_TRANSACTION_TIMEOUT") or 60


def _sqlite() -> dict[str, Any]:
    if fault := sqlite_fault():
        raise ImproperlyConfigured(f"{fault}; use a newer Python, or set DATABASE_URL")
    return {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": private_file("almanac.sqlite3"),
        "CONN_MAX_AGE": None,
        "OPTIONS": {
            # A deferred transaction that later writes fails at once instead of waiting its turn.
            "transaction_mode": "IMMEDIATE",
            "timeout": 120,
            "init_command": (
                "PRAGMA journal_mode=WAL; PRAGMA cache_size=-32000; PRAGMA wal_autocheckpoint=10000"
            ),
        },
    }


def _postgres() -> dict[str, Any]:
    from psycopg import ProgrammingError, conninfo  # too slow to import for a command on SQLite

    if not DATABASE_URL.startswith(("postgres://", "postgresql://")):
        raise ImproperlyConfigured("DATABASE_URL must start with postgres://; leave it unset for SQLite")
    try:
        database: dict[str, Any] = env.db_url_config(DATABASE_URL)
    except ValueError:
        raise ImproperlyConfigured(
            "DATABASE_URL must look like postgres://user:password@host:5432/name"
        ) from None
    # A failover can leave connections silent instead of closed. The kernel would take hours to notice.
    timeouts = {
        "connect_timeout": 5,
        "keepalives_idle": 10,
        "keepalives_interval": 5,
        "tcp_user_timeout": 60_000,
    }
    database["OPTIONS"] = {"application_name": APPLICATION_NAME, **timeouts, **database.get("OPTIONS", {})}
    try:
        conninfo.make_conninfo(**database["OPTIONS"])
    except ProgrammingError as error:
        raise ImproperlyConfigured(f"DATABASE_URL: {str(error).strip()}") from None
    return {**database, "CONN_MAX_AGE": None, "CONN_HEALTH_CHECKS": True}


DATABASES = {"default": _sqlite() if STANDALONE else _postgres()}
