"""Shares the linked regions among the processes that follow them, by a lease on each."""

import os
import secrets
import socket
import uuid
from datetime import timedelta
from typing import NamedTuple

from django.db import transaction
from django.db.models import Q
from django.db.models.functions import Now

from journals.link.database import DatabaseThreads
from journals.link.follower import Follower
from journals.link.sweeper import Sweeper
from journals.models import Link

# The lease only saves work: two followers of one region would still store each change once.
LEASE = timedelta(seconds=10)
# With the supervisor's own, these are all the connections of a process, however many regions it has.
# Sweeps have theirs apart, since they wait for brokers and consumers, and must not delay a mirror.
MIRROR_CONNECTIONS, SWEEP_CONNECTIONS = 3, 3


class _Crew(NamedTuple):
    generation: uuid.UUID
    follower: Follower
    sweeper: Sweeper


class Supervisor:
    def __init__(self) -> None:
        self._name = f"{socket.gethostname()}:{os.getpid()}:{secrets.token_hex(4)}"
        self._mirroring = DatabaseThreads("mirror", MIRROR_CONNECTIONS)
        self._sweeping = DatabaseThreads("usage", SWEEP_CONNECTIONS)
        self._crews: dict[int, _Crew] = {}
        self._stopping: list[Follower | Sweeper] = []
        # Every link, whoever follows it, as the last step found it.
        self.links: list[Link] = []

    def step(self) -> None:
        """Take or renew leases, and start and stop followers to match."""
        self._renew_leases()
        self.links = list(Link.objects.select_related("region"))
        wanted = {link.pk: link for link in self.links if link.follower == self._name and not link.stopped}
        for region_id, crew in list(self._crews.items()):
            link = wanted.get(region_id)
            if link and link.generation == crew.generation and crew.follower.is_alive():
                crew.follower.regions = len(wanted)
                crew.sweeper.notice(link)
            else:
                self._dismiss(region_id)
        self._stopping = [thread for thread in self._stopping if thread.is_alive()]
        for region_id in wanted.keys() - self._crews.keys():
            link = wanted[region_id]
            crew = _Crew(link.generation, Follower(link, self._mirroring), Sweeper(link, self._sweeping))
            self._crews[region_id] = crew
            crew.follower.regions = len(wanted)
            crew.follower.start()
            crew.sweeper.start()

    def close(self) -> None:
        """Let another process take over at once."""
        for region_id in list(self._crews):
            self._dismiss(region_id)
        for thread in self._stopping:
            thread.join()
        self._mirroring.close()
        self._sweeping.close()
        if any(link.follower == self._name for link in self.links):
            Link.objects.filter(follower=self._name).update(follower="", leased_until=None)

    def _dismiss(self, region_id: int) -> None:
        crew = self._crews.pop(region_id)
        crew.follower.stop()
        crew.sweeper.stop()
        self._stopping += [crew.follower, crew.sweeper]

    def _renew_leases(self) -> None:
        # The database's clock decides, since the machines' clocks may differ.
        ours = Q(follower=self._name, leased_until__lte=Now() + LEASE * 2 / 3)
        due = Link.objects.filter(ours | Q(follower="") | Q(leased_until__lte=Now()))
        if due.exists():
            with transaction.atomic():
                # A row that a stuck mirror has locked must not cost every other region its lease.
                free = list(due.select_for_update(skip_locked=True).values_list("pk", flat=True))
                Link.objects.filter(pk__in=free).update(follower=self._name, leased_until=Now() + LEASE)
