"""JSON, sha256 and signals, from the C modules beneath the library's own, which each cost more than the whole gate.

Those modules are private. Where one has changed or is gone, the public one takes over, and only speed is lost.
"""

import posix
lazy import hashlib
lazy import json
lazy from typing import Any

try:
    from _signal import ITIMER_REAL, SIGALRM, SIGKILL, setitimer, signal  # type: ignore[import-not-found]
except ImportError:
    from signal import ITIMER_REAL, SIGALRM, SIGKILL, setitimer, signal


class OutOfTime(Exception):
    """The client lets a command run when its hook times out, so the gate keeps a shorter clock of its own."""


def set_alarm(seconds: float) -> None:
    def ring(*_: object) -> None:
        raise OutOfTime

    signal(SIGALRM, ring)
    setitimer(ITIMER_REAL, seconds)


def kill_group(leader: int) -> None:
    try:
        posix.killpg(leader, SIGKILL)
    except PermissionError, ProcessLookupError:
        pass  # it has just ended, which macOS reports as EPERM


def digest(*fields: str) -> str:
    data = ascii(fields).encode()
    try:
        return str(__import__("_sha2").sha256(data).hexdigest())
    except ImportError, AttributeError, TypeError:
        return hashlib.sha256(data).hexdigest()


class JsonSettings:
    """What the scanner asks of a `json.JSONDecoder`."""

    strict = True
    object_hook = object_pairs_hook = array_hook = None
    parse_float = parse_constant = float
    parse_int = int


def from_json(text: str) -> Any:
    """Like `json.loads`, which also explains what is wrong."""
    bare = text.strip()
    try:
        from _json import make_scanner

        value, end = make_scanner(JsonSettings)(bare, 0)  # type: ignore[arg-type]
        if end == len(bare):
            return value
    except OutOfTime:
        raise
    except Exception:  # bad JSON, or a scanner that has changed
        pass
    return json.loads(text)


def json_object(text: str) -> dict[str, Any]:
    """The object that the text holds, or an empty one."""
    try:
        return mapping(from_json(text or "{}"))
    except ValueError, RecursionError:
        return {}


def to_json(value: object) -> str:
    if isinstance(value, dict):
        return (
            "{" + ", ".join(f"{to_json(key)}: {to_json(value[key])}" for key in sorted(value)) + "}"
        )
    if not isinstance(value, str):
        return repr(value)
    try:
        from _json import encode_basestring_ascii

        return encode_basestring_ascii(value)
    except ImportError, TypeError:
        return json.dumps(value)


def mapping(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def string(value: object) -> str:
    return value if isinstance(value, str) else ""
