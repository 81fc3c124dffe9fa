"""Found by Celery's `autodiscover_tasks`, which is all that a worker needs to run transitions."""

from lifecycle.scheduler.worker import wake

__all__ = ["wake"]
