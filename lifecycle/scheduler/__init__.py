"""Keyed, durable, delayed transitions. The table is the truth, and Celery ETA tasks are the alarm."""

from lifecycle.models import Transition
from lifecycle.scheduler.core import Scheduler, schedulers, stop_all
from lifecycle.scheduler.entries import Entry, scoped_key
from lifecycle.scheduler.handlers import GiveUp, Postpone

__all__ = ["Entry", "GiveUp", "Postpone", "Scheduler", "Transition", "schedulers", "scoped_key", "stop_all"]
