"""Telemetry that a test can read back."""

import logging
from logging.handlers import BufferingHandler

from opentelemetry.sdk.trace import ReadableSpan, TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from lifecycle.process import Process, Telemetry


class RecordedTelemetry(Telemetry):
    """Pass `with_telemetry(recorded.builder)`, then read `logs`, `spans` and `registry`."""

    def __init__(self) -> None:
        self._logs = BufferingHandler(capacity=2**63)
        self._spans = InMemorySpanExporter()
        provider = TracerProvider(shutdown_on_exit=False)
        provider.add_span_processor(SimpleSpanProcessor(self._spans))
        super().__init__(self._logs, provider)

    def builder(self, process: Process) -> Telemetry:
        return self

    @property
    def logs(self) -> list[logging.LogRecord]:
        return self._logs.buffer

    @property
    def spans(self) -> tuple[ReadableSpan, ...]:
        return self._spans.get_finished_spans()
