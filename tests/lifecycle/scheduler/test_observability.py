import pytest
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from prometheus_client import CollectorRegistry

from lifecycle.scheduler import Postpone
from lifecycle.scheduler.metrics import SchedulerCollector


def test_metrics_count_pending_and_failed_and_time_the_late(scheduler):
    registry = CollectorRegistry()
    registry.register(SchedulerCollector())

    def read(name, **labels):
        return registry.get_sample_value(
            f"lifecycle_scheduler_{name}", {"scheduler": scheduler.name, **labels}
        )

    scheduler.after("late", 1, "record")
    scheduler.after("bad", 1, scheduler.handler("fail", max_attempts=1)(lambda _: 1 / 0))
    scheduler.after("overdue", 10, "record")
    scheduler.after("far", 1000, "record")
    scheduler.advance_and_settle(3)
    scheduler.clock.advance(37)
    assert [read(name) for name in ("pending", "failed", "oldest_overdue_seconds", "paused")] == [2, 1, 30, 0]
    assert [read("lateness_seconds_bucket", le=bound) for bound in ("1.0", "2.5", "+Inf")] == [0, 1, 1]
    assert read("lateness_seconds_sum") == 2
    scheduler.pause()
    assert (read("paused"), read("oldest_overdue_seconds")) == (1, 0)


@pytest.mark.parametrize("whole_region", [False, True])
def test_work_that_is_postponed_for_ever_shows_unless_an_operator_paused_it(scheduler, whole_region):
    registry = CollectorRegistry()
    registry.register(SchedulerCollector())

    def read(name):
        return registry.get_sample_value(f"lifecycle_scheduler_oldest_{name}_seconds", {"scheduler": "test"})

    @scheduler.handler("wait")
    def wait(_):
        raise Postpone(60, whole_region=whole_region)

    scheduler.after("k", 0, wait, region="eu")
    for _ in range(5):
        scheduler.advance_and_settle(60)
    assert (read("overdue"), read("postponed")) == (0, 300)
    scheduler.pause("eu")
    assert read("postponed") == 0


def test_a_handler_runs_in_a_child_of_the_callers_span_linked_to_the_rest_of_its_batch(
    scheduler, monkeypatch
):
    provider, exporter = TracerProvider(), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    monkeypatch.setattr(trace, "get_tracer", provider.get_tracer)
    inside = []
    handler = scheduler.handler("batch", batch=2)(lambda _: inside.append(trace.get_current_span().name))
    for key in "a", "b":
        with provider.get_tracer("caller").start_as_current_span(key):
            scheduler.after(key, 1, handler)
    scheduler.advance_and_settle(1)
    a, b, span = exporter.get_finished_spans()
    assert inside == ["transition batch"]
    assert (span.context.trace_id, span.parent.span_id) == (a.context.trace_id, a.context.span_id)
    assert [link.context.span_id for link in span.links] == [b.context.span_id]
