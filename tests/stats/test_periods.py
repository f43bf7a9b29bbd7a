"""`--since` and `--until`."""

import time
from datetime import UTC, datetime, timedelta

import pytest
from support import REVIEW, Transcript

import gate_stats


class Morning(datetime):
    @classmethod
    def now(cls, tz=None):
        return datetime(2027, 3, 14, 8, 15).astimezone()


@pytest.fixture
def new_york(monkeypatch):
    """08:15 on a day when the clocks went forward at 02:00."""
    monkeypatch.setenv("TZ", "EST5EDT,M3.2.0,M11.1.0")
    monkeypatch.setattr(gate_stats, "datetime", Morning)
    time.tzset()
    yield
    monkeypatch.delenv("TZ")
    time.tzset()


@pytest.mark.parametrize(
    ("text", "start"),
    [
        ("8h", "2027-03-13 23:15"),
        ("90 minutes ago", "2027-03-14 06:45"),
        ("1.5H", "2027-03-14 06:45"),
        ("2d", "2027-03-12 07:15"),
        ("today", "2027-03-14"),
        ("Yesterday", "2027-03-13"),
        ("7:30", "2027-03-14 07:30"),
        ("18:30", "2027-03-13 18:30"),
        ("6pm", "2027-03-13 18:00"),
        ("12:30 am", "2027-03-14 00:30"),
        ("00:00", "2027-03-14"),
        ("yesterday 7am", "2027-03-13 07:00"),
        ("2027-01-31", "2027-01-31"),
        ("2027-01-31 18:00", "2027-01-31 18:00"),
        ("2027-01-31T18:00:00Z", "2027-01-31 13:00"),
    ],
)
def test_the_ways_to_write_a_start(stats, new_york, text, start):
    assert stats("--json", "--since", text)["since"] == start


@pytest.mark.parametrize(
    "text", ["8", "25:00", "6:99pm", "8 parsecs", "99999999999w", "0001-01-01"]
)
def test_a_bad_time_gets_examples(capsys, text):
    with pytest.raises(SystemExit):
        gate_stats.main(["--list", "--since", text])
    assert f"{text!r} is not a time such as 8h" in capsys.readouterr().err


def test_hours_cut_within_a_day(stats, projects):
    log = Transcript(projects / "p/a.jsonl")
    for hours in (9, 7, 1):
        log.time = datetime.now(UTC) - timedelta(hours=hours)
        log.denied(f"gh pr close {hours}")
    assert [row["target"] for row in stats("--list", "--json", "--since", "8h")] == ["7", "1"]
    assert stats("--json", "--since", "8h", "--until", "2h")["blocks"] == 1
    assert "1 pause on" in stats("--since", "8h", "--until", "2h")


def test_a_retry_in_the_period_keeps_its_earlier_pause(stats, projects):
    log = Transcript(projects / "p/a.jsonl", time=datetime.now(UTC) - timedelta(minutes=65))
    log.denied("git push origin topic")
    log.time += timedelta(minutes=10)
    log.ran("git push origin topic", description=REVIEW)
    rows = stats("--list", "--json", "--since", "1h")
    assert [(row["gate"], row["outcome"]) for row in rows] == [("block", "ran")]
