"""How an entry of the config's `prod_hosts` matches a host."""

lazy import glob
lazy from collections.abc import Iterator

from advisor_gate.base.files import at_home, read_text, resolve
from advisor_gate.base.text import ALPHANUMERICS, is_among, matches, split_at
from advisor_gate.shell.ssh import bare_host

INVALID_HOST = '{} can never match a host; use a name or a glob, such as "prod-*"'


def host_patterns(text: str) -> list[str]:
    """Return the globs in one entry of `prod_hosts`, such as `deploy@prod-1:22` or `a,b`.

    Returns none if any part can never match a host.
    """
    parts = split_at(",", text.lower())
    patterns = [bare_host(part).rstrip(".") for part in parts]
    has_path = any("/" in part.partition(":")[0] for part in parts)  # as in 10.0.0.0/8
    is_invalid = text.count("[") != text.count("]") or any(
        pattern.strip(ALPHANUMERICS + "-_.:*?[]!") or not pattern or pattern[0] in "!-."
        for pattern in patterns
    )
    return [] if has_path or is_invalid else patterns


def ssh_config_lines(path: str, depth: int = 3) -> Iterator[tuple[str, list[str]]]:
    """Yield each keyword of an ssh config with its values, and included files in their place."""
    for line in read_text(path).splitlines():
        keyword, *values = split_at('="', line.partition(" #")[0]) or [""]
        yield keyword.lower(), values
        if keyword.lower() == "include" and depth:
            for value in values:
                for included in sorted(glob.glob(resolve(at_home("~/.ssh"), at_home(value)))):
                    yield from ssh_config_lines(included, depth - 1)
                    yield "host", ["*"]  # which ends the included file's last block


def ssh_host_name(alias: str) -> str:
    """Return the first `HostName` that ~/.ssh/config gives an alias, or else the alias.

    Asking `ssh -G` would run the config's `Match exec` lines.
    """
    applies = True
    for keyword, values in ssh_config_lines(at_home("~/.ssh/config")):
        if keyword in ("host", "match"):
            globs = split_at(",", " ".join(values).lower())
            hits = [pattern for pattern in globs if matches(pattern.lstrip("!"), alias)]
            applies = bool(hits) and "!" not in "".join(hits)
        elif applies and keyword == "hostname" and values:
            return values[0].replace("%h", alias)
    return alias


def is_this_machine(host: str) -> bool:
    return not host or is_among(
        host, "localhost *.localhost 127.* ::1 0.0.0.0 host.docker.internal"
    )
