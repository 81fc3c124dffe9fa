"""The `grpc` role."""

import asyncio

import grpc

from journals.rpc import Sidecar
from lifecycle.process import Address, Health, Service, Setup
from lifecycle.process.grpc import GrpcService
from project.configuration import Tls


def sidecar_services(
    setup: Setup, health: Health, address: Address, region: str, tls: Tls | None
) -> list[Service]:
    sidecar = Sidecar(region, setup.telemetry.registry, setup.telemetry.tracer)
    health.checks["index"] = lambda: sidecar.ready

    async def close() -> None:
        if sidecar.ready:  # closing would wait for a load that nobody needs any more
            await sidecar.close()

    setup.on_stop(close)
    server = GrpcService(
        setup,
        address,
        sidecar.handlers,
        health=health,
        service_names=sidecar.service_names,
        options=sidecar.server_options,
        credentials=_credentials(tls) if tls else None,
        end_streams=sidecar.end_watches,
    )
    return [_IndexLoader(sidecar), server]


def _credentials(tls: Tls) -> grpc.ServerCredentials:
    return grpc.ssl_server_credentials([(tls.key, tls.certificate)], tls.client_ca, bool(tls.client_ca))


class _IndexLoader(Service):
    """Loads outside init, so that probes are answered meanwhile and a signal need not wait."""

    def __init__(self, sidecar: Sidecar) -> None:
        self._sidecar = sidecar

    async def serve(self, stopping: asyncio.Event) -> None:
        loading = asyncio.create_task(self._sidecar.start())
        told = asyncio.create_task(stopping.wait())
        await asyncio.wait([loading, told], return_when=asyncio.FIRST_COMPLETED)
        if not loading.cancel():
            loading.result()
        await told
