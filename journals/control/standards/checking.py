"""The journals that break standards, however they came to, and the updates that would mend them."""

import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from journals.access.actors import Actor
from journals.catalog.conditions import meeting, specs_of
from journals.catalog.planning import chunks
from journals.catalog.reads import select
from journals.content.usage import facts_of, usage_of_journals
from journals.models import DEFAULT_REGION, Journal, JournalState, Region
from journals.models.standard import Standard
from journals.spec.conditions import UNSET, Condition, Conditions, is_in_spec
from journals.spec.fields import DURATIONS, FIRST_STORE, KINDS, LABEL, STORES
from journals.spec.selectors import EVERYTHING
from journals.spec.standards import Breach, Inspector, Requirement
from lifecycle.durations import format_duration

# Where a condition does not say what the value should be.
ANY_VALUE = "VALUE"

_OPPOSITES = {"=": "!=", "!=": "=", "<": ">=", "<=": ">", ">": "<=", ">=": "<"}


def find_breaches(region: Region, standards: Sequence[Standard], *, actor: Actor) -> list[Breach]:
    """By standard and journal. One that is being deleted is past mending, and is left out."""
    requirements = [standard.requirement for standard in standards]
    breaches: list[Breach] = []
    if inspector := Inspector(requirements):
        selector = requirements[0].selector if len(requirements) == 1 else EVERYTHING
        journals = select(region, selector, actor=actor).exclude(state=JournalState.DELETING)
        for _, _, spec in specs_of(journals):
            breaches += inspector.breaches(spec)
    for requirement in requirements:
        breaches += _beyond_specs(region, requirement, actor)
    return sorted(breaches, key=lambda breach: breach.key)


def count_breakers(breaches: Sequence[Breach]) -> Counter[str]:
    """How many journals break each standard."""
    return Counter(standard for standard, _ in {(each.standard, each.journal) for each in breaches})


def _beyond_specs(region: Region, requirement: Requirement, actor: Actor) -> Iterator[Breach]:
    conditions = Conditions(tuple(each for each in requirement.conditions.each if not is_in_spec(each.field)))
    if not conditions:
        return
    matches = select(region, requirement.selector, actor=actor).exclude(state=JournalState.DELETING)
    meet = meeting(region, matches, conditions).values_list("name", flat=True)
    for names in chunks(list(set(matches.values_list("name", flat=True)).difference(meet))):
        journals = list(Journal.objects.named(region.pk, names))
        usage = usage_of_journals(region, journals)
        for journal in journals:
            spec, facts = journal.spec, facts_of(journal, usage[journal.name])
            for condition in conditions.unmet(spec, facts):
                yield Breach(requirement.standard, journal.name, condition, condition.found(spec, facts))


class Remedy(NamedTuple):
    """The bulk update for the journals that fail one condition in one way."""

    standard: Standard
    condition: Condition
    journals: int
    # With the standard's selector, it finds them.
    where: Condition
    field: str
    # None removes a label.
    value: str | None

    @property
    def update_text(self) -> str:
        """As the admin's box of changes takes it."""
        return f"{self.field}: null" if self.value is None else f"{self.field}={self.value}"

    def command(self, region: Region) -> str:
        words = ["journals", "schedule", "update", "-l", self.standard.selector, "--where", str(self.where)]
        if self.value is None:
            words += ["--remove-label", self.field.removeprefix(LABEL)]
        else:
            words += ["--set", f"{self.field}={self.value}"]
        return shlex.join([*words, *["--region", region.name] * (region.name != DEFAULT_REGION), "--preview"])


def remedies_for(standards: Sequence[Standard], breaches: Sequence[Breach]) -> list[Remedy]:
    by_name = {standard.name: standard for standard in standards}
    # An unset field is in no order, so it fails `>=` without meeting `<`.
    counts = Counter(
        (each.standard, each.condition, each.found == UNSET and each.condition.operator != "=")
        for each in breaches
        if is_in_spec(each.condition.field)
    )
    return [
        Remedy(by_name[name], condition, count, _failing(condition, is_unset), *_mending(condition))
        for (name, condition, is_unset), count in counts.items()
    ]


def _failing(condition: Condition, is_unset: bool) -> Condition:
    if is_unset:
        return Condition(condition.field, "=", None)
    return condition._replace(operator=_OPPOSITES[condition.operator])


def _mending(condition: Condition) -> tuple[str, str | None]:
    field, operator, value = condition
    if operator not in ("=", "<=", ">=") or (field == STORES and value is None):
        return FIRST_STORE if (field, operator, value) == (STORES, "!=", None) else field, ANY_VALUE
    if field.startswith(LABEL):
        return field, value
    if field == STORES:
        return FIRST_STORE, value
    value = value or KINDS[field].zero
    return field, format_duration(value) if field in DURATIONS else str(KINDS[field].write(value))
