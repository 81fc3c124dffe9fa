"""Standards as YAML."""

import yaml

from journals.access.actors import Actor, Role
from journals.actions.inputs import parse_name
from journals.catalog.locking import locked
from journals.control.standards.managing import FIELDS, list_standards, save_standard
from journals.models import Region
from journals.models.standard import Standard
from journals.spec.documents import check_keys, read_entries
from journals.spec.errors import SpecError, show

MAX_FILE_BYTES = 4 * 2**20


def export_standards(region: Region, *, actor: Actor) -> str:
    standards = list(list_standards(region, actor=actor).values(*FIELDS))
    return yaml.safe_dump({"standards": standards}, sort_keys=False, allow_unicode=True, width=1000)


def import_standards(region: Region, data: bytes | str, *, actor: Actor) -> list[Standard]:
    """Create or replace every standard in the file, or none. Others stay as they are."""
    actor.require(Role.ADMIN)
    entries = read_entries(data, "standards", MAX_FILE_BYTES)
    saved: dict[str, Standard] = {}
    with locked(region):
        existing = {standard.name: standard for standard in list_standards(region, actor=actor)}
        for entry in entries:
            try:
                fields = dict.fromkeys(FIELDS) | check_keys(entry, frozenset(FIELDS))
                if entry.get("enforce", False) is None:  # as a template leaves it when its variable is unset
                    raise SpecError("is empty; expected true or false", field="enforce")
                if (name := parse_name(fields["name"])) in saved:
                    raise SpecError(f"{show(name)} is given twice; expected it once", field="name")
                saved[name] = save_standard(region, fields, actor=actor, standard=existing.get(name))
            except SpecError as error:
                raise error.locate(line=entry.line_of(error.field or "")) from None
    return list(saved.values())
