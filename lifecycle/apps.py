from django.apps import AppConfig
from django.core import checks

from lifecycle.checks import check_settings


class LifecycleConfig(AppConfig):
    name = "lifecycle"
    default_auto_field = "django.db.models.BigAutoField"

    def ready(self) -> None:
        checks.register(check_settings, "lifecycle")
