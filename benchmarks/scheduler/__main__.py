"""Each contender gets two worker processes and a PostgreSQL that syncs to disk. A timer updates one row.

python -m venv peers && peers/bin/pip install -r benchmarks/requirements.txt
python -m benchmarks.scheduler --peer-python peers/bin/python
"""

import argparse
import sys
from collections.abc import Sequence

from benchmarks import harness
from benchmarks.scheduler.rig import Rig, rig
from tests.support.servers import Postgres

Figures = dict[str, float]


def measure(contender: Rig, options: argparse.Namespace, *, has_bulk: bool) -> Figures:
    figures = {"single": contender.schedule_far_off("single", min(options.timers, 500))}
    figures["lateness"] = contender.lateness_p99(options.seconds, figures["single"])
    method = "bulk" if has_bulk else "single"
    if has_bulk:
        figures["bulk"] = contender.schedule_far_off("bulk", options.timers)
    figures["burst"] = contender.burst(method, options.timers, figures[method])
    return figures


def measure_almanac(postgres: Postgres, options: argparse.Namespace) -> Figures:
    with rig(postgres, "on_almanac", sys.executable, worker_commands=1) as almanac:
        figures = measure(almanac, options, has_bulk=True)
        figures["batch"] = almanac.burst("batch", options.timers, figures["bulk"])
        if options.far_off:
            figures["memory"] = almanac.worker_megabytes()
            for start in range(0, options.far_off, 100_000):
                almanac.schedule_far_off("bulk", min(100_000, options.far_off - start))
            # The load's own aftermath is not what is being measured.
            almanac.database.execute("VACUUM ANALYZE")
            almanac.database.execute("CHECKPOINT")
            figures["loaded lateness"] = almanac.lateness_p99(options.seconds, figures["single"])
            figures["loaded memory"] = almanac.worker_megabytes()
    return figures


def measure_peers(postgres: Postgres, options: argparse.Namespace) -> dict[str, Figures]:
    peers = [("Celery ETA", "on_celery", sys.executable, 1)]
    if options.peer_python:
        peers += [
            ("Procrastinate", "on_procrastinate", options.peer_python, 2),
            ("DBOS", "on_dbos", options.peer_python, 2),
        ]
    results = {}
    for name, module, python, worker_commands in peers:
        with rig(postgres, module, python, worker_commands) as peer:
            results[name] = measure(peer, options, has_bulk=name == "Procrastinate")
    return results


def report(ours: Figures, peers: dict[str, Figures], options: argparse.Namespace) -> None:
    def row(title: str, figure: str, ratio: str) -> None:
        values = [each.get(figure) for each in (ours, *peers.values())]
        cells = ["" if value is None else f"{value:,.{int(value < 100)}f}" for value in values]
        harness.row(title, *cells, ratio)

    def speed_up(figure: str, over: str) -> str:
        return f"{ours[figure] / max(peer[over] for peer in peers.values()):.1f}x the fastest peer"

    harness.heading("", "Almanac", *peers, "ratio")
    row(f"{options.timers:,} due at once, fired a second", "burst", speed_up("burst", "burst"))
    row("the same with a batch handler", "batch", speed_up("batch", "burst"))
    lateness = ours["lateness"] / peers["Celery ETA"]["lateness"]
    row("lateness p99 at 100 a second, ms", "lateness", f"{lateness:.2f}x Celery ETA's")
    row("scheduled a second, single calls", "single", speed_up("single", "single"))
    row("scheduled a second, in bulk", "bulk", f"{speed_up('bulk', 'single')}'s single calls")
    if options.far_off:
        for title, figure in ("lateness p99, ms", "lateness"), ("worker memory, MB", "memory"):
            ratio = f"{ours[f'loaded {figure}'] / ours[figure]:.2f}x that with none"
            row(f"with {options.far_off:,} far off: {title}", f"loaded {figure}", ratio)


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "--peer-python", help="a Python with Procrastinate and DBOS; without it, Celery alone"
    )
    parser.add_argument("--timers", type=int, default=10_000, help="how many come due at once")
    parser.add_argument("--seconds", type=float, default=10, help="how long lateness is measured for")
    parser.add_argument("--far-off", type=int, default=1_000_000, help="how many are stored for next year")
    options = parser.parse_args(argv)
    with Postgres(durable=True) as postgres:
        peers = measure_peers(postgres, options)
        report(measure_almanac(postgres, options), peers, options)


if __name__ == "__main__":
    main()
