"""Policies as YAML."""

import yaml

from journals.access.actors import Actor
from journals.actions.inputs import parse_name
from journals.catalog.approvals import asking
from journals.catalog.locking import locked
from journals.models import Policy, Region
from journals.policies.fields import FIELDS, MISSING_SELECTOR, policy_to_dict
from journals.policies.finding import composed, list_policies
from journals.policies.managing import save_policy
from journals.policies.selectors import list_selectors, save_selector
from journals.spec.documents import read_entries
from journals.spec.errors import SpecError, show
from journals.spec.yaml_loader import Mapping

MAX_FILE_BYTES = 4 * 2**20
MAX_POLICIES = 1000
# Each makes a policy act later or on less.
NEVER_BLANK = ("after", "grace", "where", "cron", "quiet_for")


def export_policies(region: Region, *, actor: Actor) -> str:
    policies = [policy_to_dict(policy) for policy in list_policies(actor=actor, region=region)]
    return yaml.safe_dump({"policies": policies}, sort_keys=False, allow_unicode=True, width=1000)


@asking()
def import_policies(region: Region, data: bytes | str, *, actor: Actor) -> list[Policy]:
    """Create or replace every policy in the file, or none. Others stay as they are."""
    entries = read_entries(data, "policies", MAX_FILE_BYTES)
    if len(entries) > MAX_POLICIES:
        raise SpecError(f"the file has {len(entries):,} policies; expected at most {MAX_POLICIES:,}")
    saved: dict[str, Policy] = {}
    names = [composed(str(entry.get("name"))) for entry in entries]
    with locked(region):
        existing = {policy.name: policy for policy in list_policies(actor=actor, region=region)}
        for entry in entries:
            # A policy that is yet to be imported has its `allow_wildcard` checked when its turn comes.
            consenting = {name for name in names if name not in saved or saved[name].allow_wildcard}
            try:
                policy = _import(region, entry, existing, consenting, actor)
                if policy.name in saved:
                    raise SpecError(f"{show(policy.name)} is given twice; expected it once", field="name")
            except SpecError as error:
                raise error.locate(line=entry.line_of(error.field or "")) from None
            saved[policy.name] = existing[policy.name] = policy
    return list(saved.values())


def _import(
    region: Region, entry: Mapping, existing: dict[str, Policy], consenting: set[str], actor: Actor
) -> Policy:
    for field in NEVER_BLANK:  # as a template leaves it when its variable is unset
        if field in entry and not entry[field]:
            raise SpecError("is empty; give it a value, or leave it out", field=field)
    fields = dict.fromkeys(FIELDS) | entry
    if name := fields["saved_selector"]:
        # An export holds the text too, so that it can be imported where the selector was never saved.
        text = fields["selector"]
        if isinstance(name, str) and isinstance(text, str):
            known = list_selectors(actor=actor, region=region).filter(name=parse_name(name)).first()
            save_selector(
                region,
                name,
                text,
                actor=actor,
                description=known.description if known else "",
                consenting=consenting,
            )
    elif fields["selector"] is None:
        raise SpecError(MISSING_SELECTOR, field="selector")
    return save_policy(region, fields, actor=actor, policy=existing.get(composed(str(fields["name"]))))
