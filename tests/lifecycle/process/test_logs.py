import io
import json

import pytest
from opentelemetry import trace

from lifecycle.process import Process, Telemetry


class Terminal(io.StringIO):
    def isatty(self):
        return True


def telemetry_on(stream, **environ):
    process = Process()
    process.stdout, process.environ = stream, environ
    return Telemetry.from_environment(process)


def test_a_line_is_json_with_its_fields_and_trace_and_no_global_is_set():
    before = trace.get_tracer_provider()
    telemetry = telemetry_on(output := io.StringIO())
    with telemetry.tracer.start_as_current_span("work") as span:
        telemetry.logger.info("thing.done", extra={"count": 3, "note": "a\nb", "level": "mine"})
    line = json.loads(output.getvalue())
    assert (line["event"], line["level"], line["count"], line["note"]) == ("thing.done", "INFO", 3, "a\nb")
    assert int(line["trace_id"], 16) == span.get_span_context().trace_id != 0
    assert trace.get_tracer_provider() is before


def test_a_terminal_gets_readable_lines_without_control_characters():
    telemetry_on(output := Terminal()).logger.warning("thing.late", extra={"note": "\x1b[2J"})
    assert output.getvalue().endswith(" WARNING thing.late note='\\x1b[2J'\n")


@pytest.mark.parametrize("stream", [io.StringIO, Terminal])
@pytest.mark.parametrize(
    "text",
    [
        "redis://:hunter2@cache:6379/0",
        "postgres://me:p@ss-hunter2@db/almanac",
        "Authorization: Bearer hunter2",
        "eyJhbGciOiJIUzI1NiJ9.eyJjYXAiOjJ9.hunter2",
        "bad key second-hunter2",
    ],
)
def test_secrets_are_hidden_in_messages_fields_and_tracebacks(stream, text):
    logger = telemetry_on(output := stream(), APP_AUTH_KEYS="first-key-0123,second-hunter2").logger
    fields = {"detail": {"nested": text}, "password": "hunter2", "journal": "logs/a"}
    logger.error("failed: %s", text, extra=fields, exc_info=ValueError(text))
    assert "hunter2" not in output.getvalue()
    assert "logs/a" in output.getvalue()


def test_a_huge_value_loses_its_middle():
    telemetry_on(output := io.StringIO()).logger.info("big", extra={"text": f"<{'eyJ-' * 100_000}>"})
    text = json.loads(output.getvalue())["text"]
    assert (text[0], len(text), text[-1]) == ("<", 16_001, ">")
