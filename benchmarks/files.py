"""Planning a YAML file, and a small listing with --server, beside gazctl on a running broker."""

import argparse
import os
import statistics
import subprocess
from collections.abc import Sequence
from functools import partial

from benchmarks.data import make_spec
from benchmarks.harness import DATABASES, duration, heading, installed, row, seconds
from benchmarks.sidecar.target import Target
from journals.spec.edits import Edit, request_from_edits
from journals.spec.trees import write_tree
from tests.support.grpc_stub import make_token
from tests.support.rest import admin_token
from tests.support.serving import Serving

LISTED = 10


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", metavar="HOST:PORT", help="an empty, throwaway broker; keys in GAZETTE_KEYS")
    parser.add_argument("--gazctl", default="gazctl")
    parser.add_argument("--journals", type=int, default=100_000)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--database", choices=DATABASES, default="postgres")
    options = parser.parse_args(argv)

    peer = Target(options.peer, make_token(keys=os.environ["GAZETTE_KEYS"]), "typical")
    if peer.names():
        parser.error("the peer has journals; this benchmark writes to it, so give it an empty one")
    specs = sorted(map(make_spec, range(options.journals)), key=lambda spec: spec.name)
    for spec in specs:
        spec.fragment.stores[:] = ["file:///"]
    # The peer has only the journals that are listed, which can only help it.
    peer.apply(request_from_edits(Edit(spec.name, spec, 0) for spec in specs[:LISTED]))
    selector = f"name in ({', '.join(spec.name for spec in specs[:LISTED])})"
    broker = {"BROKER_ADDRESS": f"http://{options.peer}", "BROKER_AUTH_KEYS": os.environ["GAZETTE_KEYS"]}

    with installed(options.database) as installation:
        (file := installation.folder / "tree.yaml").write_text(write_tree((spec, -1) for spec in specs))
        environment = installation.environment | broker | {"ALMANAC_TOKEN": admin_token(installation)}
        run = partial(subprocess.run, env=environment, stdout=subprocess.DEVNULL, check=True)

        def compare(step: str, ours: Sequence[object], theirs: Sequence[str], rounds: int) -> None:
            commands = installation.command("journals", *ours), [options.gazctl, "journals", *theirs]
            turns = [[seconds(partial(run, command)) for command in commands] for _ in range(rounds)]
            almanac, gazctl = zip(*turns, strict=True)
            row(
                step,
                _spread(almanac),
                _spread(gazctl),
                f"{statistics.median(almanac) / statistics.median(gazctl):.1f}x",
            )

        print(
            f"\n{options.journals:,} journals on {options.database}. gazctl's dry run compares with nothing."
        )
        heading("Step", "Almanac", "gazctl", "Ratio")
        plan, dry_run = ["apply", file, "--plan"], ["apply", "--dry-run", "--specs", str(file)]
        compare("plan a file of new journals", plan, dry_run, options.rounds)
        installation.run("journals", "apply", file)
        compare("plan it when nothing has changed", plan, dry_run, options.rounds)
        with Serving(installation, "web") as server:
            listing = ["list", "-l", selector]
            compare(
                f"list {LISTED}, with --server",
                [*listing, "--server", server.url],
                listing,
                4 * options.rounds,
            )


def _spread(timings: Sequence[float]) -> str:
    return f"{duration(statistics.median(timings))} ({duration(min(timings))} to {duration(max(timings))})"


if __name__ == "__main__":
    main()
