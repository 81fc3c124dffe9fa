"""The plan of `journals apply`: as text, for a program, and for a pull request."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from journals.catalog.steps import Step
from journals.control.files import Report
from journals.spec.diff import value_text

T = TypeVar("T")

# Of each list in a summary. With these, Markdown stays within what a pull request's comment may have.
SHOWN = 20
MAX_CODE_LENGTH = 300

_SIGNS = {"create": "+", "update": "~", "delete": "-"}


def text(report: Report) -> Iterator[str]:
    for step in report.plan.steps:
        lines = [f"{_SIGNS[step.kind]} {step.name}{_remark(step)}"]
        if step.before is None:
            lines += [f"{each.field}: {value_text(each.field, each.after)}" for each in step.diff()]
        elif step.kind == "update":
            lines += map(str, report.diff(step))
        yield "\n    ".join(lines)
    yield from (f"- {name} (pruned, with a grace of {report.grace_text})" for name in report.pruned)
    yield from (f"= {name}: {note}" for name, note in report.notes)
    yield from (f"? {breach.journal}: {breach}" for breach in report.breaches)
    yield from (f"! {problem}" for problem in report.problems.values())
    if report.plan.counts()["update"] > SHOWN:
        yield "By field, with what is risky first:"
        for each in report.by_field[:SHOWN]:
            change = each.commonest + (each.risk and f" ({value_text('', each.risk)})")
            yield f"    {each.field}: {change}, in {len(each.journals):,} such as {each.journals[0]}"
    if report.approval:
        yield report.approval
    yield f"Plan: {_totals(report)}."


def outcome(report: Report) -> Iterator[str]:
    plan = report.plan
    summary = "{create} created, {update} updated, {delete} deleted, {unchanged} unchanged"
    yield f"Revision {plan.revision}: {summary.format(**plan.counts())}."
    spared = [(step.name, "is spared, being back in the files") for step in plan.steps if step.spares]
    yield from _first([*spared, *report.notes], lambda note: "= {}: {}".format(*note))
    yield from _first(report.breaches, lambda breach: f"? {breach.journal}: {breach}")
    if count := len(plan.removals_to_follow):
        yield f"Removal follows for {count:,} journal(s): a worker removes each once its content is stored."


def as_json(report: Report) -> Iterator[str]:
    yield json.dumps(report.to_dict(is_plan=True), ensure_ascii=False)


def markdown(report: Report) -> Iterator[str]:
    yield f"### Journals in region {report.region}: {_totals(report)}"
    if report.approval:
        yield f"\n{report.approval}"
    refusals = [*map(str, report.problems.values()), *(each.for_shell() for each in report.questions)]
    yield from _section("Cannot be applied", refusals, _code)
    steps = report.riskiest_first()
    deletes = [f"{_code(step.name)}, with no grace" for step in steps if step.kind == "delete"]
    deletes += [f"{_code(name)}, with a grace of {report.grace_text}" for name in report.pruned]
    yield from _section("Deleted", deletes, str)
    if report.by_field:
        yield "\n| Field | Change | Risk | Journals | Such as |\n|---|---|---|--:|---|"
        for each in report.by_field[:SHOWN]:
            cells = map(_code, (each.field, each.commonest, each.risk))
            row = [*cells, f"{len(each.journals):,}", ", ".join(map(_code, each.examples))]
            yield "| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |"
        if len(report.by_field) > SHOWN:
            yield f"| and {len(report.by_field) - SHOWN:,} more |"
    yield from _section("Breaks a standard", report.breaches, lambda each: _code(f"{each.journal}: {each}"))
    yield from _section("Spared", [step.name for step in steps if step.spares], _code)
    yield from _section("Created", [step.name for step in steps if step.kind == "create"], _code)
    yield from _section("Left as it is", report.notes, lambda note: _code(": ".join(note)))


FORMATS: dict[str, Callable[[Report], Iterable[str]]] = {"text": text, "json": as_json, "markdown": markdown}


def _totals(report: Report) -> str:
    totals = "{create} to create, {update} to update, {delete} to delete".format(**report.plan.counts())
    pruned = f", {len(report.pruned)} to prune" if report.dropped else ""
    return (
        f"{totals}{pruned}, {len(report.plan.unchanged)} unchanged, {len(report.plan.problems)} in conflict"
    )


def _remark(step: Step) -> str:
    if step.after and step.after.sets_removal:
        return " (removal follows once its content is stored)"
    return " (spared: it is back in the files)" * step.spares


def _first(items: Sequence[T], show: Callable[[T], str], bullet: str = "") -> Iterator[str]:
    yield from (bullet + show(item) for item in items[:SHOWN])
    if len(items) > SHOWN:
        yield f"{bullet}and {len(items) - SHOWN:,} more"


def _section(title: str, items: Sequence[T], show: Callable[[T], str]) -> Iterator[str]:
    if items:
        yield f"\n**{title} ({len(items):,})**\n"
        yield from _first(items, show, "- ")


def _code(value: str) -> str:
    """Whatever a file says stays text: it links nothing and mentions nobody."""
    value = " ".join(value.split())
    value = value if len(value) <= MAX_CODE_LENGTH else value[:MAX_CODE_LENGTH] + "…"
    fence = "`" * (max(map(len, re.findall("`+", value)), default=0) + 1)
    return value and (f"`{value}`" if fence == "`" else f"{fence} {value} {fence}")
