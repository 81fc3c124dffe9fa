"""Bulk actions, policies and undo on a large catalog, beside the rate of Apply in the same run."""

import argparse
import os
import statistics
import time
from collections.abc import Callable, Sequence
from itertools import count

import django

from benchmarks.data import TENANTS, make_edits, make_spec
from benchmarks.harness import (
    DATABASES,
    ROUNDS,
    Sample,
    by_column,
    heading,
    in_turns,
    installed,
    load,
    ratio,
    row,
    seconds,
)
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
    parser.add_argument("--rounds", type=int, default=ROUNDS)
    options = parser.parse_args(argv)
    with installed(options.database) as installation:
        load(installation, options.journals)
        os.environ.update(installation.environment, DJANGO_SETTINGS_MODULE="project.settings")
        django.setup()
        from benchmarks.lifecycle_work import Work  # needs the installation's settings

        work, starts = Work(), count(options.journals, APPLY_BATCH)

        def apply_all() -> float:
            """The time that Apply would take for them all, from a fortieth as many in another region."""
            number = max(options.journals // 40 // APPLY_BATCH, 1)
            batches = [list(make_edits(APPLY_BATCH, start=next(starts))) for _ in range(number)]
            taken = seconds(lambda: list(map(work.apply_elsewhere, batches)))
            return taken * options.journals / (number * APPLY_BATCH)

        def schedule_delete() -> float:
            work.preview(EVERYTHING, "delete", after="30d")
            return seconds(work.confirm)

        steps: dict[str, Callable[[], float]] = {
            f"Apply in batches of {APPLY_BATCH}, with no gRPC": apply_all
        }
        if options.only != "policies":
            steps |= {
                "preview a freeze": lambda: seconds(lambda: work.preview(EVERYTHING, "freeze")),
                "freeze": lambda: seconds(work.confirm),
                "undo the freeze": lambda: seconds(work.undo),
                "schedule a delete": schedule_delete,
                "cancel it": lambda: seconds(lambda: work.cancel(EVERYTHING)),
            }
        timings = dict(zip(steps, in_turns(*steps.values(), rounds=options.rounds), strict=True))
        if options.only != "operations":
            timings["a policy's first arming"] = Sample([seconds(lambda: work.add_policy("all", EVERYTHING))])
        heading(
            f"{options.journals:,} journals, one worker thread", "Time", "A second", "Against Apply's rate"
        )
        applying = next(iter(timings.values()))
        for name, taken in timings.items():
            row(name, taken, f"{options.journals / taken.median:,.0f}", ratio(applying, taken))
        if options.only != "operations":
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

    def run(enabled: bool) -> list[float]:
        switch_policies(enabled)
        timings = [write() for _ in range(200)]
        time.sleep(0.7)  # the worker follows these before the policies are switched
        return timings

    with Serving(installation, "worker"):
        rounds = [(run(False), run(True)) for _ in range(ROUNDS)]
        heading("One write, with a worker running", "No policy", f"{TENANTS} policies", "Ratio")
        for name, average in ("median", statistics.median), ("mean", statistics.mean):
            without, with_policies = by_column(map(average, sides) for sides in rounds)
            row(name, without, with_policies, ratio(with_policies, without))
        time.sleep(2)  # PostgreSQL publishes its counters late
        if (before := rows_read()) is not None:
            time.sleep(IDLE_SECONDS)
            print(f"\nIdle for {IDLE_SECONDS} s, the database read {(rows_read() or 0) - before:,} rows.")


if __name__ == "__main__":
    main()
