import sys
from typing import Any

from django.core.management.base import BaseCommand

from project.doctor import examine


class Command(BaseCommand):
    help = (
        "Check the database, Redis, workers, the clock, links and stores, and say what to do about a failure."
    )
    requires_system_checks = ["almanac", "lifecycle"]

    def handle(self, **options: Any) -> None:
        is_well = True
        for finding in examine():
            is_well &= finding.is_well
            line = ": ".join(filter(None, [finding.part, finding.detail]))
            self.stdout.write(f"{'ok  ' if finding.is_well else 'FAIL'} {line}")
        if not is_well:
            sys.exit(1)
