"""Each contender gets two worker processes and a PostgreSQL that syncs to disk. A timer updates one row.

python -m venv peers && peers/bin/pip install -r benchmarks/requirements.txt
python -m benchmarks.scheduler --peer-python peers/bin/python
"""

import argparse
import sys
from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack

from benchmarks.harness import ROUNDS, Sample, heading, ratio, row
from benchmarks.scheduler.rig import Rig, rig
from tests.support.servers import Postgres

Figures = dict[str, Sample]

OURS = "Almanac"
HAVE_BULK = (OURS, "Procrastinate")


def start_contenders(stack: ExitStack, options: argparse.Namespace) -> dict[str, Rig]:
    postgres = stack.enter_context(Postgres(durable=True))
    contenders = [(OURS, "on_almanac", sys.executable, 1), ("Celery ETA", "on_celery", sys.executable, 1)]
    if options.peer_python:
        contenders += [
            ("Procrastinate", "on_procrastinate", options.peer_python, 2),
            ("DBOS", "on_dbos", options.peer_python, 2),
        ]
    return {
        name: stack.enter_context(rig(postgres, module, python, worker_commands, tuned=options.tuned))
        for name, module, python, worker_commands in contenders
    }


def run(name: str, contender: Rig, options: argparse.Namespace) -> dict[str, float]:
    figures = {"single": contender.schedule_far_off("single", min(options.timers, 500))}
    figures["lateness"] = contender.lateness_p99(options.seconds, figures["single"])
    method = "bulk" if name in HAVE_BULK else "single"
    if name in HAVE_BULK:
        figures["bulk"] = contender.schedule_far_off("bulk", options.timers)
    figures["burst"] = contender.burst(method, options.timers, figures[method])
    if name == OURS:
        figures["batch"] = contender.burst("batch", options.timers, figures["bulk"])
    return figures


def report(figures: dict[str, Figures], options: argparse.Namespace) -> None:
    heading("", *figures, "Almanac's over the best peer's")
    for title, figure in {
        f"{options.timers:,} due at once, fired a second": "burst",
        "the same with a batch handler": "batch",
        "lateness p99 at 100 a second, ms": "lateness",
        "scheduled a second, singly": "single",
        "scheduled a second, in bulk": "bulk",
    }.items():
        cells = [each[figure].spread(_number) if figure in each else "" for each in figures.values()]
        ours, *peers = (each[figure] for each in figures.values() if figure in each)
        peers.sort(key=lambda sample: sample.median, reverse=figure != "lateness")
        row(title, *cells, ratio(ours, peers[0]) if peers else "no peer has it")


def report_far_off(almanac: Rig, before: Figures, options: argparse.Namespace) -> None:
    memory = almanac.worker_megabytes()
    for start in range(0, options.far_off, 100_000):
        almanac.schedule_far_off("bulk", min(100_000, options.far_off - start))
    # The load's own aftermath is not what is being measured.
    almanac.database.execute("VACUUM ANALYZE")
    almanac.database.execute("CHECKPOINT")
    late = Sample(
        almanac.lateness_p99(options.seconds, before["single"].median) for _ in range(options.rounds)
    )
    heading(f"With {options.far_off:,} more far off", OURS, "Against before")
    row("lateness p99, ms", late.spread(_number), ratio(late, before["lateness"]))
    row("worker memory, MB", _number(after := almanac.worker_megabytes()), f"{after / memory:.2f}x")


def _number(value: float) -> str:
    return f"{value:,.{int(value < 100)}f}"


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "--peer-python", help="a Python with Procrastinate and DBOS; without it, Celery alone"
    )
    parser.add_argument("--timers", type=int, default=10_000, help="how many come due at once")
    parser.add_argument("--seconds", type=float, default=10, help="how long lateness is measured for")
    parser.add_argument("--far-off", type=int, default=1_000_000, help="how many are stored for next year")
    parser.add_argument(
        "--tuned", action="store_true", help="give the peers their TUNED settings, not their defaults"
    )
    parser.add_argument("--rounds", type=int, default=ROUNDS)
    options = parser.parse_args(argv)
    with ExitStack() as stack:
        contenders = start_contenders(stack, options)
        figures: dict[str, Figures] = {name: defaultdict(Sample) for name in contenders}
        for _ in range(options.rounds):
            for name, contender in contenders.items():
                for figure, value in run(name, contender, options).items():
                    figures[name][figure].append(value)
        report(figures, options)
        if options.far_off:
            report_far_off(contenders[OURS], figures[OURS], options)


if __name__ == "__main__":
    main()
