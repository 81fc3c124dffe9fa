import asyncio
import contextvars
import json
import signal

import pytest

from lifecycle.process import (
    ExitStatus,
    ServiceReturned,
    Signalled,
    drain_delay,
    with_drain,
    with_drain_timeout,
    with_telemetry,
)
from lifecycle.testing import RecordedTelemetry, with_app, with_env
from tests.lifecycle.process.fakes import Api, Batch, Consumer, now


def draining(drain):
    return with_app(with_drain(drain))


class Spy:
    """A Drain that waits until nothing is serving, for at most a minute."""

    def __init__(self):
        self.contexts = []

    async def drain(self, context, setup):
        self.contexts.append(context)
        self.setup = setup
        self.done = await context.wait(60)
        self.ended_at = now()


def test_the_drain_ends_once_every_service_has_returned(run):
    process = run([consumer := Consumer(in_flight=2)], draining(drain_delay(5)))
    process.signal()
    assert process.wait() == ExitStatus(0)
    assert consumer.shutdown_at == 2


def test_a_service_that_serves_until_shutdown_gets_the_whole_drain(run):
    process = run([api := Api()], draining(drain_delay(5)))
    process.signal()
    assert process.wait() == ExitStatus(0)
    assert api.shutdown_at == 5


def test_by_default_shutdown_comes_at_the_instant_of_the_signal(run):
    process = run([api := Api()])
    process.advance(7)
    process.signal()
    assert process.status == ExitStatus(0)
    assert (api.shutdown_at, api.deadline) == (7, 27)


def test_a_finished_job_ends_the_app_without_a_drain(run):
    spy = Spy()
    process = run([Batch(seconds=3)], draining(spy.drain))
    assert process.wait() == ExitStatus(0)
    assert (process.now, spy.contexts) == (3, [])


def test_a_finished_job_beside_a_consumer_gets_a_drain_that_is_done_at_once(run):
    spy = Spy()
    assert run([Batch(seconds=3), Consumer()], draining(spy.drain)).wait() == ExitStatus(0)
    assert (len(spy.contexts), spy.done, spy.ended_at) == (1, True, 3)


def test_an_init_with_no_services_ends_the_app_without_a_drain(run):
    spy = Spy()
    assert run([], draining(spy.drain)).status == ExitStatus(0)
    assert spy.contexts == []


def test_a_drain_that_treats_being_done_as_cancellation_fails_the_app(run):
    async def drain(context, setup):
        await context.wait()
        raise asyncio.CancelledError

    process = run([Consumer()], draining(drain))
    process.signal()
    assert process.wait() == ExitStatus(1, "drain: CancelledError")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_the_cause_names_the_signal(run, number):
    spy = Spy()
    run([Api()], draining(spy.drain)).signal(number)
    assert isinstance(spy.contexts[0].cause, Signalled)
    assert spy.contexts[0].cause.signal == number


@pytest.mark.parametrize("error", [None, OSError("disk full")])
def test_the_cause_holds_what_a_service_that_returned_raised(run, error):
    spy = Spy()
    status = run([Api(), Batch(error=error)], draining(spy.drain)).wait()
    assert isinstance(spy.contexts[0].cause, ServiceReturned)
    assert spy.contexts[0].cause.error is error
    assert status == (ExitStatus(1, "serve: disk full") if error else ExitStatus(0))


def test_a_cancelled_run_drains_with_its_reason_and_its_context_variables(run):
    tenant = contextvars.ContextVar("tenant")
    seen = []

    async def drain(context, setup):
        seen.extend([repr(context.cause), tenant.get(), await context.wait(4)])

    token = tenant.set("acme")
    process = run([api := Api()], draining(drain))
    tenant.reset(token)
    process.cancel("the host program is closing")
    process.advance(1)
    process.cancel("again")
    assert process.wait() == ExitStatus(0)
    assert seen == ["CancelledError('the host program is closing')", "acme", False]
    assert api.shutdown_at == 4


@pytest.mark.parametrize(("signalled", "shutdown_at"), [(True, 8), (False, 1)])
def test_a_drain_waits_for_a_load_balancer_only_after_a_signal(run, signalled, shutdown_at):
    async def until_deregistered(context, setup):
        if not isinstance(context.cause, ServiceReturned):
            await context.wait(8)

    process = run([api := Api(), Batch(seconds=1)], draining(until_deregistered))
    if signalled:
        process.signal()
    assert process.wait() == ExitStatus(0)
    assert api.shutdown_at == shutdown_at


