"""The hosts that a command reaches by ssh, and what it runs there."""

from advisor_gate.base.files import at_home
from advisor_gate.base.text import SOME_OUTPUT, UNKNOWN, nth
from advisor_gate.shell.invocations import Invocation
from advisor_gate.shell.options import Options, without_option_variables
from advisor_gate.shell.programs import SSH_OPTIONS
from advisor_gate.shell.walker import Walker


def bare_host(destination: str) -> str:
    """Return the host in `user@host`, `host:22`, `[::1]:22` or `ssh://host/path`."""
    host = destination.rpartition("://")[2].partition("/")[0].rpartition("@")[2]
    if host.startswith("[") and ":" in host.partition("]")[0]:
        return host[1:].partition("]")[0]
    return host.partition(":")[0] if host.count(":") == 1 else host


def ssh_host(destination: str, options: Options) -> str:
    """Return the host as typed. It is unknown if an option may send the connection elsewhere."""
    is_redirected = "hostname" in "".join(options.values("-o")).lower()
    if is_redirected or options.value("-F") not in ("", "/dev/null", at_home("~/.ssh/config")):
        return UNKNOWN + destination
    return bare_host(destination) or SOME_OUTPUT


def follow_ssh(walker: Walker, step: Invocation) -> None:
    options = Options(without_option_variables(step.args), SSH_OPTIONS, stop_at_operand=True)
    destination = nth(options.operands)
    options.skip_operand(SSH_OPTIONS)  # ssh reads options on both sides of the destination
    if not destination or options.has("-G -V -N -O -Q -W"):
        return
    home = UNKNOWN + "HOME"
    scope = step.inner_scope(folder=home, host=ssh_host(destination, options))
    scope.variables = {"HOME": [home]}
    if options.has("-n"):
        scope.stdin = ""
    walker.walk_text(" ".join(options.operands) or options.value("--command") or "sh", scope)


def remote_daemon(step: Invocation) -> str:
    """Return the host of `systemctl -H host` or `docker -H ssh://host`, which reach it by ssh."""
    if step.program not in ("systemctl", "docker", "docker-compose", "podman"):
        return ""
    address = Options(step.args, "-H --host").value("-H --host") or step.scope.value("DOCKER_HOST")
    if step.program == "systemctl" or address.startswith("ssh://"):
        return bare_host(address)
    return ""
