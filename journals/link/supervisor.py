"""Shares the linked regions among the processes that follow them, by a lease on each."""

import os
import secrets
import socket
from datetime import timedelta

from django.db.models import Q
from django.db.models.functions import Now
from django.utils import timezone

from journals.link.follower import Follower
from journals.models import Link

# The lease only saves work: two followers of one region would still store each change once.
LEASE = timedelta(seconds=10)


class Supervisor:
    def __init__(self) -> None:
        self._name = f"{socket.gethostname()}:{os.getpid()}:{secrets.token_hex(4)}"
        self._followers: dict[int, Follower] = {}
        # Every link, whoever follows it, as the last step found it.
        self.links: list[Link] = []

    def step(self) -> None:
        """Take or renew leases, and start and stop followers to match."""
        self.links = list(Link.objects.select_related("region"))
        wanted = {link.pk: link for link in self.links if self._hold(link) and not link.stopped}
        for region_id, follower in list(self._followers.items()):
            link = wanted.get(region_id)
            if not (link and link.generation == follower.generation and follower.is_alive()):
                self._followers.pop(region_id).stop()
        for region_id in wanted.keys() - self._followers.keys():
            self._followers[region_id] = Follower(wanted[region_id])
            self._followers[region_id].start()

    def close(self) -> None:
        """Let another process take over at once."""
        for follower in self._followers.values():
            follower.stop()
        for follower in self._followers.values():
            follower.join()
        if any(link.follower == self._name for link in self.links):
            Link.objects.filter(follower=self._name).update(follower="", leased_until=None)

    def _hold(self, link: Link) -> bool:
        left = link.leased_until - timezone.now() if link.leased_until else timedelta(0)
        is_ours = link.follower == self._name
        if left > (LEASE * 2 / 3 if is_ours else timedelta(0)):
            return is_ours
        # The database's clock decides, since the machines' clocks may differ.
        free = Q(follower=self._name) | Q(leased_until=None) | Q(leased_until__lte=Now())
        if Link.objects.filter(free, pk=link.pk).update(follower=self._name, leased_until=Now() + LEASE):
            link.follower = self._name
            return True
        return False
