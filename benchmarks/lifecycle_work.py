"""The steps that benchmarks.lifecycle times. Each runs to its end here, as a worker would run it."""

from django.db import connection

from journals import operations
from journals.access.actors import Actor
from journals.catalog.applying import apply
from journals.catalog.regions import add_region
from journals.clock import chores, scheduler
from journals.control.cancelling import cancel
from journals.control.scheduling import schedule
from journals.models import DEFAULT_REGION, Operation, Policy, Region
from journals.policies import save_policy
from journals.policies.tracking import REPLAN
from journals.spec.edits import Edit

ACTOR = Actor.unlimited("benchmark")


class Work:
    def __init__(self) -> None:
        self.region = Region.objects.get(name=DEFAULT_REGION)
        self.elsewhere = add_region("elsewhere")

    def apply(self, edits: list[Edit]) -> None:
        apply(self.region, edits, actor=ACTOR)

    def apply_elsewhere(self, edits: list[Edit]) -> None:
        apply(self.elsewhere, edits, actor=ACTOR)

    def preview(self, selector: str, action: str, after: str | None = None) -> None:
        schedule(self.region, action, selector=selector, after=after, preview=True, actor=ACTOR)

    def confirm(self) -> None:
        _finish(operations.confirm(Operation.objects.latest("id"), actor=ACTOR))

    def undo(self) -> None:
        _finish(operations.undo(Operation.objects.latest("id"), actor=ACTOR))

    def cancel(self, selector: str) -> None:
        cancel(self.region, selector=selector, actor=ACTOR)
        assert not scheduler.pending_count()

    def add_policy(self, name: str, selector: str) -> None:
        fields = {"name": name, "selector": selector, "action": "freeze", "after": "30d", "since": "modified"}
        save_policy(self.region, fields | {"enabled": True}, actor=ACTOR)
        while chores.run_next():
            pass
        assert not chores.transitions.filter(handler=REPLAN).exists()

    def switch_policies(self, enabled: bool) -> None:
        """Leaves their timers in place, so that rounds with and without policies can take turns."""
        Policy.objects.update(enabled=enabled)

    def rows_read(self) -> int | None:
        if connection.vendor != "postgresql":
            return None
        with connection.cursor() as cursor:
            cursor.execute("SELECT sum(seq_tup_read + idx_tup_fetch) FROM pg_stat_user_tables")
            return int(cursor.fetchone()[0])


def _finish(operation: Operation) -> None:
    while scheduler.run_next():
        pass
    operation.refresh_from_db()
    assert operation.counts in ({"done": operation.total}, {"scheduled": operation.total}), operation.counts
