"""When a recurring policy runs, and its one timer."""

from datetime import UTC, datetime
from functools import cache, lru_cache
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError

from journals import clock
from journals.clock import scheduler
from journals.models import Policy
from journals.spec.errors import SpecError, show

RUN = "run-policy"
MAX_CRON_LENGTH = 200
_EXAMPLE = "minute, hour, day, month and weekday, such as '0 3 * * *'"


def read_cron(text: str) -> str:
    if len(text) > MAX_CRON_LENGTH:
        raise SpecError(f"is too long; expected at most {MAX_CRON_LENGTH} characters")
    if len(fields := text.split()) != 5 or not text.isascii():
        raise SpecError(f"{show(text)} is not a cron expression; expected five fields: {_EXAMPLE}")
    try:
        if next(CronSim(text, clock.now()), None):
            return " ".join(fields)
    except CronSimError as error:
        raise SpecError(f"{show(text)} has a {str(error).lower()}; expected {_EXAMPLE}") from None
    raise SpecError(f"{show(text)} never comes; expected a day that exists")


def read_zone(text: str) -> str:
    if zone := _zones().get(text.strip().lower()):
        return zone
    raise SpecError(f"{show(text)} is not a time zone; expected one such as Europe/Berlin or UTC")


@cache
def _zones() -> dict[str, str]:
    # `localtime` is whatever each machine is set to.
    return {name.lower(): name for name in {*available_timezones(), "UTC"} - {"localtime"}}


def describe_calendar(policy: Policy) -> str:
    return f"'{policy.cron}' ({policy.zone or 'UTC'})"


@lru_cache(maxsize=4096)
def run_after(cron: str, zone: str, moment: datetime) -> datetime:
    """In the hour that a change of the clocks repeats, cronsim can give a time that has passed."""
    runs = CronSim(cron, moment.astimezone(ZoneInfo(zone) if zone else UTC))
    return next(run for each in runs if (run := each.astimezone(UTC)) > moment)


def acts_at(policy: Policy, due_at: datetime) -> datetime:
    """A journal's deadline or, for a recurring policy, the first run that finds it due."""
    if not policy.cron:
        return due_at
    first = policy.next_run_at or run_after(policy.cron, policy.zone, _minute_of(clock.now()))
    return first if due_at <= first else run_after(policy.cron, policy.zone, _minute_of(due_at))


def _minute_of(moment: datetime) -> datetime:
    return moment.replace(second=0, microsecond=0)


def key_of(policy: Policy) -> str:
    return f"{RUN}/{policy.pk}"


def plan_run(policy: Policy, moment: datetime | None = None) -> None:
    """Set the timer for `moment`, or else for the calendar's next time. It needs the region's lock."""
    if policy.enabled and policy.cron:
        policy.next_run_at = moment or run_after(policy.cron, policy.zone, clock.now())
        scheduler.at(
            key_of(policy), policy.next_run_at, RUN, {"policy": policy.pk}, region=policy.region.name
        )
    else:
        policy.next_run_at = None
        scheduler.cancel(key_of(policy))
    policy.save(update_fields=["next_run_at"])
