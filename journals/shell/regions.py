import argparse
import os
from typing import Any

from django.core.management.base import CommandError
from django.db import transaction
from django.db.models import Count
from django.utils.text import capfirst

from journals.access.reach import visible_regions
from journals.catalog.approvals import set_threshold, threshold_of
from journals.catalog.linked.links import accept_link, link_status, retry_link
from journals.catalog.regions import add_consumers, add_region, edit_region, remove_consumers, remove_region
from journals.content.shards import ask_consumers, problem_of
from journals.models import Region
from journals.shell.command import Shell, Subcommands


def register(subcommands: Subcommands) -> None:
    subcommands.add("list", list_regions, region=False)
    for run in (add, edit, unlink, accept, retry, remove):
        parser = subcommands.add(run.__name__, run, region=False)
        parser.add_argument("region", metavar="NAME")
        if run in (add, edit):
            parser.add_argument(
                "--gazette", metavar="ADDRESS", help="HOST:PORT, or https://HOST:PORT for TLS"
            )
            parser.add_argument(
                "--keys-from",
                metavar="VARIABLE",
                help="the environment variable that holds the cluster's keys or a token",
            )
            parser.add_argument(
                "--writable", action=argparse.BooleanOptionalAction, help="send changes to the cluster"
            )
            addresses: dict[str, Any] = {"action": "append", "default": [], "metavar": "ADDRESS"}
            parser.add_argument("--consumer", **addresses, help="add one whose shards use the journals")
            parser.add_argument(
                "--consumer-keys-from", default="", metavar="VARIABLE", help="if theirs are not the cluster's"
            )
            parser.add_argument(
                "--approval-over", metavar="N", help="ask a second person past N journals; off ends that"
            )
        if run is edit:
            parser.add_argument("--remove-consumer", **addresses)


def add(shell: Shell) -> None:
    """Add a standalone region, or one that follows a Gazette cluster."""
    with transaction.atomic():
        region = add_region(shell.region, **_link_options(shell))
        _set_safeguards(shell, region)
    _report(shell, "Added", region)


def edit(shell: Shell) -> None:
    """Link a region, or change its address, keys, consumers, approvals or whether it is writable."""
    with transaction.atomic():
        region = edit_region(shell.find_region(), **_link_options(shell))
        remove_consumers(region, shell.remove_consumer, actor=shell.actor)
        _set_safeguards(shell, region)
    _report(shell, "Saved", region)


def unlink(shell: Shell) -> None:
    """Make a region standalone. It keeps its journals, and the cluster is left as it is."""
    _report(shell, "Saved", edit_region(shell.find_region(), gazette_address="", actor=shell.actor))


def accept(shell: Shell) -> None:
    """Let a stopped link replace the region's journals with the cluster's."""
    accept_link(shell.find_region(), actor=shell.actor)
    shell.out.write(f"Region {shell.region} will take the cluster's journals.")


def retry(shell: Shell) -> None:
    """Have a stopped link look at its cluster again."""
    retry_link(shell.find_region(), actor=shell.actor)
    shell.out.write(f"Region {shell.region} will look at its cluster again.")


def remove(shell: Shell) -> None:
    """Remove an empty region, with its history."""
    remove_region(shell.find_region(), actor=shell.actor)
    shell.out.write(f"Removed region {shell.region}.")


def list_regions(shell: Shell) -> None:
    """List the regions, with the status of their links."""
    rows = [["NAME", "JOURNALS", "REVISION", "GAZETTE", "MODE", "LINK", "SYNCED"]]
    notes = []
    for region in visible_regions(shell.actor).annotate(journals=Count("journal")).order_by("name"):
        status = ["-", "-"]
        if link := link_status(region):
            age = link.sync_age
            status = [link.state, "never" if age is None else f"{age.total_seconds():,.0f}s ago"]
            if link.detail:
                notes.append(f"{region}: {link.detail}")
            notes += [
                f"{region}: {problem_of(it) or f'consumer {it} answers'}" for it in region.consumers.all()
            ]
        counts = [f"{region.journals:,}", str(region.revision)]
        rows.append([region.name, *counts, region.gazette_address or "-", _mode(region), *status])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        shell.out.write("  ".join(map(str.ljust, row, widths)).rstrip())
    for note in notes:
        shell.out.write(note)


def _link_options(shell: Shell) -> dict[str, Any]:
    options = {"gazette_address": shell.gazette, "keys_from": shell.keys_from, "writable": shell.writable}
    return {name: value for name, value in options.items() if value is not None} | {
        "from_shell": True,
        "actor": shell.actor,
    }


def _set_safeguards(shell: Shell, region: Region) -> None:
    if shell.approval_over is not None:
        set_threshold(region, shell.approval_over, actor=shell.actor)
    if shell.consumer:
        add_consumers(region, shell.consumer, keys_from=shell.consumer_keys_from, actor=shell.actor)
    elif shell.consumer_keys_from:
        raise CommandError("--consumer-keys-from needs the --consumer that it is for")


def _mode(region: Region) -> str:
    return "standalone" if not region.is_linked else "writable" if region.writable else "read-only"


def _report(shell: Shell, verb: str, region: Region) -> None:
    linked = f", linked to {region.gazette_address}" if region.is_linked else ""
    shell.out.write(f"{verb} region {region}: {_mode(region)}{linked}.")
    if (threshold := threshold_of(region)) is not None:
        shell.out.write(f"A second person must approve changes to more than {threshold:,} journal(s).")
    if region.keys_from and region.keys_from not in os.environ:
        shell.err.write(f"{region.keys_from} is not set here. Set it wherever Almanac runs.")
    if getattr(shell, "consumer", None):
        ask_consumers(region)
        for consumer in region.consumers.annotate(shards=Count("sharduse__shard", distinct=True)):
            problem = problem_of(consumer)
            shell.out.write(
                f"{capfirst(problem)}."
                if problem
                else f"Consumer {consumer} has {consumer.shards:,} shard(s)."
            )
    if (link := link_status(region)) and link.stopped:
        shell.err.write(f"The link is stopped: {link.stopped}. `regions accept {region}` allows that.")
