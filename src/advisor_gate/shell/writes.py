"""The files that an invocation writes or removes."""

from advisor_gate.base.files import base_name, is_folder, resolve
from advisor_gate.base.text import SOME_OUTPUT, UNKNOWN, nth
from advisor_gate.shell.invocations import Invocation
from advisor_gate.shell.line_files import STREAMS
from advisor_gate.shell.options import Options
from advisor_gate.shell.programs import WRITERS, WRITING_OPTIONS, Writer
from advisor_gate.shell.ssh import ssh_host


def changed_paths(step: Invocation) -> list[tuple[str, str]]:
    """Return the host and path of each file that an invocation writes or removes."""
    names = list(step.outputs)
    if step.program in WRITING_OPTIONS:
        options = WRITING_OPTIONS[step.program].split()
        words = [word for arg in step.args for word in arg.split("=", 1)]
        names += [
            word for before, word in zip(words, words[1:]) if before in options and word != "-"
        ]
    elif step.program == "apply_patch":
        names += patched_files(step.stdin + nth(step.args))
    elif step.git_subcommand in ("rm", "mv") and "--cached" not in step.args:
        names += step.git_options().operands
    paths = [(step.host, resolve(step.folder, name)) for name in names]
    if step.program in WRITERS:
        paths += writer_paths(step, WRITERS[step.program])
    return [(host, path) for host, path in paths if not path.startswith(STREAMS)]


def patched_files(patch: str) -> list[str]:
    """Return the files that a patch in the format of Codex's `apply_patch` names."""
    return [
        line.partition(": ")[2].strip()
        for line in patch.split("\n")
        if line.startswith("*** ") and ": " in line
    ]


def writer_paths(step: Invocation, writer: Writer) -> list[tuple[str, str]]:
    """Return the host and path of each file that a program in WRITERS changes."""
    args = list(step.args)
    if step.program == "tar" and args and not args[0].startswith("-"):
        args[0] = "-" + args[0]  # as in `tar xzf`
    options = Options(args, writer.value_options)
    if (writer.needs and not options.has(writer.needs)) or options.has(writer.harmless):
        return []
    if writer.operands == "last":
        return uploaded_paths(step, options) or copied_paths(step, options)
    return [
        (step.host, resolve(step.folder, name))
        for name in written_names(writer, options)
        if name != "-"
    ]


def written_names(writer: Writer, options: Options) -> list[str]:
    """Return the arguments that name the files which a writer changes."""
    if writer.targets:
        names = options.values(writer.targets)
        if not names and (writer.here == "*" or options.has(writer.here)):
            return ["…"]  # some file in the working folder
        return names
    names = list(filter(None, options.operands))
    if writer.operands == "second":
        return names[1:2]
    if writer.operands == "rest" and not options.has("-e --expression -f"):
        return names[1:] or names
    return names


def uploaded_paths(step: Invocation, options: Options) -> list[tuple[str, str]]:
    """Return the host and path of the target of scp or rsync, if it is on another host."""
    if step.program not in ("scp", "rsync"):
        return []
    for operands in options.readings():
        target = nth(operands[1:], -1)
        address, colon, path = target.partition("]:" if "]:" in target else ":")
        if "://" in target:
            address, path = target, target.split("/", 3)[-1]
        elif (
            step.program == "scp"
            and target.startswith(UNKNOWN)
            and ":" not in "".join(options.operands)
        ):
            address, path = SOME_OUTPUT, target  # one end is remote, so `$DEST` holds host:path
        elif not colon or not address or "/" in address:
            continue
        return [(ssh_host(address, options), resolve(UNKNOWN + "HOME", path))]
    return []


def copied_paths(step: Invocation, options: Options) -> list[tuple[str, str]]:
    """Return the host and path of each file that a copy makes, and that a move removes."""
    *sources, target = options.operands or [""]
    if folder := options.value("-t --target-directory"):
        sources, target = options.operands, folder + "/"
    paths = [target]
    is_local_folder = not step.host and is_folder(resolve(step.folder, target))
    if sources and (target.endswith("/") or is_local_folder):
        paths = [f"{target}/{base_name(source.rpartition(':')[2])}" for source in sources]
    if step.program == "mv":
        paths += sources
    return [(step.host, resolve(step.folder, path)) for path in paths]
