from typing import Any

from django.apps import AppConfig
from django.db.models.signals import post_migrate


class JournalsConfig(AppConfig):
    name = "journals"
    default_auto_field = "django.db.models.BigAutoField"

    def ready(self) -> None:
        post_migrate.connect(_create_default_region, sender=self)


def _create_default_region(using: str, **_: Any) -> None:
    from journals.models import DEFAULT_REGION, Region

    Region.objects.using(using).get_or_create(name=DEFAULT_REGION)
