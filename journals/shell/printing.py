"""What the lifecycle commands print alike."""

import json
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any

from journals.actions.inputs import time_text
from journals.actions.outcomes import Effect
from journals.control.pausing import is_paused
from journals.models import Region
from journals.shell.command import Shell


def print_table(shell: Shell, heading: str, rows: Iterable[Sequence[object]]) -> None:
    table = [heading.split(), *([_cell(value) for value in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    shell.out.writelines("  ".join(map(str.ljust, row, widths)).rstrip() + "\n" for row in table)


def print_records(shell: Shell, heading: str, rows: Iterable[Sequence[Any]]) -> None:
    """A table, or with `-o json` one object a line, keyed by the heading's words."""
    if shell.output == "table":
        print_table(shell, heading, rows)
        return
    keys = heading.lower().split()
    for row in rows:
        shell.out.write(json.dumps(dict(zip(keys, row, strict=True)), ensure_ascii=False, default=time_text))


def _cell(value: object) -> str:
    if isinstance(value, datetime):
        return time_text(value)
    return "-" if value is None or value == "" else " ".join(str(value).split())


def print_effects(shell: Shell, effects: Sequence[Effect], total: int) -> None:
    for effect in effects:
        before, after = effect.state_before or "absent", effect.state_after or "absent"
        shell.out.write(
            f"  {effect.journal}: {effect.problem or (f'{before} -> {after}' if before != after else after)}"
        )
        if effect.note:
            shell.out.write(f"      {effect.note}")
        for change in effect.diff if effect.state_after else ():
            shell.out.write(f"      {change}")
    if total > len(effects):
        shell.out.write(f"  and {total - len(effects):,} more")


def note_worker(shell: Shell, region: Region) -> None:
    if is_paused(region):
        shell.err.write(f"Lifecycle is paused, so timers wait for `regions resume {region}`.")
    else:
        shell.out.write(
            "A worker (`serve`) runs timers. If none is up at the time, they run when one starts."
        )