def test_the_grace_period_starts_after_the_drain_and_does_not_bound_it(run):
    process = run([api := Api()], draining(drain_delay(3)), with_env({"HUMUS_SHUTDOWN_GRACE_PERIOD": "2s"}))
    process.signal()
    assert process.wait() == ExitStatus(0)
    assert (api.shutdown_at, api.deadline) == (3, 5)


def test_a_service_that_fails_during_the_drain_fails_the_app(run):
    process = run([api := Api(), Consumer(1, OSError("lost the queue"))], draining(drain_delay(5)))
    process.signal()
    assert process.wait() == ExitStatus(1, "serve: lost the queue")
    assert api.shutdown_at == 5


@pytest.mark.parametrize("has_drain", [True, False])
def test_the_delay_variable_replaces_any_drain(run, has_drain):
    spy = Spy()
    drain = draining(spy.drain if has_drain else None)
    process = run([api := Api()], drain, with_env({"HUMUS_SHUTDOWN_DRAIN_DELAY": "1s"}))
    process.signal()
    assert process.wait() == ExitStatus(0)
    assert (api.shutdown_at, spy.contexts) == (1, [])


@pytest.mark.parametrize("error", [OSError("the balancer is down"), SystemExit("the balancer is down")])
@pytest.mark.parametrize("plain", [True, False])
def test_a_failed_drain_is_logged_and_every_service_is_still_shut_down(run, error, plain):
    def drain(context, setup):
        raise error

    async def async_drain(context, setup):
        raise error

    process = run(services := [Api(), Api()], draining(drain if plain else async_drain))
    process.signal()
    status = process.wait()
    assert status.code == 1
    assert status.cause.startswith("drain: ") and "the balancer is down" in status.cause
    assert [service.shutdown_at for service in services] == [0, 0]
    lines = map(json.loads, process.stdout.getvalue().splitlines())
    assert [line["step"] for line in lines if line["level"] == "ERROR"] == ["drain"]


def test_the_drain_gets_the_setup_that_init_got(run):
    spy, setups = Spy(), []

    async def init(setup):
        setups.append(setup)
        return [Api()]

    run(init, draining(spy.drain)).signal()
    assert spy.setup is setups[0]


@pytest.mark.parametrize(("service", "ends_at", "done"), [(Api, 30, False), (lambda: Consumer(2), 2, True)])
def test_a_plain_drain_blocks_in_fake_time_while_services_go_on(run, service, ends_at, done):
    answers = []
    process = run([service()], draining(lambda context, setup: answers.append(context.sleep(30))))
    process.signal()
    assert process.wait() == ExitStatus(0)
    assert (process.now, answers) == (ends_at, [done])


def test_a_negative_delay_is_refused():
    with pytest.raises(ValueError, match="negative"):
        drain_delay(-1)


def test_a_second_signal_ends_the_process_in_the_middle_of_the_drain(run):
    process = run([api := Api()], draining(drain_delay(5)))
    process.signal()
    process.advance(1)
    process.signal()
    assert process.wait().code == 128 + signal.SIGTERM
    assert (process.now, api.shutdown_at) == (1, None)


async def hang_on_the_loop(context, setup):
    await asyncio.Event().wait()


def hang_in_a_thread(context, setup):
    context.sleep()


@pytest.mark.parametrize("hook", [hang_on_the_loop, hang_in_a_thread])
def test_a_drain_that_hangs_says_where_and_can_be_given_a_deadline(run, hook):
    api, telemetry = Api(), RecordedTelemetry()
    process = run(
        [api], with_app(with_drain(hook), with_drain_timeout(25), with_telemetry(telemetry.builder))
    )
    process.signal()
    status = process.wait()

    place = f"{hook.__name__} at {__file__}:{hook.__code__.co_firstlineno + 1}"
    reports = [(each.seconds, each.waiting_in) for each in telemetry.logs if each.msg == "process.draining"]
    assert reports == [(10, place), (20, place)]
    assert (status, api.shutdown_at) == (ExitStatus(1, f"drain: still waiting after 25 s, in {place}"), 25)
