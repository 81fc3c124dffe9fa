import asyncio
import json
import threading
from http.server import BaseHTTPRequestHandler

import pytest

from lifecycle.process import (
    Address,
    ExitStatus,
    Host,
    Job,
    StartupError,
    Telemetry,
    main,
    with_grace_period,
    with_host,
    with_telemetry,
)
from lifecycle.process.app import build_app
from lifecycle.testing import FakeHost, RecordedTelemetry, start, with_app, with_args, with_env, with_stdin
from tests.lifecycle.process.fakes import Api, Consumer, now
from tests.support.servers import free_port


async def nothing(setup):
    return []


@pytest.fixture
def setup_of(run):
    def setup_of(*options):
        setups = []

        async def init(setup):
            setups.append(setup)
            return []

        run(init, *options)
        return setups[0]

    return setup_of


def test_main_runs_on_the_real_host_with_twenty_seconds_and_no_drain():
    app = build_app(nothing, ())
    assert (type(app.host), app.grace_period, app.drain) == (Host, 20, None)


def test_start_has_the_defaults_of_main_on_a_fake_host(run):
    process = run([Api()])
    app = process.app
    assert (type(app.host), app.grace_period, app.drain) == (FakeHost, 20, None)
    assert app.telemetry == Telemetry.from_environment
    assert json.loads(process.stdout.getvalue().splitlines()[0])["event"] == "process.started"


@pytest.mark.parametrize("entry", [main, start])
@pytest.mark.parametrize("arguments", [[None], [nothing, None]])
def test_a_missing_init_or_option_is_refused(entry, arguments):
    with pytest.raises(TypeError):
        entry(*arguments)


def test_options_replace_the_host_and_the_telemetry(setup_of):
    host, telemetry = FakeHost(), RecordedTelemetry()
    setup = setup_of(with_app(with_host(host), with_telemetry(telemetry.builder)))
    assert (setup.host, setup.telemetry) == (host, telemetry)


def test_options_apply_in_order_and_the_last_wins(run):
    host = FakeHost()
    first = with_app(with_host(host), with_grace_period(1), with_grace_period(2))
    process = run([], first, with_env({"A": "1"}), with_app(with_grace_period(3)), with_env({"B": "2"}))
    assert (process.app.host, process.app.grace_period, process.environ) == (host, 3, {"B": "2"})


def test_an_option_may_wrap_init_and_sees_the_host(run):
    mine, added, hosts = Api(), Api(), []

    def add_service(app):
        inner = app.init
        hosts.append(app.host)

        async def init(setup):
            return [*await inner(setup), added]

        app.init = init

    run([mine], with_app(add_service)).signal()
    assert (mine.shutdown_at, added.shutdown_at) == (0, 0)
    assert isinstance(hosts[0], FakeHost)
    assert asyncio.run(build_app(nothing, [add_service]).init(None)) == [added]


def test_the_environment_arguments_and_input_reach_the_app(setup_of):
    process = setup_of(with_env({"BUCKET": "nightly"}), with_args("-n", "3"), with_stdin("rows")).process
    assert process.environ == {"BUCKET": "nightly"}
    assert (process.args[1:], process.stdin.read()) == (["-n", "3"], "rows")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("HUMUS_SHUTDOWN_DRAIN_DELAY", "-1s"),
        ("HUMUS_SHUTDOWN_DRAIN_DELAY", "5"),
        ("HUMUS_SHUTDOWN_GRACE_PERIOD", "0s"),
        ("HUMUS_SHUTDOWN_GRACE_PERIOD", "-3s"),
        ("HUMUS_SHUTDOWN_GRACE_PERIOD", "1d"),
        ("OTEL_TRACES_EXPORTER", "zipkin"),
    ],
)
def test_a_bad_variable_exits_78_before_init(run, name, value):
    async def init(setup):
        pytest.fail("init ran")

    process = run(init, with_env({name: value}))
    assert process.status.code == 78
    [line] = process.stderr.getvalue().splitlines()
    assert name in line


