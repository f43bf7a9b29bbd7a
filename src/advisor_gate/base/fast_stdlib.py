"""JSON, sha256 and signals, straight from the C modules beneath the standard library's own.

Each public module takes longer to load than the whole gate. The C modules are private, so where
one has changed or is gone, the public one takes over, and only speed is lost.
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
    """The gate's own time is up. It is shorter than the client's, after which a command runs."""


def set_alarm(seconds: float) -> None:
    """Raise OutOfTime after so many seconds. Zero cancels the alarm."""

    def ring(*_: object) -> None:
        raise OutOfTime

    signal(SIGALRM, ring)
    setitimer(ITIMER_REAL, seconds)


def kill_group(leader: int) -> None:
    """Kill a process and its children."""
    try:
        posix.killpg(leader, SIGKILL)
    except PermissionError, ProcessLookupError:
        pass  # it has just ended, which macOS reports as EPERM


def digest(*fields: str) -> str:
    """Return the sha256 of some fields, in hexadecimal."""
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
    """Parse JSON. Text that is not valid goes to `json.loads`, whose error names the cause."""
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
    """Return the object that a text holds, or an empty one."""
    try:
        return mapping(from_json(text or "{}"))
    except ValueError, RecursionError:
        return {}


def to_json(value: object) -> str:
    """Write dicts, strings and numbers as JSON, with the keys sorted."""
    if isinstance(value, dict):
        members = (f"{to_json(key)}: {to_json(value[key])}" for key in sorted(value))
        return "{" + ", ".join(members) + "}"
    if not isinstance(value, str):
        return repr(value)
    try:
        from _json import encode_basestring_ascii

        return encode_basestring_ascii(value)
    except ImportError, TypeError:
        return json.dumps(value)


def mapping(value: object) -> dict[str, Any]:
    """Return a value from JSON if it is an object, and else an empty one."""
    return value if isinstance(value, dict) else {}


def string(value: object) -> str:
    """Return a value from JSON if it is a string, and else an empty one."""
    return value if isinstance(value, str) else ""
