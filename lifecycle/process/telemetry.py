"""An App's logger, tracer and metrics. Building them touches no global state."""

import logging
from collections.abc import Callable
from typing import Self

from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.sdk.trace.sampling import DEFAULT_OFF
from prometheus_client import CollectorRegistry

from lifecycle.process.host import Host, Process
from lifecycle.process.logs import line_handler


class Telemetry:
    def __init__(self, log_handler: logging.Handler, tracer_provider: TracerProvider) -> None:
        self.log_handler = log_handler
        self.logger = logging.Logger("lifecycle.process", logging.INFO)
        self.logger.addHandler(log_handler)
        self.tracer_provider = tracer_provider
        self.tracer = tracer_provider.get_tracer("lifecycle.process")
        self.registry = CollectorRegistry(auto_describe=True)

    @classmethod
    def from_environment(cls, process: Process) -> Self:
        """Logs on standard output. Spans have real ids, and are exported if an OTEL_ variable says where."""
        return cls(line_handler(process.stdout, process.environ), _tracer_provider(process))

    def shutdown(self) -> None:
        """Send the spans that are still waiting."""
        self.tracer_provider.shutdown()


TelemetryBuilder = Callable[[Process], Telemetry]


def _tracer_provider(process: Process) -> TracerProvider:
    def otlp(setting: str) -> str | None:
        variable = process.environ.get
        return variable(f"OTEL_EXPORTER_OTLP_TRACES_{setting}") or variable(f"OTEL_EXPORTER_OTLP_{setting}")

    exporter = process.environ.get("OTEL_TRACES_EXPORTER") or ("otlp" if otlp("ENDPOINT") else "none")
    if exporter == "none":
        # An unsampled span still has ids for the logs, and costs far less than a recorded one.
        return TracerProvider(DEFAULT_OFF, shutdown_on_exit=False)
    if exporter != "otlp":
        raise ValueError(f"OTEL_TRACES_EXPORTER: {exporter!r} must be otlp or none")
    if (protocol := otlp("PROTOCOL")) not in (None, "", "http/protobuf"):
        raise ValueError(f"OTEL_EXPORTER_OTLP_PROTOCOL: {protocol!r} must be http/protobuf")

    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter

    from lifecycle.process.dialing import session_through

    endpoint = process.environ.get("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")
    if not endpoint and (base := otlp("ENDPOINT")):
        endpoint = f"{base.rstrip('/')}/v1/traces"
    # On the real network the exporter makes its own session, which obeys all of its variables.
    host = process.host
    session = None if type(host).dial is Host.dial else session_through(host)
    provider = TracerProvider(shutdown_on_exit=False)
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(endpoint, session=session)))
    return provider
