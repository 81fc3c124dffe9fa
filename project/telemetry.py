"""Joins the process-wide logging and tracing, which Django and Celery use, to an App's telemetry."""

import logging
import os

from opentelemetry import trace
from prometheus_client import ProcessCollector

from lifecycle.process import Process, Telemetry
from project import configuration

# Below these levels they repeat our own lines, or log users' paths and tasks' arguments.
_QUIET = {
    "celery": logging.WARNING,
    "kombu": logging.WARNING,
    "kombu.connection": logging.ERROR,
    "uvicorn": logging.WARNING,
    "axes": logging.WARNING,
    "django.request": logging.ERROR,
}


def process_telemetry(process: Process) -> Telemetry:
    level = configuration.log_level()
    os.environ.setdefault("OTEL_SERVICE_NAME", "almanac")
    telemetry = Telemetry.from_environment(process)
    telemetry.logger.setLevel(level)
    logging.basicConfig(handlers=[telemetry.log_handler], level=level, force=True)
    logging.captureWarnings(True)
    for name, least in _QUIET.items():
        logging.getLogger(name).setLevel(max(level, least))
    trace.set_tracer_provider(telemetry.tracer_provider)
    ProcessCollector(registry=telemetry.registry)
    return telemetry
