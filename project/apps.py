from django.apps import AppConfig
from django.db.backends.signals import connection_created

from project import connections


class ProjectConfig(AppConfig):
    name = "project"

    def ready(self) -> None:
        connection_created.connect(connections.prepare)
