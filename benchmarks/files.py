"""Planning a YAML file, and a small listing with --server, beside gazctl on a running broker."""

import argparse
import subprocess
from collections.abc import Sequence
from functools import partial

from benchmarks.data import make_spec
from benchmarks.harness import DATABASES, ROUNDS, heading, in_turns, installed, ratio, row, seconds
from benchmarks.sidecar.target import PEER_HELP, connect_peer, gazctl_variables
from journals.spec.edits import Edit, request_from_edits
from journals.spec.trees import write_tree
from tests.support.rest import admin_token
from tests.support.serving import Serving

LISTED = 10


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", metavar="HOST:PORT", help=PEER_HELP)
    parser.add_argument("--gazctl", default="gazctl")
    parser.add_argument("--journals", type=int, default=100_000)
    parser.add_argument("--rounds", type=int, default=ROUNDS)
    parser.add_argument("--database", choices=DATABASES, default="postgres")
    options = parser.parse_args(argv)

    peer = connect_peer(parser, options.peer)
    specs = sorted(map(make_spec, range(options.journals)), key=lambda spec: spec.name)
    for spec in specs:
        spec.fragment.stores[:] = ["file:///"]
    # The peer has only the journals that are listed, which can only help it.
    peer.apply(request_from_edits(Edit(spec.name, spec, 0) for spec in specs[:LISTED]))
    selector = f"name in ({', '.join(spec.name for spec in specs[:LISTED])})"
    broker = gazctl_variables(options.peer)

    with installed(options.database) as installation:
        (file := installation.folder / "tree.yaml").write_text(write_tree((spec, -1) for spec in specs))
        environment = installation.environment | broker | {"ALMANAC_TOKEN": admin_token(installation)}
        run = partial(subprocess.run, env=environment, stdout=subprocess.DEVNULL, check=True)

        def compare(step: str, ours: Sequence[object], theirs: Sequence[str], rounds: int) -> None:
            commands = installation.command("journals", *ours), [options.gazctl, "journals", *theirs]
            almanac, gazctl = in_turns(
                *(partial(seconds, partial(run, each)) for each in commands), rounds=rounds
            )
            row(step, almanac, gazctl, ratio(almanac, gazctl))

        print(
            f"\n{options.journals:,} journals on {options.database}. gazctl's dry run compares with nothing."
        )
        heading("Step", "Almanac", "gazctl", "Almanac's time over gazctl's")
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


if __name__ == "__main__":
    main()
