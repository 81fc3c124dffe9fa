"""Celery."""

import os
import re
from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured


def _is_redis_url(url: str) -> bool:
    try:
        parts = urlsplit(url)
        has_address = bool(parts.hostname) and parts.port != 0
        return (
            parts.scheme in ("redis", "rediss") and has_address and bool(re.fullmatch(r"/?\d*", parts.path))
        )
    except ValueError:
        return False


_REDIS_URL = os.environ.get("REDIS_URL", "").strip()
if _REDIS_URL and not _is_redis_url(_REDIS_URL):  # not echoed, since it may hold a password
    raise ImproperlyConfigured("REDIS_URL must look like redis://host:6379/0, or rediss:// for TLS")

CELERY_BROKER_URL = _REDIS_URL or "memory://"
CELERY_BROKER_CONNECTION_MAX_RETRIES = None  # a worker outwaits any outage
CELERY_TASK_ACKS_LATE = True
CELERY_TASK_IGNORE_RESULT = True
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False  # nothing is revoked or inspected: the table is the truth
CELERY_WORKER_HIJACK_ROOT_LOGGER = False
CELERY_DB_REUSE_MAX = 10_000  # or Celery reconnects to the database for every task

# With no Redis, only the process that holds the worker can reach it, and the sweep finds the others' rows.
LIFECYCLE_CELERY_APP = "project.celery.app" if _REDIS_URL else ""

if _REDIS_URL.startswith("rediss:") and "ssl_cert_reqs" not in _REDIS_URL:
    CELERY_BROKER_USE_SSL = {"ssl_cert_reqs": "required"}  # Celery would accept any certificate

if _REDIS_URL:
    CELERY_BROKER_TRANSPORT_OPTIONS: dict[str, float] = {
        "max_retries": 0,
        "socket_connect_timeout": 2,
        "socket_timeout": 5,
    }
else:
    CELERY_BROKER_TRANSPORT_OPTIONS = {"polling_interval": 0.05}
    CELERY_WORKER_TIMER_PRECISION = 0.05
    CELERY_WORKER_POOL = "threads"
    CELERY_WORKER_CONCURRENCY = 4  # so that a slow leased handler holds up no other
    CELERY_WORKER_PREFETCH_MULTIPLIER = 0  # at a limit, this transport stalls for two seconds
