import os
from argparse import ArgumentParser, ArgumentTypeError
from typing import Any

from django.conf import settings
from django.contrib.auth.hashers import UNUSABLE_PASSWORD_PREFIX
from django.contrib.auth.models import User
from django.core.exceptions import ImproperlyConfigured
from django.core.management.base import BaseCommand, CommandError
from django.db import IntegrityError, connection
from django.utils.crypto import get_random_string

from journals.control.demo import load_demo
from journals.models import Region
from journals.shell.command import refuse_repeats
from lifecycle.process import Service, Setup, StartupError, main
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
        refuse_repeats(parser)
        parser.add_argument("roles", nargs="*", type=_role, metavar="|".join(ROLES))
        parser.add_argument("--region", default="default", help="the region of gRPC tokens that name none")
        parser.add_argument("--demo", action="store_true", help="load the examples into a new database")

    def handle(self, *, roles: list[str], region: str, demo: bool, **options: Any) -> None:
        process = Roles(roles, region)
        if not settings.STANDALONE and (fault := schema_fault()):
            raise CommandError(fault)
        if not Region.objects.filter(name=region).exists():
            raise CommandError(f"there is no region {region!r}; `almanac regions add` makes one")
        if demo:
            load_demo()
        connection.close()

        async def init(setup: Setup) -> list[Service]:
            try:
                services = await process.init(setup)
            except ImproperlyConfigured as error:
                raise StartupError(str(error), os.EX_CONFIG) from None
            # Only once the ports are ours, or a failed start would use up the one showing of the password.
            await setup.call(self._welcome, process)
            return services

        main(init, *process.options)

    def _welcome(self, process: Roles) -> None:
        """Speaks to a person, so on standard error: standard output holds only log lines."""
        lines = process.addresses()
        if settings.STANDALONE and (password := _create_first_user()):
            lines.append(f"Sign in as admin with the password {password} (shown only once)")
        for line in lines:
            self.stderr.write(line, style_func=str)
        connection.close()


def _create_first_user() -> str | None:
    # Users who have only tokens do not count, since none of them could sign in.
    if User.objects.exclude(password__startswith=UNUSABLE_PASSWORD_PREFIX).exists():
        return None
    password = get_random_string(20)
    try:
        User.objects.create_superuser("admin", password=password)
    except IntegrityError:  # another process started at the same moment
        return None
    return password
