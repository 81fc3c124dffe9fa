"""The handler that runs operations."""

from journals.actions import timers
from journals.clock import scheduler
from journals.models import Operation
from journals.operations import advancing
from journals.worker.routing import LEASE, hand_over
from lifecycle.scheduler import Transition


# An operation keeps trying for as long as it is not stopped.
@scheduler.handler(advancing.ADVANCE, batch=1, max_attempts=10_000, protected=True)
@scheduler.handler(
    advancing.ADVANCE + timers.LINKED, batch=1, lease=LEASE, max_attempts=10_000, protected=True
)
def advance(due: list[Transition]) -> dict[str, Exception]:
    operation = Operation.objects.select_related("region").filter(pk=due[0].arguments["operation"]).first()
    if not operation or hand_over(operation.region, due):
        return {}
    wait = advancing.advance(operation, lane=due[0].region)
    return {due[0].key: wait} if wait else {}