def test_stop_hooks_run_newest_first_after_the_services_even_if_one_fails(run):
    calls = []

    async def fail():
        calls.append(("second", now()))
        raise OSError("the pool is stuck")

    async def init(setup):
        setup.on_stop(lambda: calls.append("first"))
        setup.on_stop(fail)
        return [Consumer(in_flight=2)]

    process = run(init)
    process.signal()
    assert process.wait() == ExitStatus(1, "stop: the pool is stuck")
    assert calls == [("second", 2), "first"]


def test_a_failed_init_is_one_line_and_releases_what_it_opened(run):
    closed = []

    async def init(setup):
        setup.on_stop(lambda: closed.append(True))
        raise StartupError("no such bucket")

    process = run(init)
    assert (process.status, closed) == (ExitStatus(1, "init: no such bucket"), [True])
    assert (process.stdout.getvalue(), process.stderr.getvalue()) == ("", "no such bucket\n")


def test_a_signal_interrupts_a_slow_init(run):
    process = run(lambda setup: asyncio.sleep(100, []))
    process.signal()
    assert (process.wait(), process.now) == (ExitStatus(0), 0)


def test_work_past_the_deadline_fails_the_app_and_stop_hooks_still_run(run):
    closed = []

    async def init(setup):
        setup.on_stop(lambda: closed.append(True))
        return [Consumer(in_flight=100)]

    process = run(init)
    process.signal()
    assert process.wait() == ExitStatus(1, "shutdown: still busy after the grace period of 20 s")
    assert (process.now, closed) == (20, [True])


def test_stop_hooks_share_the_grace_period_and_one_that_is_cut_off_skips_no_other(run):
    closed = []

    async def slow():
        await asyncio.sleep(1)

    async def init(setup):
        setup.on_stop(lambda: closed.append(True))
        setup.on_stop(slow)
        return [Consumer(in_flight=19.5)]

    process = run(init)
    process.signal()
    assert process.wait() == ExitStatus(1, "stop: still busy after the grace period of 20 s")
    assert (process.now, closed) == (20, [True])


def test_spans_are_exported_through_the_host(run):
    posted = []

    class Collector(BaseHTTPRequestHandler):
        def do_POST(self):
            posted.append((self.path, b"job" in self.rfile.read(int(self.headers["Content-Length"]))))
            self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")

    async def init(setup):
        listener = setup.host.listen(Address("127.0.0.1", port))

        def collect():
            with listener, listener.accept()[0] as client:
                Collector(client, ("", 0), None)

        threading.Thread(target=collect, daemon=True).start()
        return [Job(setup, lambda _: asyncio.sleep(1))]

    port = free_port()
    process = run(init, with_env({"OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{port}"}))
    assert (process.wait().code, posted) == (0, [("/v1/traces", True)])


def test_nothing_holds_the_app_more_than_five_seconds_past_the_deadline(run):
    async def hang(*_):
        await asyncio.sleep(100)

    class Stubborn(Api):
        async def serve(self, stopping):
            try:
                await hang()
            finally:
                await hang()

    async def init(setup):
        setup.on_stop(hang)
        setup.telemetry.shutdown = hang
        return [Stubborn()]

    process = run(init)
    process.signal()
    assert process.wait().code == 1
    assert process.now <= 25


def test_a_job_runs_once_in_a_span_and_ends_the_app(run):
    telemetry = RecordedTelemetry()

    async def init(setup):
        async def export(stopping):
            await asyncio.sleep(90)
            setup.telemetry.logger.info("export.done")

        return [Job(setup, export)]

    process = run(init, with_app(with_telemetry(telemetry.builder)))
    assert (process.wait(), process.now) == (ExitStatus(0), 90)
    assert [span.name for span in telemetry.spans] == ["job"]
    assert [record.msg for record in telemetry.logs].count("export.done") == 1
