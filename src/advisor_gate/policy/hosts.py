"""How an entry of the config's `prod_hosts` matches a host."""

lazy import glob
lazy from collections.abc import Iterator

from advisor_gate.base.files import at_home, read_text, resolve
from advisor_gate.base.text import ALPHANUMERICS, is_among, matches, split_at
from advisor_gate.shell.ssh import bare_host


def host_patterns(text: str) -> list[str]:
    """The globs in one entry of `prod_hosts`, such as `deploy@prod-1:22` or `a,b`; none if a part can never match."""
    parts = split_at(",", text.lower())
    patterns = [bare_host(part).rstrip(".") for part in parts]
    has_path = any("/" in part.partition(":")[0] for part in parts)  # as in 10.0.0.0/8
    is_odd = any(
        pattern.strip(ALPHANUMERICS + "-_.:*?[]!") or not pattern or pattern[0] in "!-."
        for pattern in patterns
    )
    is_odd |= text.count("[") != text.count("]")
    return [] if has_path or is_odd else patterns


def ssh_config_lines(path: str, depth: int = 3) -> Iterator[tuple[str, list[str]]]:
    """Each keyword and its values, with included files in their place."""
    for line in read_text(path).splitlines():
        keyword, *values = split_at('="', line.partition(" #")[0]) or [""]
        yield keyword.lower(), values
        if keyword.lower() == "include" and depth:
            for value in values:
                for included in sorted(glob.glob(resolve(at_home("~/.ssh"), at_home(value)))):
                    yield from ssh_config_lines(included, depth - 1)
                    yield "host", ["*"]


def ssh_host_name(alias: str) -> str:
    """The first `HostName` that ~/.ssh/config gives a destination. `ssh -G` would run its `Match exec` lines."""
    applies = True
    for keyword, values in ssh_config_lines(at_home("~/.ssh/config")):
        if keyword in ("host", "match"):
            hits = [
                glob
                for glob in split_at(",", " ".join(values).lower())
                if matches(glob.lstrip("!"), alias)
            ]
            applies = bool(hits) and "!" not in "".join(hits)
        elif applies and keyword == "hostname" and values:
            return values[0].replace("%h", alias)
    return alias


def is_this_machine(host: str) -> bool:
    return host in ("", "localhost", "::1", "0.0.0.0", "host.docker.internal") or is_among(
        host, "127.* *.localhost"
    )
