"""PostgreSQL, Redis, two stock Celery workers and a process that schedules, all free to be broken."""

import json
import subprocess
import sys
from contextlib import ExitStack, contextmanager

import psycopg

from tests.support.installation import Installation
from tests.support.servers import Postgres, Redis, find_program, wait_until
from tests.support.serving import Child

SUBJECT = "tests.lifecycle.scheduler.subject"


def with_wrong_clock(skew):
    """The start of a command whose system clock is off by, say, "+1h"."""
    return [find_program("faketime"), "--exclude-monotonic", "-m", "-f", skew]


class Deployment:
    def __init__(self, folder, stack):
        self.stack = stack
        self.postgres = stack.enter_context(Postgres())
        self.redis = stack.enter_context(Redis())
        self.installation = Installation(folder, DATABASE_URL=self.postgres.url(), REDIS_URL=self.redis.url())
        self.installation.run("migrate")
        self.query("CREATE TABLE effect (key text, early boolean)")
        self.query("CREATE VIEW transition AS SELECT * FROM lifecycle_transition WHERE scheduler = 'faults'")
        self.workers = [self.start_worker(), self.start_worker()]
        self.client = stack.enter_context(
            subprocess.Popen(
                [sys.executable, "-m", SUBJECT],
                env=self.installation.environment,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
            )
        )

    def start_worker(self, *wrapper, pool="prefork"):
        options = f"--app=project worker --pool={pool} --concurrency=1 --loglevel=INFO --include={SUBJECT}"
        command = [*wrapper, sys.executable, "-m", "celery", *options.split()]
        return self.stack.enter_context(Child(self.installation, command))

    def reset(self):
        self.workers = [each if each.process.poll() is None else self.start_worker() for each in self.workers]
        self.query("DELETE FROM effect; DELETE FROM transition")
        self.call("cancel", [])
        wait_until(lambda: all(" ready." in worker.log for worker in self.workers))

    def call(self, *command):
        print(json.dumps(command), file=self.client.stdin, flush=True)
        return json.loads(self.client.stdout.readline())

    def query(self, sql):
        with psycopg.connect(self.postgres.url()) as connection:
            cursor = connection.execute(sql)
            return cursor.fetchall() if cursor.description else None

    def effects(self):
        return sorted(key for (key,) in self.query("SELECT key FROM effect"))

    def final_effects(self):
        """Once nothing is left to run. None may have run early."""
        unfinished = "SELECT 1 FROM transition WHERE state <> 'failed' LIMIT 1"
        wait_until(lambda: not self.query(unfinished), interval=0.1)
        assert not self.query("SELECT key FROM effect WHERE early")
        return self.effects()


@contextmanager
def deployed(folder):
    with ExitStack() as stack:
        yield Deployment(folder, stack)
