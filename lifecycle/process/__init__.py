"""One entry point for long-running processes, which shuts them down without dropping work.

The Services that need a framework are in `http`, `grpc` and `celery`, so that each loads only when it runs.
"""

from lifecycle.process.app import (
    App,
    Init,
    Option,
    main,
    with_drain,
    with_drain_timeout,
    with_grace_period,
    with_host,
    with_telemetry,
)
from lifecycle.process.drain import Drain, DrainContext, ServiceReturned, Signalled, drain_delay
from lifecycle.process.health import Health
from lifecycle.process.host import Address, Host, Process
from lifecycle.process.run import ExitStatus
from lifecycle.process.service import Job, Service, Setup, StartupError
from lifecycle.process.telemetry import Telemetry

__all__ = [
    "Address",
    "App",
    "Drain",
    "DrainContext",
    "ExitStatus",
    "Health",
    "Host",
    "Init",
    "Job",
    "Option",
    "Process",
    "Service",
    "ServiceReturned",
    "Setup",
    "Signalled",
    "StartupError",
    "Telemetry",
    "drain_delay",
    "main",
    "with_drain",
    "with_drain_timeout",
    "with_grace_period",
    "with_host",
    "with_telemetry",
]
