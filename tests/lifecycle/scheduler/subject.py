"""The fault tests' handlers. Run as a program, it makes the calls named on its input."""

import json
import os
import select
import signal
import sys
import time
from datetime import UTC, datetime
from pathlib import Path

import django
from django.db import close_old_connections, connection

from project.celery import app

django.setup()

from lifecycle.scheduler import Entry, Scheduler  # noqa: E402

app.conf.broker_transport_options["visibility_timeout"] = 1
scheduler = Scheduler("faults")

if "FAKETIME" in os.environ:  # libfaketime 0.9.10 breaks the call that `sleep` makes
    time.sleep = lambda seconds: select.select([], [], [], seconds)


@scheduler.handler("fragile", max_attempts=2)
@scheduler.handler("record")
def record(transition):
    arguments = transition.arguments
    if arguments.get("die"):
        os.kill(os.getpid(), signal.SIGKILL)
    with connection.cursor() as cursor:
        cursor.execute(
            "INSERT INTO effect VALUES (%s, clock_timestamp() < %s)",
            [transition.key + arguments.get("suffix", ""), transition.due_at],
        )
        cursor.execute(arguments.get("sql", "SELECT 1"))
    wait_at_gate(transition)


def wait_at_gate(transition):
    if gate := transition.arguments.get("gate"):
        Path(gate, "entered").touch()
        while not Path(gate, "open").exists():
            time.sleep(0.01)


@scheduler.handler("batch", batch=20)
def batch(transitions):
    for transition in transitions:
        record(transition)


@scheduler.handler("outside", lease=600, destination="group")
def outside(transition):
    wait_at_gate(transition)
    record(transition)


def after(key, delay):
    scheduler.after(key, delay, "record")


def schedule(timers, handler="record"):
    """Each timer is a key, a time in seconds since the epoch, and arguments."""
    scheduler.schedule_many(
        Entry(key, datetime.fromtimestamp(at, UTC), handler, arguments, group=arguments.get("group", ""))
        for key, at, arguments in timers
    )


def cancel(keys):
    return sorted(scheduler.cancel_many(keys))


if __name__ == "__main__":
    for line in sys.stdin:
        name, *arguments = json.loads(line)
        close_old_connections()
        print(
            json.dumps({"after": after, "schedule": schedule, "cancel": cancel}[name](*arguments)), flush=True
        )
