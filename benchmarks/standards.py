"""A bulk apply with enforced standards, beside the same apply with none."""

import argparse
import os
from collections.abc import Callable, Sequence
from functools import partial
from itertools import count

import django

from benchmarks.data import SHAPES, make_edits
from benchmarks.harness import DATABASES, ROUNDS, heading, in_turns, installed, ratio, row, seconds

REQUIRE = "replication>=3, fragment.retention!=unset, labels.content-type!=unset"
# Every generated journal meets the standards that cover it, and fails some of those that do not.
KINDS: dict[str, Callable[[int], tuple[str, str]]] = {
    "by label": lambda n: (f"tenant=t{n:03}, env in (prod, staging)", f"{REQUIRE}, labels.tenant=t{n:03}"),
    "by prefix": lambda n: (f"prefix=tenants/t{n:03}/", f"fragment.stores=s3://example-fragments/t{n:03}/"),
    "each on every journal": lambda n: ("", f"{REQUIRE}, labels.retired-{n}=unset, fragment.length>{n}KiB"),
}


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--journals", type=int, default=20_000)
    parser.add_argument("--standards", type=int, default=50)
    parser.add_argument("--rounds", type=int, default=ROUNDS)
    parser.add_argument("--shape", choices=SHAPES, default="typical")
    parser.add_argument("--database", choices=DATABASES, default="postgres")
    options = parser.parse_args(argv)
    with installed(options.database) as installation:
        os.environ.update(installation.environment, DJANGO_SETTINGS_MODULE="project.settings")
        django.setup()
        numbers, kinds = count(), ("none", *KINDS)

        def run(kind: str) -> float:
            standards = [KINDS[kind](n) for n in range(options.standards)] if kind in KINDS else []
            return _apply(f"region-{next(numbers)}", standards, options.journals, options.shape)

        timings = in_turns(*(partial(run, kind) for kind in kinds), rounds=options.rounds)

    print(f"\n{options.journals:,} new {options.shape} journals on {options.database}")
    heading(f"{options.standards} enforced standards", "Time", "Against none")
    for kind, taken in zip(kinds, timings, strict=True):
        row(kind, taken, ratio(taken, timings[0]))


def _apply(name: str, standards: list[tuple[str, str]], journals: int, shape: str) -> float:
    from journals.access.actors import Actor
    from journals.catalog.applying import apply
    from journals.catalog.regions import add_region
    from journals.control.standards import save_standard

    region, actor = add_region(name), Actor.unlimited("benchmark")
    for number, (selector, require) in enumerate(standards):
        fields = {"name": f"{name}-{number}", "selector": selector, "require": require, "enforce": True}
        save_standard(region, fields, actor=actor)
    edits = list(make_edits(journals, shape))
    return seconds(lambda: apply(region, edits, actor=actor))


if __name__ == "__main__":
    main()
