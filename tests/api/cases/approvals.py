from journals.access.actors import Actor
from journals.catalog import approvals
from journals.control.scheduling import schedule
from journals.models import DEFAULT_REGION, Region
from tests.api.cases import Case
from tests.support.acting import limited_to

SHELL = Actor.unlimited("shell:root")


def furnish(api, team):
    """A colleague's request. Approvals are then turned off again, so that the other cases need none."""
    region, colleague = (
        Region.objects.get(name=DEFAULT_REGION),
        limited_to(f"team={team}", f"{team}-colleague"),
    )
    approvals.set_threshold(region, 0, actor=SHELL)
    operation = schedule(region, "delete", actor=colleague, journal=f"{team}/refunds", after="9d").operation
    approvals.set_threshold(region, None, actor=SHELL)
    return {"approval": operation.approval.pk}


def cases(team):
    return {
        "list_approvals": Case("viewer", "GET", "approvals/", queries=5),
        "get_approval": Case("viewer", "GET", "approvals/{approval}/", queries=10),
        "list_approval_effects": Case("viewer", "GET", "approvals/{approval}/effects/", queries=11),
        "approve_request": Case("operator", "POST", "approvals/{approval}/approve/"),
        "reject_request": Case("operator", "POST", "approvals/{approval}/reject/"),
    }
