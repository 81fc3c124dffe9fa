"""Brings journals into line with what a cluster listed. These changes are facts, so no write rule applies."""

from collections.abc import Sequence
from typing import Any

from journals.access.actors import Actor
from journals.catalog.linked import intents
from journals.catalog.linked.links import next_route_revision
from journals.catalog.planning import chunks, stored_journals
from journals.catalog.rows import update_each
from journals.catalog.steps import Cause, Draft, Step
from journals.catalog.storage import store
from journals.cluster.snapshots import Listed, Snapshot
from journals.models import Intent, Journal, JournalState, Link, Region
from journals.spec.edits import without_suspend
from journals.spec.journal_pb2 import JournalSpec

BY_THE_CLUSTER = Cause(Actor.unlimited("cluster"), "mirror", modifies=True)
# Any writer's append resumes a journal. That is no edit, and must not postpone a policy.
SUSPENSION_BY_THE_CLUSTER = Cause(Actor.unlimited("cluster"), "mirror")


class Mirror:
    """Compares the named journals with a snapshot that covers them, in a `locked` region.

    The link's follower and every writer use it, in any order: whichever comes first stores a change, once.
    """

    def __init__(self, region: Region, link: Link, snapshot: Snapshot, names: Sequence[str]) -> None:
        self._region, self._snapshot = region, snapshot
        self._is_outdated = snapshot.revision < link.revision
        # Journals that this snapshot cannot settle, and that a later one must look at again.
        self.postponed: set[str] = set()
        self._ours: dict[str, tuple[Cause, list[Step]]] = {}
        self._removals: list[Step] = []
        self._edits: list[Step] = []
        self._suspensions: list[Step] = []
        self._revisions: dict[str, int] = {}
        self._routes: dict[str, bytes] = {}
        self._changed_with_intents: list[str] = []
        for chunk in chunks(names):
            stored, noted = stored_journals(region, chunk), intents.by_journal(region, chunk)
            for name in chunk:
                self._compare(name, stored.get(name), snapshot.journals.get(name), noted.get(name, ()))

    @property
    def removes_journals(self) -> bool:
        """Other than those that Almanac itself deleted."""
        return bool(self._removals)

    def store(self) -> None:
        region = self._region
        for cause, steps in self._ours.values():
            store(region, steps, cause)
        # A name that was deleted and created again is two journals, and a revision holds a name once.
        if any(step.name in self._snapshot.journals for step in self._removals):
            store(region, self._removals, BY_THE_CLUSTER)
            store(region, self._edits, BY_THE_CLUSTER)
        else:
            store(region, self._removals + self._edits, BY_THE_CLUSTER)
        store(region, self._suspensions, SUSPENSION_BY_THE_CLUSTER)
        update_each(region, "cluster_revision", self._revisions)
        if self._routes:
            update_each(region, "encoded_route", self._routes, route_revision=next_route_revision(region))
        if self._changed_with_intents:
            intents.concerning(region, self._changed_with_intents).update(
                settled_revision=self._snapshot.revision
            )

    def _compare(
        self, name: str, before: Journal | None, listed: Listed | None, noted: Sequence[Intent]
    ) -> None:
        known = intents.cluster_revision(before)
        if max([known, *(intent.settled_revision or 0 for intent in noted)]) > self._snapshot.revision:
            self.postponed.add(name)  # a write went through since the snapshot was taken
            return
        is_pending = before is not None and before.state == JournalState.PENDING
        if listed is None and (before is None or is_pending):
            return
        if listed is None or listed.mod_revision != known:
            awaited = [i for i in noted if i.settled_revision is None and i.expected_revision == known]
            if intent := next((i for i in awaited if intents.is_fulfilled(i, listed)), None):
                self._take_ours(name, before, listed, intent)
            elif self._is_outdated or is_pending or any(map(self._is_in_flight, awaited)):
                self.postponed.add(name)
                return
            else:
                self._take_theirs(name, before, listed)
            if noted:
                self._changed_with_intents.append(name)
        if listed and listed.encoded_route is not None and not self._is_outdated:
            route = before.encoded_route if before and not _is_another_journal(before, listed) else b""
            if listed.encoded_route != route:
                self._routes[name] = listed.encoded_route

    def _is_in_flight(self, intent: Intent) -> bool:
        """Its change may lie under a later one, and its writer should get to record it first."""
        return intent.sent_at >= self._snapshot.taken_at - intents.PATIENCE

    def _take_ours(self, name: str, before: Journal | None, listed: Listed | None, intent: Intent) -> None:
        if intent.batch not in self._ours:
            self._ours[intent.batch] = Cause.from_arguments(intent.cause), []
        after = _draft(listed, **intent.draft) if listed else None
        self._ours[intent.batch][1].append(Step(name, before, after))

    def _take_theirs(self, name: str, before: Journal | None, listed: Listed | None) -> None:
        if before and (listed is None or _is_another_journal(before, listed)):
            self._removals.append(Step(name, before, None))
            before = None
        if listed is None:
            return
        if before is None:
            self._edits.append(Step(name, None, _draft(listed)))
        elif listed.encoded_spec == before.encoded_spec:
            self._revisions[name] = listed.mod_revision
        else:
            after = _draft(listed)
            # Whoever opened it means to go on using it, so its freeze or its deletion is over.
            if after.spec.flags in (JournalSpec.O_RDONLY, before.spec.flags):
                after.flags_before_delete = before.flags_before_delete
                after.flags_before_freeze = before.flags_before_freeze
            edited = without_suspend(after.spec) != without_suspend(before.spec)
            (self._edits if edited else self._suspensions).append(Step(name, before, after))


def _draft(listed: Listed, **ours: Any) -> Draft:
    spec = JournalSpec.FromString(listed.encoded_spec)
    return Draft(spec, cluster_revision=listed.mod_revision, **ours)


def _is_another_journal(stored: Journal, listed: Listed) -> bool:
    return 0 < stored.cluster_revision < listed.create_revision
