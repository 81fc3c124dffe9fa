"""Django's two commands that change users, with an entry in the audit log."""

from typing import Any

from django.contrib.auth.management.commands import changepassword, createsuperuser
from django.contrib.auth.models import User
from django.core.management.base import BaseCommand, CommandError
from django.db.models.signals import post_save

from journals.access import audit
from journals.errors import CatalogError
from journals.shell.command import Shell


class _Recorded(BaseCommand):
    """They prompt, so they cannot run inside the transaction of `changing_access`."""

    def execute(self, *arguments: Any, **options: Any) -> Any:
        def record(instance: User, created: bool, **_: Any) -> None:
            facts = {
                "superuser": instance.is_superuser,
                "password": "new" if instance.has_usable_password() else "none",
            }
            audit.record(Shell().actor, "user.add" if created else "user.edit", instance, after=facts)

        post_save.connect(record, sender=User)
        try:
            return super().execute(*arguments, **options)
        except CatalogError as error:
            raise CommandError(str(error)) from None
        finally:
            post_save.disconnect(record, sender=User)


class CreateSuperuser(_Recorded, createsuperuser.Command):
    pass


class ChangePassword(_Recorded, changepassword.Command):
    pass
