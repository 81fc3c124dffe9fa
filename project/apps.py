from typing import Any

from django.apps import AppConfig
from django.db.backends.signals import connection_created


class ProjectConfig(AppConfig):
    name = "project"

    def ready(self) -> None:
        connection_created.connect(_tune_planner)


def _tune_planner(connection: Any, **_: Any) -> None:
    """Regions and labels differ so much in size that PostgreSQL's estimates can be a thousand times off.

    Expecting few rows, it would compare each journal with a materialized list of every matching label.
    Expecting many, it would spend longer compiling a query than running it.
    """
    if connection.vendor == "postgresql":
        connection.connection.execute("SET enable_material = off; SET jit = off")
