"""Sends one batch of steps to a cluster and records what came of it, with no lock held across a call."""

import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import datetime, timedelta
from typing import TYPE_CHECKING
from uuid import UUID

from django.db.models import Max
from django.utils import timezone

from journals.catalog.linked import intents
from journals.catalog.linked.intents import SUSPENSIONS, cluster_revision
from journals.catalog.linked.links import link_status
from journals.catalog.linked.mirroring import BY_THE_CLUSTER, Mirror
from journals.catalog.locking import locked, unlocked
from journals.catalog.planning import chunks, stored_journals
from journals.catalog.steps import Cause, Plan, Step
from journals.catalog.storage import store
from journals.cluster.errors import ChangeRejected, ClusterError, Rejected, TimedOut
from journals.cluster.snapshots import Listed, Snapshot
from journals.errors import CatalogError, Conflict, Refused, Unavailable
from journals.models import Journal, JournalState, Link, Region
from journals.spec import journal_pb2 as wire
from journals.spec.append_pb2 import AppendResponse

if TYPE_CHECKING:
    from journals.cluster.client import Cluster
    from journals.spec.content_pb2 import Fragment

# The waits before each try, while a broker catches up with etcd or assigns a new journal.
PAUSES = (0, 0.05, 0.15, 0.3, 0.5, 1.0)
GREETING_SECONDS = 5.0
# A broker that cannot list a journal's store does not answer at all.
LISTING_SECONDS = 5.0
# A silent cluster would otherwise hold a worker for that long for each of its timers.
REST_AFTER_SILENCE = timedelta(seconds=30)

_NOT_YET = (wire.NO_JOURNAL_PRIMARY_BROKER, wire.INSUFFICIENT_JOURNAL_BROKERS, wire.WRONG_ROUTE)
_silent_since: dict[UUID, datetime] = {}


class InDoubt(Unavailable):
    """These journals' changes were sent, and no answer came."""

    def __init__(self, problem: str, names: list[str]) -> None:
        super().__init__(f"{problem}; if the cluster took the change, history will show it")
        self.names = names


