"""Carries a trace from the caller to the handler.

A process that has not imported OpenTelemetry has no spans, and is spared the import.
"""

import sys
from contextlib import AbstractContextManager, nullcontext

from lifecycle.models import Transition


def current_traceparent() -> str:
    if "opentelemetry.trace" not in sys.modules:
        return ""
    from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

    carrier: dict[str, str] = {}
    TraceContextTextMapPropagator().inject(carrier)
    return carrier.get("traceparent", "")


def handler_span(name: str, transitions: list[Transition]) -> AbstractContextManager[object]:
    """A child of the first caller's span, linked to those of the others in a batch."""
    parents = dict.fromkeys(each.traceparent for each in transitions if each.traceparent)
    if not parents or "opentelemetry.trace" not in sys.modules:
        return nullcontext()
    from opentelemetry import trace
    from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

    first, *others = (TraceContextTextMapPropagator().extract({"traceparent": each}) for each in parents)
    return trace.get_tracer("lifecycle.scheduler").start_as_current_span(
        f"transition {name}",
        context=first,
        kind=trace.SpanKind.CONSUMER,
        links=[trace.Link(trace.get_current_span(other).get_span_context()) for other in others],
        attributes={
            "lifecycle.scheduler": transitions[0].scheduler,
            "lifecycle.region": transitions[0].region,
            "lifecycle.key": transitions[0].key,
            "lifecycle.transitions": len(transitions),
        },
    )
