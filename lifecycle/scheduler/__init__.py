"""Keyed, durable, delayed transitions. The table is the truth, and Celery ETA tasks are the alarm."""

from lifecycle.models import Transition
from lifecycle.scheduler.core import Scheduler, schedulers, stop_all
from lifecycle.scheduler.entries import Entry, scoped_key
from lifecycle.scheduler.handlers import GiveUp, Postpone
from lifecycle.scheduler.runner import keep_going

__all__ = [
    "Entry",
    "GiveUp",
    "Postpone",
    "Scheduler",
    "Transition",
    "keep_going",
    "schedulers",
    "scoped_key",
    "stop_all",
]
