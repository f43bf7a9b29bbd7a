"""What may run at once in the ten minutes after a reviewed call: small posts, and the same push."""

from advisor_gate.base.fast_stdlib import digest
from advisor_gate.base.limits import SERIES_SECONDS
from advisor_gate.brief.kinds import FOUND, LAST_COMMIT_DIGEST, UNREAD
from advisor_gate.brief.sentences import COMMITS_FIRST, DESTINATION, NO_DESTINATION, OUTGOING, TAGS
from advisor_gate.hook.markers import Markers, marker_of
from advisor_gate.hook.pauses import Pause
from advisor_gate.session.written_reviews import is_written_review


def series_names(pause: Pause) -> list[str]:
    """Name the markers that open the ten minutes, one for each repository."""
    return ["series-" + digest(place) for place in pause.places]


def push_name(pause: Pause) -> str:
    """Name the marker that lists what was last released to this push's destination."""
    return "push-" + digest(*sorted(pause.places), *pause.keys(DESTINATION))


def was_posted(pause: Pause, markers: Markers) -> bool:
    """Whether the very same post has been released before."""
    return pause.is_small_post and bool(markers.get("post-" + pause.content_key()))


def continues_series(pause: Pause, markers: Markers) -> bool:
    """Whether this is a small post with a review of its own, soon after a reviewed call."""
    if not pause.allows_series() or pause.warnings() or was_posted(pause, markers):
        return False
    is_open = all(markers.get(name, SERIES_SECONDS) for name in series_names(pause))
    has_review = is_written_review(pause.request.description) or markers.get("echo")
    return bool(pause.places and is_open and has_review)


def is_resent(pause: Pause, markers: Markers) -> bool:
    """Whether this only pushes what was just released to the same place."""
    released = markers.get(push_name(pause), SERIES_SECONDS)
    if not released or not pause.only_pushes or pause.keys(UNREAD, NO_DESTINATION):
        return False
    known = set(released.facts.split())
    sent = {fact.key for fact in pause.facts if fact.kind.renews_block and fact.kind is not FOUND}
    newest = pause.keys(LAST_COMMIT_DIGEST)[-1:]
    if pause.keys(COMMITS_FIRST):
        sent.update(newest)
    elif known.issuperset(newest):  # the released line has made that commit since
        known.update(pause.keys(OUTGOING)[:1])
    return sent <= known


def note_release(pause: Pause, markers: Markers, is_reviewed: bool) -> None:
    """Note that a call runs. Only a reviewed one opens the ten minutes, so they never renew."""
    names = ["release"]
    if pause.is_small_post:
        names.append("post-" + pause.content_key())
    if is_reviewed:
        names += series_names(pause)
    for name in names:
        markers.put(name, marker_of(pause.request))
    if is_reviewed and pause.keys(DESTINATION, TAGS):
        sent = [fact.key for fact in pause.facts if fact.kind is not LAST_COMMIT_DIGEST]
        sent += pause.keys(LAST_COMMIT_DIGEST)[-1:]
        markers.put(push_name(pause), marker_of(pause.request, sent))
