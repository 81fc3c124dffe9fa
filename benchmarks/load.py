"""Fills a region of the installation that the environment names with generated journals."""

import argparse
import os

import django

from benchmarks.data import SHAPES, make_edits

BATCH = 20_000


def load(count: int, shape: str = "typical", region: str = "default", start: int = 0) -> None:
    from django.db import connection

    from journals.access.actors import Actor
    from journals.catalog.applying import apply
    from journals.models import Region

    target, _ = Region.objects.get_or_create(name=region)
    for offset in range(0, count, BATCH):
        apply(
            target,
            list(make_edits(min(BATCH, count - offset), shape, start + offset)),
            actor=Actor.unlimited("benchmark"),
        )
    if connection.vendor == "postgresql":
        # What autovacuum would do within a minute, in the middle of a measurement.
        connection.cursor().execute("VACUUM ANALYZE")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("count", type=int)
    parser.add_argument("--shape", choices=SHAPES, default="typical")
    parser.add_argument("--region", default="default")
    parser.add_argument("--start", type=int, default=0)
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "project.settings")
    django.setup()
    load(**vars(parser.parse_args()))
