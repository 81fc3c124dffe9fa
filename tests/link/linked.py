"""A writable linked region whose mirror moves only when a test says so."""

from contextlib import closing

from journals.catalog.linked.following import Following
from journals.catalog.linked.links import link_status
from journals.catalog.regions import add_region
from journals.catalog.steps import Cause, Draft
from journals.catalog.writing import write
from journals.clock import scheduler
from journals.cluster.client import Cluster
from journals.models import Change, Journal
from journals.spec.journal_pb2 import JournalSpec
from tests.support.journals import TESTER
from tests.support.servers import wait_until


class Linked:
    def __init__(self, address, settle=lambda: None):
        self._settle = settle
        self.region = add_region(
            "eu", gazette_address=address, keys_from="EU_KEYS", writable=True, from_shell=True
        )
        self._cluster = Cluster(address, "EU_KEYS")
        self.follow_afresh()

    def close(self):
        self._cluster.close()

    def follow_afresh(self):
        self.following = Following(self.link)

    @property
    def link(self):
        return link_status(self.region)

    def snapshot(self):
        with closing(self._cluster.watch(60)) as snapshots:
            return next(snapshots)

    def sync(self):
        self.following.take(self.snapshot())

    def finish_deleting(self, timeline):
        """Hurry the timers until no journal is being deleted. Moving the clock would age the fragments."""

        def is_done():
            self._settle()
            scheduler.run_now(scheduler.transitions.values_list("key", flat=True))
            timeline.settle()
            return not Journal.objects.filter(region=self.region, state="deleting").exists()

        wait_until(is_done, 600, 0.2)

    def journal(self, name):
        return Journal.objects.get(region=self.region, name=name)

    def specs(self):
        return {journal.name: journal.spec for journal in Journal.objects.filter(region=self.region)}

    def history(self, name):
        changes = Change.objects.filter(region=self.region, journal=name).order_by("revision")
        return list(changes.values_list("actor", "action", "state_after"))

    def act(self, action, *names, partial=False):
        """A lifecycle action as the catalog sees it."""

        def decide(name, stored):
            draft = Draft.of(stored)
            if action == "delete":
                draft.flags_before_delete, draft.spec.flags = draft.spec.flags, JournalSpec.O_RDONLY
            elif action == "activate":
                draft.pending = False
            else:
                draft.spec.suspend.level = JournalSpec.Suspend.FULL if action == "suspend" else 0
            return draft

        return write(self.region, names, decide, Cause(TESTER, action), partial=partial)