class Sender:
    def __init__(self, link: Link, cause: Cause, partial: bool) -> None:
        self._link, self._region = link, link.region
        self._cause, self._partial = cause, partial
        self._connection: Cluster | None = None

    def close(self) -> None:
        if self._connection:
            self._connection.close()

    def settle_earlier_writes(self, names: Sequence[str]) -> None:
        """Find out what came of writes whose answers were lost, so that trying again has no second effect."""
        for chunk in chunks(names):
            unsettled = intents.concerning(self._region, chunk).filter(settled_revision=None)
            if doubtful := sorted(set(unsettled.values_list("journal", flat=True))):
                self.look_up(doubtful)

    def look_up(self, names: Sequence[str]) -> Snapshot:
        """What the cluster has of these journals now, which the catalog then has too."""
        with self._errors():
            snapshot = self._cluster(names[0]).look_up(names)
        self._record(snapshot, names)
        return snapshot

    def list_fragments(self, names: Sequence[str]) -> dict[str, "list[Fragment] | ClusterError"]:
        with self._errors():
            return self._cluster(names[0]).list_fragments(names, LISTING_SECONDS)

    def send(self, batch: Sequence[Step], result: Plan) -> None:
        """Add each step, or its problem, to the result."""
        if steps := [step for step in batch if not _is_local(step)]:
            with self._errors():
                cluster = self._cluster(steps[0].name)
                for pause in PAUSES:
                    time.sleep(pause)
                    if self._cause.action in SUSPENSIONS:
                        steps = self._append(cluster, steps, result, may_retry=pause != PAUSES[-1])
                    else:
                        steps = self._apply(cluster, steps, result)
                    if not steps:
                        break
                else:
                    raise ClusterError(
                        "it keeps failing a transaction whose revisions are those that it lists"
                    )
        if steps := [step for step in batch if _is_local(step)]:
            with locked(self._region) as region:
                steps = self._still_current(steps, result)
                result.revision = store(region, steps, self._cause)
            result.steps += steps

    def _apply(self, cluster: "Cluster", steps: list[Step], result: Plan) -> list[Step]:
        """Returns the steps to try again."""
        names = [step.name for step in steps]
        request = wire.ApplyRequest()
        for step in steps:
            change = {"upsert": step.after.spec} if step.after else {"delete": step.name}
            request.changes.add(expect_mod_revision=cluster_revision(step.before), **change)
        declared = intents.declare(self._region, steps, self._cause)
        try:
            revision = cluster.apply(request)
        except ChangeRejected as error:
            intents.withdraw(declared)
            name = names[error.index] if error.index < len(names) else names[0]
            self._fail(name, Refused(f"journal {name} is refused by the cluster: {error}"), result)
            rest = [step for step in steps if step.name != name]
            return self._apply(cluster, rest, result) if rest else []
        except Rejected as error:
            intents.withdraw(declared)
            raise Refused(f"the cluster of region {self._region} refused the change: {error}") from None
        except ClusterError as error:
            raise InDoubt(self._explain(error), names) from None
        if revision is None:
            intents.withdraw(declared)
            return self._refresh(cluster, steps, result)
        written = {s.name: Listed(s.after.spec.SerializeToString(), revision) for s in steps if s.after}
        result.steps += steps
        latest = self._record(Snapshot(self._link.cluster_id, revision, written), names)
        # The mirror may have stored these first, and others since.
        ours = Journal.objects.named(self._region.pk, names).filter(cluster_revision=revision)
        result.revision = ours.aggregate(revision=Max("mod_revision"))["revision"] or latest
        return []

    def _append(self, cluster: "Cluster", steps: list[Step], result: Plan, may_retry: bool) -> list[Step]:
        """Returns the steps to try again."""
        suspend = self._cause.action == "suspend"
        # An append names no expected revision, so look first.
        if not (steps := self._refresh(cluster, steps, result)):
            return []
        names = [step.name for step in steps]
        declared = intents.declare(self._region, steps, self._cause)
        answers = cluster.set_suspended(names, suspend)
        reached = [a.header.etcd.revision for a in answers.values() if isinstance(a, AppendResponse)]
        for pause in PAUSES:
            time.sleep(pause)
            snapshot = cluster.look_up(names)
            done = {name for name, now in snapshot.journals.items() if intents.is_suspended(now) == suspend}
            if len(done) == len(names) or snapshot.revision >= max(reached, default=0):
                break
        answered = [name for name in names if isinstance(answers[name], AppendResponse | Rejected)]
        intents.withdraw(declared.filter(journal__any_of=[name for name in answered if name not in done]))
        result.revision = self._record(snapshot, names)

        for step in steps:
            if step.after and step.name in done:
                step.after.spec = wire.JournalSpec.FromString(snapshot.journals[step.name].encoded_spec)
                result.steps.append(step)
        again = []
        for step in (step for step in steps if step.name not in done):
            answer = answers[step.name]
            if may_retry and isinstance(answer, AppendResponse) and answer.status in _NOT_YET:
                again.append(step)
            else:
                self._fail(step.name, self._declined(step.name, answer), result)
        return again

    def _declined(self, name: str, answer: AppendResponse | ClusterError) -> CatalogError:
        problem = f"the broker did not {self._cause.action} journal {name}"
        if isinstance(answer, ClusterError):
            return (Refused if isinstance(answer, Rejected) else Unavailable)(f"{problem}: {answer}")
        if answer.status in (wire.OK, wire.SUSPENDED):
            return Refused(f"{problem}, or it was undone at once: a writer's append resumes a journal")
        status = wire.Status.Name(answer.status) if answer.status in wire.Status.values() else answer.status
        return (Unavailable if answer.status in _NOT_YET else Refused)(f"{problem}: {status}")

    def _refresh(self, cluster: "Cluster", steps: list[Step], result: Plan) -> list[Step]:
        """Mirror these journals, and keep the steps that were planned on what the cluster still holds."""
        names = [step.name for step in steps]
        snapshot = cluster.look_up(names)
        self._record(snapshot, names)
        return self._still_current(steps, result, snapshot)

    def _still_current(self, steps: list[Step], result: Plan, snapshot: Snapshot | None = None) -> list[Step]:
        stored = stored_journals(self._region, [step.name for step in steps])
        current = []
        for step in steps:
            now = stored.get(step.name)
            planned, actual = (journal.mod_revision if journal else 0 for journal in (step.before, now))
            listed = snapshot.journals.get(step.name) if snapshot else None
            if planned != actual or (listed and listed.mod_revision > cluster_revision(now)):
                conflict = Conflict(step.name, planned, actual)
                if snapshot:
                    conflict.args = (
                        f"journal {step.name} has changed on the cluster since it was last seen",
                    )
                self._fail(step.name, conflict, result)
            else:
                # The same spec may have been applied again there, which moves only the cluster's revision.
                current.append(Step(step.name, now, step.after))
        return current

    def _fail(self, name: str, problem: CatalogError, result: Plan) -> None:
        if not self._partial:
            raise problem
        result.problems[name] = problem

    def _record(self, snapshot: Snapshot, names: Sequence[str]) -> int:
        with locked(self._region) as region:
            link = link_status(region)
            if not link or link.generation != self._link.generation:
                raise Unavailable(f"the link of region {region} was edited during the write")
            if not link.cluster_id:
                Link.objects.filter(region=region).update(cluster_id=snapshot.cluster_id)
            intents.mark(region, names)
            Mirror(region, link, snapshot, names).store()
            return region.revision

    def _cluster(self, name: str) -> "Cluster":
        """Connect once, and look up any journal to learn that this is still the cluster that was mirrored."""
        if self._connection:
            return self._connection
        from journals.cluster.client import Cluster

        link = self._link
        if link.stopped or link.accepted:
            state = f"stopped: {link.stopped}" if link.stopped else "waiting for its first snapshot"
            raise Unavailable(f"the link of region {self._region} is {state}")
        since = _silent_since.get(link.generation)
        if since and since + REST_AFTER_SILENCE > timezone.now() and since >= (link.synced_at or since):
            raise ClusterError("it did not answer a moment ago")
        self._connection = Cluster(self._region.gazette_address, self._region.keys_from)
        try:
            greeting = self._connection.look_up([name], GREETING_SECONDS)
        except TimedOut:
            _silent_since[link.generation] = timezone.now()
            raise
        if link.cluster_id not in ("", greeting.cluster_id) or greeting.revision < link.revision:
            raise ClusterError("it is another cluster, or is behind what was mirrored from it")
        link.cluster_id = greeting.cluster_id
        return self._connection

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except ClusterError as error:
            raise Unavailable(self._explain(error)) from None

    def _explain(self, error: ClusterError) -> str:
        return f"cannot use the cluster of region {self._region} at {self._region.gazette_address}: {error}"


@contextmanager
def asking(region: Region) -> Iterator[Sender]:
    """For questions to a linked region's cluster, with no lock held. They raise Unavailable."""
    if not (link := link_status(region)):
        raise Unavailable(f"region {region} is no longer linked")
    with unlocked(), closing(Sender(link, BY_THE_CLUSTER, partial=True)) as sender:
        yield sender


def _is_local(step: Step) -> bool:
    """A pending journal exists only in the catalog."""
    return all(side is None or side.state == JournalState.PENDING for side in (step.before, step.after))
