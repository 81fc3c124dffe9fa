from argparse import ArgumentParser, ArgumentTypeError
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.core.management.base import BaseCommand, CommandError
from django.db import connection, transaction
from django.utils.crypto import get_random_string

from lifecycle.process import main
from project.database import schema_fault
from project.roles import ROLES, Roles


def _role(name: str) -> str:
    # Python 3.11's `choices` refuses an empty list.
    if name not in ROLES:
        raise ArgumentTypeError(f"{name!r} is not one of {', '.join(ROLES)}")
    return name


class Command(BaseCommand):
    help = "Run the named roles, or all of them, until a signal stops the process."
    requires_system_checks: list[str] = []  # they import every view, which only `web` needs

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("roles", nargs="*", type=_role, metavar="|".join(ROLES))
        parser.add_argument("--region", default="default", help="the region of gRPC tokens that name none")
        parser.add_argument("--demo", action="store_true", help="load the examples into a new database")

    def handle(self, *, roles: list[str], region: str, demo: bool, **options: Any) -> None:
        process = Roles(roles, region)
        if not settings.STANDALONE and (fault := schema_fault()):
            raise CommandError(fault)
        if settings.STANDALONE:
            self._create_first_user()
        connection.close()
        main(process.init, *process.options)

    @transaction.atomic
    def _create_first_user(self) -> None:
        if not User.objects.exists():
            password = get_random_string(20)
            User.objects.create_superuser("admin", password=password)
            self.stderr.write(f"Sign in as admin with the password {password} (shown only once)", str)
