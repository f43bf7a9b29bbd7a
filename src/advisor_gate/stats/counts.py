"""Add up the calls for the two reports of counts. The keys are those of `--json`."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from advisor_gate.stats.periods import Period, shown_moment
from advisor_gate.stats.records import BUCKETS, OUTCOMES, REVIEWERS, GatedCall
from advisor_gate.stats.replay import ReplayedCall

MAX_EXAMPLES = 3


def commonest_first(values: Iterable[str]) -> dict[str, int]:
    return dict(Counter(values).most_common())


def count_each(keys: Iterable[str], values: Iterable[str]) -> dict[str, int]:
    """Count how often each key is among the values, zero included."""
    counts = Counter(values)
    return {key: counts[key] for key in keys}


def count_report(gated_calls: list[GatedCall], period: Period) -> dict[str, Any]:
    pauses = [gated for gated in gated_calls if gated.bucket]
    endings = [pause.ending for pause in pauses]
    days = Counter(str(pause.time.date()) for pause in pauses if pause.time)
    return {
        "blocks": len(pauses),
        "days": len(days),
        "changed_or_dropped": sum(ending.changed or ending.is_dropped() for ending in endings),
        "warnings_fixed": sum(len(ending.fixed) for ending in endings),
        "warnings_accepted": sum(len(ending.accepted) for ending in endings),
        "went_out_unreviewed": sum(ending.ran and not ending.reviewer for ending in endings),
        "hard_blocks": sum(gated.answer == "hard block" for gated in gated_calls),
        "by_type": commonest_first(pause.action.kind for pause in pauses),
        "review": count_each(BUCKETS, (pause.bucket for pause in pauses)),
        "reviewers": count_each(REVIEWERS, (ending.reviewer for ending in endings)),
        "outcomes": count_each(OUTCOMES, (ending.outcome_key() for ending in endings)),
        "by_project": commonest_first(pause.project for pause in pauses),
        "by_day": dict(sorted(days.items())),
        "since": shown_moment(period.start) or min(days, default=None),
        "until": shown_moment(period.end) or max(days, default=None),
    }


def replay_report(replayed_calls: Iterable[ReplayedCall]) -> dict[str, Any]:
    # A forked session repeats its calls. Hashes take less memory than a month of ids.
    seen: set[int] = set()
    rules: dict[str, dict[str, Any]] = {}
    for replayed in replayed_calls:
        if replayed.rule and hash(replayed.call_id) not in seen:
            counts = {"verdict": replayed.verdict, "commands": 0, "ran_unblocked": 0}
            rule = rules.setdefault(replayed.rule, counts | {"examples": [], "unblocked": []})
            rule["commands"] += 1
            rule["ran_unblocked"] += replayed.ran_unpaused
            examples = rule["unblocked" if replayed.ran_unpaused else "examples"]
            if len(examples) < MAX_EXAMPLES and replayed.example not in examples:
                examples.append(replayed.example)
        seen.add(hash(replayed.call_id))
    by_count = sorted(rules.items(), key=lambda entry: -entry[1]["commands"])
    return {"commands": len(seen), "rules": dict(by_count)}
