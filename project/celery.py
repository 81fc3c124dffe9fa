"""The Celery app. Only workers, and processes that set an alarm, import it."""

import os

from celery import Celery, signals

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "project.settings")

app = Celery("almanac")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks()
app.set_default()


@signals.celeryd_init.connect
def _adopt_stock_worker(instance: object, **_: object) -> None:
    from project.stock_worker import adopt

    adopt(instance)
