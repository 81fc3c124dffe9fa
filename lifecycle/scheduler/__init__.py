"""Keyed, durable, delayed transitions. The table is the truth, and Celery ETA tasks are the alarm."""

from lifecycle.models import Transition
from lifecycle.scheduler.core import Scheduler, schedulers, stop_all
from lifecycle.scheduler.entries import Entry, scoped_key
from lifecycle.scheduler.handlers import GiveUp, Postpone
from lifecycle.scheduler.runner import keep_going, must_not_wait
from lifecycle.scheduler.store import is_lock_conflict

__all__ = [
    "Entry",
    "GiveUp",
    "Postpone",
    "Scheduler",
    "Transition",
    "is_lock_conflict",
    "keep_going",
    "must_not_wait",
    "schedulers",
    "scoped_key",
    "stop_all",
]
