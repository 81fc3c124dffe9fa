from typing import Any

from django.apps import AppConfig
from django.db.models.signals import post_migrate


class JournalsConfig(AppConfig):
    name = "journals"
    default_auto_field = "django.db.models.BigAutoField"

    def ready(self) -> None:
        from journals import checks, worker  # noqa: F401 (they register checks, handlers and receivers)
        from journals.catalog.browsing import index_name_parts

        post_migrate.connect(_create_default_region, sender=self)
        post_migrate.connect(_create_role_groups, sender=self)
        post_migrate.connect(index_name_parts, sender=self)


def _create_default_region(using: str, **_: Any) -> None:
    from journals.models import DEFAULT_REGION, Region

    Region.objects.using(using).get_or_create(name=DEFAULT_REGION)


def _create_role_groups(using: str, **_: Any) -> None:
    from django.contrib.auth.models import Group

    from journals.access.rights import ROLE_GROUPS

    for name in ROLE_GROUPS:
        Group.objects.using(using).get_or_create(name=name)
