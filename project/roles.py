"""What each role of `serve` runs. A role's modules are imported only if it does."""

import os
from collections.abc import Sequence

from lifecycle.process import Health, Option, Service, Setup, with_drain, with_telemetry
from lifecycle.process.http import HttpService, http_defaults, serve_probes, with_probes
from project import configuration
from project.monitor import DatabaseMonitor
from project.telemetry import process_telemetry

ROLES = ("web", "grpc", "worker", "link")


class Roles:
    """The init and options of one process. With no role named, it runs them all."""

    def __init__(self, named: Sequence[str], region: str) -> None:
        self._roles = set(named or ROLES)
        self._region = region
        self._health = Health()
        self._http_address = configuration.address("ALMANAC_HTTP_ADDRESS", "127.0.0.1:8000")
        self._grpc_address = configuration.address("ALMANAC_GRPC_ADDRESS", "127.0.0.1:50051")
        self._tls = configuration.grpc_tls() if "grpc" in self._roles else None
        self._web_threads = configuration.thread_count("ALMANAC_WEB_THREADS", 8)
        self._concurrency = configuration.thread_count("ALMANAC_WORKER_CONCURRENCY", 4)
        configuration.check_proxies()
        self.options = [with_telemetry(process_telemetry), *_shutdown_options(named)]

    async def init(self, setup: Setup) -> list[Service]:
        database = DatabaseMonitor(setup)
        self._health.checks["database"] = database.is_up
        services: list[Service] = [self._health, database]
        if "web" in self._roles:
            services.append(self._web(setup))
        else:
            serve_probes(setup, self._http_address, self._health)
        if "grpc" in self._roles:
            from project.sidecar import sidecar_services

            services += sidecar_services(setup, self._health, self._grpc_address, self._region, self._tls)
        if "worker" in self._roles:
            services.append(self._worker(setup))
        if "link" in self._roles:
            from journals.link import LinkService

            services.append(LinkService(setup))
        return services

    def _web(self, setup: Setup) -> Service:
        from project.asgi import Application

        django = Application(setup.telemetry, self._web_threads)
        return HttpService(setup, self._http_address, with_probes(setup, self._health, django))

    def _worker(self, setup: Setup) -> Service:
        from lifecycle.process.celery import CeleryService
        from lifecycle.scheduler.metrics import SchedulerCollector
        from project.celery import app
        from project.metrics import CatalogCollector

        os.environ["CELERY_SKIP_CHECKS"] = "1"  # Django's system checks import every view
        worker = CeleryService(setup, app, concurrency=self._concurrency)
        self._health.checks["worker"] = worker.is_consuming
        setup.telemetry.registry.register(SchedulerCollector())
        setup.telemetry.registry.register(CatalogCollector())
        return worker

    def addresses(self) -> list[str]:
        lines = {"web": f"Admin: http://{self._http_address}/admin/", "grpc": f"gRPC:  {self._grpc_address}"}
        return [line for role, line in lines.items() if role in self._roles]


def _shutdown_options(named: Sequence[str]) -> list[Option]:
    """A load balancer routes to a role that was named, and never to plain `serve`."""
    options = [configuration.drain_timeout()]
    if "grpc" in named:
        from lifecycle.process.grpc import grpc_defaults

        options.append(grpc_defaults)
    elif "web" in named:
        options.append(http_defaults)
    if hook := configuration.drain_hook():
        options.append(with_drain(hook))
    return options
