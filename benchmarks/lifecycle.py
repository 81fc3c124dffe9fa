"""Bulk actions, policies and undo on a large catalog, beside the rate of Apply in the same run."""

import argparse
import os
import statistics
import time
from collections.abc import Callable, Sequence
from itertools import count

import django

from benchmarks.data import TENANTS, make_edits, make_spec
from benchmarks.harness import DATABASES, duration, heading, installed, load, row, seconds
from journals.spec.edits import Edit
from tests.support.installation import Installation
from tests.support.serving import Serving

APPLY_BATCH = 127
EVERYTHING = "prefix=tenants/"
IDLE_SECONDS = 3


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--journals", type=int, default=200_000)
    parser.add_argument("--database", choices=DATABASES, default="postgres")
    parser.add_argument("--only", choices=("operations", "policies"))
    options = parser.parse_args(argv)
    with installed(options.database) as installation:
        applied = options.journals // 20
        load(installation, options.journals - applied)
        os.environ.update(installation.environment, DJANGO_SETTINGS_MODULE="project.settings")
        django.setup()
        from benchmarks.lifecycle_work import Work  # needs the installation's settings

        work, edits = Work(), list(make_edits(applied, start=options.journals - applied))
        batches = [edits[start : start + APPLY_BATCH] for start in range(0, applied, APPLY_BATCH)]
        apply_rate = applied / seconds(lambda: list(map(work.apply, batches)))

        def report(name: str, step: Callable[[], object]) -> float:
            taken = seconds(step)
            rate = options.journals / taken
            row(name, duration(taken), f"{rate:,.0f}", f"{rate / apply_rate:.2f}x")
            return taken

        heading(f"{options.journals:,} journals, one worker thread", "time", "journals/s", "against Apply")
        row(f"Apply in batches of {APPLY_BATCH}, with no gRPC", "", f"{apply_rate:,.0f}", "1.00x")
        if options.only != "policies":
            preview = report("preview a freeze", lambda: work.preview(EVERYTHING, "freeze"))
            freeze = report("freeze", work.confirm)
            row("preview, as a share of the freeze", f"{preview / freeze:.1%}", "", "")
            report("undo the freeze", work.undo)
            work.preview(EVERYTHING, "delete", after="30d")
            report("schedule a delete", work.confirm)
            report("cancel it", lambda: work.cancel(EVERYTHING))
        if options.only != "operations":
            report("a policy's first arming", lambda: work.add_policy("all", EVERYTHING))
            for number in range(1, TENANTS):
                work.add_policy(f"tenant-{number}", f"tenant=t{number:03}, topic=audit, env=dev")
            _beside_a_worker(installation, work.apply, work.switch_policies, work.rows_read, options.journals)


def _beside_a_worker(
    installation: Installation,
    apply: Callable[[list[Edit]], None],
    switch_policies: Callable[[bool], None],
    rows_read: Callable[[], int | None],
    journals: int,
) -> None:
    numbers = count()

    def write() -> float:
        number = next(numbers)
        spec = make_spec(number * 7919 % journals)
        spec.max_append_rate = number + 1
        return seconds(lambda: apply([Edit(spec.name, spec, None)]))

    timings: dict[bool, list[float]] = {False: [], True: []}
    with Serving(installation, "worker"):
        for enabled in [False, True] * 4:
            switch_policies(enabled)
            timings[enabled] += [write() for _ in range(250)]
            time.sleep(0.7)  # the worker follows these before the policies are switched
        heading("one write, with a worker running", "no policy", f"{TENANTS} policies", "ratio")
        for name, average in ("median", statistics.median), ("mean", statistics.mean):
            without, with_policies = average(timings[False]), average(timings[True])
            row(name, duration(without), duration(with_policies), f"{with_policies / without:.2f}x")
        time.sleep(2)  # PostgreSQL publishes its counters late
        if (before := rows_read()) is not None:
            time.sleep(IDLE_SECONDS)
            print(f"\nIdle for {IDLE_SECONDS} s, the database read {(rows_read() or 0) - before:,} rows.")


if __name__ == "__main__":
    main()
