"""Remembers which fields an action or a policy set, so that the next run of a file does not undo it.

A field is forgotten when anything but an undo changes it, or when a file comes to agree with it.
"""

import json
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any

from django.db import connection
from django.dispatch import receiver

from journals.catalog.planning import chunks
from journals.catalog.rows import insert_rows
from journals.catalog.statements import fetch
from journals.catalog.steps import Cause, Step
from journals.catalog.storage import stored
from journals.models import UNDO, Action, Region
from journals.models.applying import KeptFields
from journals.spec.fields import FIRST_STORE, STORES, SUSPEND, fields_of
from lifecycle.fields import any_of, list_parameter

# Who set each field, by its path.
Setters = Mapping[str, str]

# A freeze and a hold are not here, since the write path keeps them from every edit.
_SET_BY: dict[str, list[str]] = {
    Action.UNFREEZE: ["flags"],
    Action.SUSPEND: [SUSPEND],
    Action.RESUME: [SUSPEND],
}

_decode = lru_cache(maxsize=1024)(json.loads)


def setters_in(region: Region, names: Sequence[str]) -> dict[str, Setters]:
    """By journal, for those that have any."""
    query = f"SELECT journal, setters FROM {KeptFields._meta.db_table} WHERE region_id = %s AND journal "
    return {
        name: _decode(text)
        for some in chunks(names)
        for name, text in fetch(query + any_of(), region.pk, list_parameter(some))
    }


def forget(region: Region, paths: Mapping[str, Iterable[str]]) -> None:
    """Of each journal, these fields. Needs the region's lock."""
    for names in chunks(list(paths)):
        known = setters_in(region, names)
        _store(region, known, {name: _without(known[name], paths[name]) for name in known})


@receiver(stored)
def _follow(region: Region, steps: Sequence[Step], cause: Cause, **_: Any) -> None:
    paths = _SET_BY.get(cause.action, [])
    if cause.action == Action.UPDATE:
        paths = [STORES if path == FIRST_STORE else path for path in cause.update]
    newly_set = dict.fromkeys(paths, cause.actor.name)
    for chunk in chunks([step for step in steps if step.before]):
        known = setters_in(region, [step.name for step in chunk])
        if newly_set:
            _store(region, known, {step.name: {**known.get(step.name, {}), **newly_set} for step in chunk})
        else:
            _store(
                region,
                known,
                {step.name: _left(known[step.name], step, cause) for step in chunk if step.name in known},
            )


def _left(setters: Setters, step: Step, cause: Cause) -> Setters:
    if not (step.before and step.after):
        return {}
    if cause.action == UNDO:  # the value that comes back may be an earlier action's
        return setters
    old, new = fields_of(step.before.spec), fields_of(step.after.spec)
    return _without(setters, [path for path in setters if old.get(path) != new.get(path)])


def _without(setters: Setters, paths: Iterable[str]) -> Setters:
    return {path: setters[path] for path in sorted(setters.keys() - paths)}


def _store(region: Region, known: dict[str, Setters], wanted: dict[str, Setters]) -> None:
    changed = {name: setters for name, setters in wanted.items() if setters != known.get(name)}
    if replaced := [name for name in changed if name in known]:
        KeptFields.objects.filter(region=region, journal__any_of=replaced)._raw_delete(connection.alias)
    if rows := [(region.pk, name, json.dumps(setters)) for name, setters in changed.items() if setters]:
        insert_rows(KeptFields, "region_id, journal, setters", rows)
