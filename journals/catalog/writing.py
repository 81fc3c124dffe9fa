"""The one function through which every interface and every action changes journals."""

from collections.abc import Sequence

from journals.catalog import approvals
from journals.catalog.linked.forwarding import as_the_cluster_allows, write_through
from journals.catalog.linked.links import link_status
from journals.catalog.locking import locked, unlocked
from journals.catalog.planning import plan
from journals.catalog.steps import Cause, Decide, Plan, Progress, no_progress
from journals.catalog.storage import store
from journals.models import Region


@approvals.asking()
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
    In a linked region the cluster comes first, and a large write is several revisions: see `write_through`.
    """
    link = link_status(region) if region.is_linked else None
    if not link:
        with locked(region) as region:
            link = link_status(region) if region.is_linked else None  # the caller's copy may be old
            if not link:
                result = plan(
                    region, names, decide, cause, rewrite_unchanged=rewrite_unchanged, progress=progress
                )
                if not partial:
                    result.raise_first_problem()
                approvals.admit_steps(region, result.steps, cause)
                result.revision = store(region, result.steps, cause, progress)
                return result
    with unlocked():
        return write_through(link, names, decide, cause, partial, rewrite_unchanged, progress)


def preview(
    region: Region, names: Sequence[str], decide: Decide, cause: Cause, *, progress: Progress = no_progress
) -> Plan:
    """What `write` would do."""
    if region.is_linked:
        decide = as_the_cluster_allows(decide, cause)
    return plan(region, names, decide, cause, progress=progress)
