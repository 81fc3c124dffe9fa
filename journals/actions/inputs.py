"""What people type about an action: its name, its delays, its time and its selector."""

import re
import unicodedata
from datetime import UTC, datetime, timedelta

from journals import clock
from journals.catalog.documents import utc_text
from journals.errors import Refused
from journals.models import DELETIONS, Action, Region
from journals.spec.conditions import Conditions, parse_conditions
from journals.spec.errors import MissingConsent, SpecError, show
from lifecycle import durations

DEFAULT_GRACE = timedelta(hours=24)
MAX_DELAY = timedelta(days=36_500)
# A time this recently past means now. An older one is more likely a mistake, which must not delete at once.
LATE_TOLERANCE = timedelta(minutes=1)
# Outside these lie the values that programs write for "unset" and "never".
YEARS = range(2000, 2200)

_NAME = re.compile(r"\w([\w .-]{0,98}[\w.-])?")


def parse_action(text: object) -> str:
    if (action := str(text).strip().lower()) not in Action.values:
        raise SpecError(
            f"{show(text)} is not an action; expected one of {', '.join(Action.values)}", field="action"
        )
    return action


def parse_name(text: object) -> str:
    """The name of a policy or a saved selector."""
    if not isinstance(text, str) or not _NAME.fullmatch(text := unicodedata.normalize("NFC", text)):
        raise SpecError(
            f"{show(text)} is not allowed; expected up to 100 letters, digits, spaces, '-', '_' and '.', "
            "starting with a letter or a digit",
            field="name",
        )
    return text


def parse_delay(value: object, field: str) -> timedelta | None:
    if value is None or value == "":
        return None
    if isinstance(value, str):
        try:
            value = durations.parse_delay(value)
        except ValueError as error:
            raise SpecError(str(error), field=field) from None
    if not isinstance(value, timedelta):
        raise SpecError(f"{show(value)} is not a duration; expected text such as 90s or 7d", field=field)
    if not timedelta(0) <= value <= MAX_DELAY:
        raise SpecError(f"{delay_text(value)} is out of range; expected 0s to {MAX_DELAY.days}d", field=field)
    return value


def delay_text(delay: timedelta) -> str:
    return durations.format_duration(delay // timedelta(microseconds=1) * durations.MICROSECOND)


def parse_time(value: datetime | str, field: str = "at") -> datetime:
    """ISO 8601. A time with no zone is in UTC."""
    try:
        moment = value if isinstance(value, datetime) else datetime.fromisoformat(value.strip().upper())
    except ValueError:
        raise SpecError(
            f"{show(value)} is not a time; expected one such as 2031-05-04 or 2031-05-04T17:30Z", field=field
        ) from None
    if moment.year not in YEARS:
        raise SpecError(
            f"{moment} is out of range; expected a year from {YEARS[0]} to {YEARS[-1]}", field=field
        )
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def time_text(moment: datetime) -> str:
    return utc_text(moment)


def parse_when(after: object, at: datetime | str | None) -> tuple[timedelta | None, datetime | None]:
    """A delay above zero, or a time to come, or neither for now."""
    delay = parse_delay(after, "after")
    if not at:
        return delay or None, None
    if delay is not None:
        raise SpecError("is given together with after; expected just one of them", field="at")
    moment, now = parse_time(at), clock.now()
    if moment < now - LATE_TOLERANCE:
        raise SpecError(f"{time_text(moment)} has passed; expected a time after {time_text(now)}", field="at")
    return None, moment if moment > now else None


def parse_grace(value: object, action: str) -> timedelta | None:
    grace = parse_delay(value, "grace")
    if action in DELETIONS:
        return DEFAULT_GRACE if grace is None else grace
    if grace is not None:
        raise SpecError(f"applies to delete and erase, and not to {action}", field="grace")
    return None


def parse_where(text: str | None) -> Conditions:
    """With its variable unset, `--where "$CONDITIONS"` must not mean every journal."""
    if not (conditions := parse_conditions(text or "")) and text is not None:
        raise SpecError("is empty; expected conditions such as idle>30d, or none at all", field="where")
    return conditions


def missing_consent(action: str, selector: str) -> MissingConsent:
    found = (
        f"the selector {show(selector)} matches any value of a label"
        if selector
        else "an empty selector matches everything"
    )
    return MissingConsent(
        f"{found}, so you must confirm that you mean to {action} all such journals", field="allow_wildcard"
    )


def require_writable(region: Region) -> None:
    if region.is_linked and not region.writable:
        raise Refused(f"region {region} follows a Gazette cluster and is read-only")
