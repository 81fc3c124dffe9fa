"""The handlers that run operations, and lapse the requests that nobody decided."""

from journals.actions import shard_consent, timers  # noqa: F401 (the first connects a receiver)
from journals.catalog import approval_requests
from journals.clock import chores, scheduler
from journals.control import approving
from journals.models import Operation
from journals.operations import advancing
from journals.worker.routing import LEASE, hand_over
from lifecycle.scheduler import Transition

# An operation keeps trying for as long as it is not stopped.
ATTEMPTS = 10_000


@scheduler.handler(advancing.ADVANCE, batch=1, max_attempts=ATTEMPTS, protected=True)
@scheduler.handler(
    advancing.ADVANCE + timers.LINKED, batch=1, lease=LEASE, max_attempts=ATTEMPTS, protected=True
)
@scheduler.handler(
    advancing.ADVANCE + timers.ON_STORES, batch=1, lease=LEASE, max_attempts=ATTEMPTS, protected=True
)
def advance(due: list[Transition]) -> dict[str, Exception]:
    operation = Operation.objects.select_related("region").filter(pk=due[0].arguments["operation"]).first()
    if not operation or (due[0].handler == advancing.ADVANCE and hand_over(operation.region, due)):
        return {}
    wait = advancing.advance(operation, lane=due[0].region)
    return {due[0].key: wait} if wait else {}


@chores.handler(approval_requests.LAPSE, protected=True)
def lapse(due: Transition) -> None:
    approving.expire(due.arguments["approval"])
