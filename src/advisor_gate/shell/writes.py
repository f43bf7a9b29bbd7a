"""The files that an invocation writes or removes."""

from advisor_gate.base.files import base_name, is_folder, resolve
from advisor_gate.base.text import SOME_OUTPUT, UNKNOWN, nth
from advisor_gate.shell.invocations import Invocation
from advisor_gate.shell.options import Options
from advisor_gate.shell.programs import WRITERS, WRITING_OPTIONS, Writer
from advisor_gate.shell.ssh import ssh_host

STREAMS = ("/dev/null", "/dev/std", "/dev/fd/", "/dev/tty")


def changed_paths(call: Invocation) -> list[tuple[str, str]]:
    """The host and path of each file that the invocation writes or removes."""
    names = list(call.outputs)
    if call.program == "dd":
        names += [arg[3:] for arg in call.args if arg.startswith("of=")]
    elif call.program in WRITING_OPTIONS:
        options = WRITING_OPTIONS[call.program].split()
        words = [word for arg in call.args for word in arg.split("=", 1)]
        names += [
            word for before, word in zip(words, words[1:]) if before in options and word != "-"
        ]
    elif call.program == "apply_patch":
        names += patched_files(call.stdin + nth(call.args))
    elif call.git_subcommand in ("rm", "mv") and "--cached" not in call.args:
        names += call.git_options().operands
    paths = [(call.host, resolve(call.folder, name)) for name in names]
    if call.program in WRITERS:
        paths += writer_paths(call, WRITERS[call.program])
    return [(host, path) for host, path in paths if not path.startswith(STREAMS)]


def patched_files(patch: str) -> list[str]:
    return [
        line.partition(": ")[2].strip()
        for line in patch.split("\n")
        if line.startswith("*** ") and ": " in line
    ]


def writer_paths(call: Invocation, writer: Writer) -> list[tuple[str, str]]:
    is_bundled = call.program == "tar" and not nth(call.args).startswith("-")  # `tar xzf`
    options = Options(
        ["-" + nth(call.args), *call.args[1:]] if is_bundled else call.args, writer.valued
    )
    if (writer.needs and not options.has(writer.needs)) or options.has(writer.harmless):
        return []
    if writer.operands == "last":
        return uploaded_paths(call, options) or copied_paths(call, options)
    return [
        (call.host, resolve(call.folder, name))
        for name in written_names(writer, options)
        if name != "-"
    ]


def written_names(writer: Writer, options: Options) -> list[str]:
    if writer.operands == "none":
        is_here = writer.here == "*" or options.has(writer.here)
        return options.values(writer.targets) or (["…"] if is_here else [])
    names = list(filter(None, options.operands))
    if writer.operands == "second":
        return names[1:2]
    if writer.operands == "rest" and not options.has("-e --expression -f"):
        return names[1:] or names
    return names


def uploaded_paths(call: Invocation, options: Options) -> list[tuple[str, str]]:
    """The last operand of scp or rsync, where it is on another host."""
    for operands in options.readings() if call.program in ("scp", "rsync") else []:
        target = nth(operands[1:], -1)
        colon = target.index("]:") + 1 if "]:" in target else target.find(":")
        address, path = target[:colon], target[colon + 1 :]
        if "://" in target:
            address, path = target, target.split("/", 3)[-1]
        elif (
            call.program == "scp"
            and target.startswith(UNKNOWN)
            and ":" not in "".join(options.operands)
        ):
            address = SOME_OUTPUT  # one end of scp is remote, so `$DEST` holds host:path
        elif colon < 1 or "/" in address:
            continue
        return [(ssh_host(address, options), resolve(UNKNOWN + "HOME", path))]
    return []


def copied_paths(call: Invocation, options: Options) -> list[tuple[str, str]]:
    *sources, target = options.operands or [""]
    if folder := options.value("-t --target-directory"):
        sources, target = options.operands, folder + "/"
    paths = [target]
    if sources and (
        target.endswith("/") or (not call.host and is_folder(resolve(call.folder, target)))
    ):
        paths = [f"{target}/{base_name(source.rpartition(':')[2])}" for source in sources]
    if call.program == "mv":
        paths += sources
    return [(call.host, resolve(call.folder, path)) for path in paths]
