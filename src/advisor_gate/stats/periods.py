"""The period that a report covers, and the ways to write its ends on the command line."""

import argparse
import re
from datetime import UTC, date, datetime, time, timedelta
from typing import NamedTuple

TIME_AGO = r"""(?x) (?P<number>\d+(?:\.\d+)?) \ ?
    (?P<unit> m|mins?|minutes? | h|hrs?|hours? | d|days? | w|weeks? ) (?:\ ago)?"""
UNIT_MINUTES = frozendict(m=1, h=60, d=24 * 60, w=7 * 24 * 60)
# A bare number is no time of day: "8" could as well mean eight hours or eight days.
TIME_OF_DAY = r"(?P<hour>\d\d?)(?=\D)(?::(?P<minute>\d\d)(?::\d\d)?)? ?(?P<half>am|pm)?"
DAYS_AGO = frozendict(today=0, yesterday=1)
TIME_EXAMPLES = "8h, 2d, yesterday, 18:30, 6pm, 2027-01-31 or 'yesterday 18:30'"


class Period(NamedTuple):
    """Both ends are included. None leaves an end open."""

    start: datetime | None = None
    end: datetime | None = None

    def holds(self, moment: datetime | None) -> bool:
        """Whether a moment is in the period. Only a period with no ends holds an unknown one."""
        if moment is None:
            return not self.start and not self.end
        return (self.start or moment) <= moment <= (self.end or moment)

    def widened(self, margin: timedelta) -> Period:
        return Period(self.start and self.start - margin, self.end and self.end + margin)


def shown_moment(moment: datetime | None) -> str:
    """Write an end of a period. The first and the last moment of a day are written as that day."""
    if not moment:
        return ""
    if moment.time() in (time.min, time.max):
        return str(moment.date())
    return f"{moment:%Y-%m-%d %H:%M}"


def period_words(period: Period) -> str:
    return f"{shown_moment(period.start) or 'the start'} to {shown_moment(period.end) or 'today'}"


def local_moment(day: date, clock: time) -> datetime:
    return datetime.combine(day, clock).astimezone()


def day_from(text: str) -> date:
    if text in DAYS_AGO:
        return datetime.now().date() - timedelta(DAYS_AGO[text])
    return date.fromisoformat(text)


def clock_from(text: str) -> time | None:
    """Read a time of day, such as 18:30 or 6pm. Return None for any other text."""
    found = re.fullmatch(TIME_OF_DAY, text)
    if not found:
        return None
    hour = int(found["hour"])
    if found["half"] == "am" and hour == 12:
        hour = 0
    elif found["half"] == "pm" and hour < 12:
        hour += 12
    return time(hour, int(found["minute"] or 0))


def moment_from(text: str, default_clock: time) -> datetime:
    """Read one end of a period. A day with no time of day gets `default_clock`."""
    now = datetime.now(UTC).astimezone()
    if ago := re.fullmatch(TIME_AGO, text):
        minutes = float(ago["number"]) * UNIT_MINUTES[ago["unit"][0]]
        return (now - timedelta(minutes=minutes)).astimezone()
    if clock := clock_from(text):
        # In the morning, 18:30 means yesterday evening.
        return local_moment(day_from("today" if clock <= now.time() else "yesterday"), clock)
    day, _, rest = text.partition(" ")
    if clock := clock_from(rest):
        return local_moment(day_from(day), clock)
    if ":" in text:
        return datetime.fromisoformat(text.upper()).astimezone()
    return local_moment(day_from(text), default_clock)


def moment_argument(text: str, default_clock: time) -> datetime:
    """Read the value of `--since` or `--until`, with an error that argparse can show."""
    try:
        return moment_from(" ".join(text.lower().split()), default_clock)
    except ValueError, OverflowError:
        message = f"{text!r} is not a time such as {TIME_EXAMPLES}"
        raise argparse.ArgumentTypeError(message) from None


def chosen_period(options: argparse.Namespace) -> Period:
    """Return the period that the options ask for. Raise ValueError if there is no such period."""
    if options.all:
        return Period(None, options.until)
    end = options.until or local_moment(day_from("today"), time.max)
    if options.since and options.since > end:
        raise ValueError(f"--since {shown_moment(options.since)} is after {shown_moment(end)}")
    if options.since:
        return Period(options.since, end)
    if not 0 < options.days < end.toordinal() - 2:
        raise ValueError("--days must be at least 1, and reach no further back than the calendar")
    return Period(local_moment(end.date() - timedelta(options.days - 1), time.min), end)
