import random
from datetime import timedelta

import pytest

from lifecycle.durations import (
    DAY,
    HOUR,
    MAX_DURATION,
    MIN_DURATION,
    MINUTE,
    SECOND,
    format_duration,
    format_go_duration,
    parse_compact_duration,
    parse_delay,
    parse_duration,
    parse_go_duration,
)
from tests.spec.answers import rows


def test_go_durations_are_read_and_printed_as_go_does():
    for row in rows("durations"):
        if row["valid"]:
            assert parse_go_duration(row["text"]) == parse_duration(row["text"]) == row["nanos"], row
            assert format_go_duration(row["nanos"]) == row["string"]
        else:
            with pytest.raises(ValueError, match="expected"):
                parse_go_duration(row["text"])


@pytest.mark.parametrize(
    ("text", "nanos"),
    [
        ("7d", 7 * DAY),
        ("1w1.5d", 204 * HOUR),
        (" 1h 30m\n", 90 * MINUTE),
        ("2 Weeks", 14 * DAY),
        ("7D", 7 * DAY),
        ("45 sec", 45 * SECOND),
    ],
)
def test_durations_are_read_as_people_type_them(text, nanos):
    assert parse_duration(text) == nanos


@pytest.mark.parametrize(
    "text", ["", "30", "1M", "1 month", "1y", "1 5m", "1,5h", "1h30", "300000d", "1s" + " " * 2000 + "1h"]
)
def test_a_duration_without_one_clear_meaning_is_refused(text):
    with pytest.raises(ValueError, match="expected"):
        parse_duration(text)


def test_the_compact_form_adds_only_days_and_weeks():
    assert parse_compact_duration("1w1d") == 8 * DAY
    with pytest.raises(ValueError, match="'1 day' is not a duration"):
        parse_compact_duration("1 day")


def test_a_delay_is_never_negative_or_early():
    assert parse_delay("0") == timedelta(0)
    assert parse_delay("1d1ns") == timedelta(days=1, microseconds=1)
    with pytest.raises(ValueError, match="negative"):
        parse_delay("-1s")


def test_the_short_form_leaves_out_zeros():
    durations = (0, 30 * DAY, 90 * MINUTE, -61 * SECOND, HOUR + 5_000_000)
    assert [format_duration(nanos) for nanos in durations] == ["0s", "30d", "1h30m", "-1m1s", "1h5ms"]


def test_both_printed_forms_read_back_exactly():
    chance = random.Random(1)
    samples = [chance.randrange(-(10**digits), 10**digits) for digits in range(19) for _ in range(100)]
    for nanos in [MIN_DURATION, MAX_DURATION, *samples]:
        assert parse_duration(format_duration(nanos)) == parse_go_duration(format_go_duration(nanos)) == nanos


def test_any_text_gives_a_duration_or_a_clear_error():
    chance = random.Random(2)
    pieces = [*"0159.-+ hmsdwµ\0٣²", "ms", "days", "9" * 19]
    for _ in range(5000):
        text = "".join(chance.choices(pieces, k=chance.randrange(6)))
        try:
            assert MIN_DURATION <= parse_duration(text) <= MAX_DURATION
        except ValueError as error:
            assert "; expected" in str(error)
