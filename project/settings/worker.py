"""Celery."""

import os

CELERY_BROKER_URL = os.environ.get("REDIS_URL") or "memory://"
