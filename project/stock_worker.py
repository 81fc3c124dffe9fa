"""Gives `celery -A project worker` the shutdown and the logs of `serve worker`."""

import logging
import os
import sys
from typing import Any

from celery import signals
from django.core.exceptions import ImproperlyConfigured

from lifecycle.process import Process, with_drain, with_telemetry
from lifecycle.process.logs import LineFormatter
from lifecycle.process.stock_worker import StockWorker
from project import configuration
from project.telemetry import process_telemetry


def adopt(worker: Any) -> None:
    try:
        telemetry = process_telemetry(Process())
        hook = with_drain(configuration.drain_hook())
        StockWorker(worker, hook, configuration.drain_timeout(), with_telemetry(lambda _: telemetry))
    except (ImproperlyConfigured, ValueError) as error:
        print(f"almanac: {error}", file=sys.stderr)
        sys.exit(os.EX_CONFIG)

    @signals.setup_logging.connect(weak=False)
    def obey_log_flags(loglevel: int, logfile: str | None, **_: object) -> None:
        logging.getLogger("celery").setLevel(loglevel or logging.WARNING)
        if logfile:
            handler = logging.FileHandler(logfile)
            handler.setFormatter(LineFormatter(os.environ, readable=False))
            logging.root.handlers = telemetry.logger.handlers = [handler]

    @signals.worker_process_shutdown.connect(weak=False)
    def flush_child_spans(**_: object) -> None:
        telemetry.shutdown()
