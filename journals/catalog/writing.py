"""The one function through which every interface and every action changes journals."""

from collections.abc import Sequence

from journals.catalog.errors import Refused
from journals.catalog.planning import plan
from journals.catalog.steps import Cause, Decide, Plan, Progress, no_progress
from journals.catalog.storage import locked, store
from journals.models import Region


def write(
    region: Region,
    names: Sequence[str],
    decide: Decide,
    cause: Cause,
    *,
    partial: bool = False,
    rewrite_unchanged: bool = False,
    progress: Progress = no_progress,
) -> Plan:
    """Make each named journal what `decide` says, as one revision.

    One journal's problem is raised and nothing is written, unless `partial` asks for the others to go ahead.
    """
    if region.is_linked:
        raise Refused(f"region {region} follows a Gazette cluster and is read-only")
    with locked(region) as region:
        result = plan(region, names, decide, cause, rewrite_unchanged=rewrite_unchanged, progress=progress)
        if not partial:
            result.raise_first_problem()
        result.revision = store(region, result.steps, cause, progress)
    return result
