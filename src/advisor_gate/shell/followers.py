"""Followers: wrappers, shells, ssh, git aliases and inline code, each to what it runs"""

from __future__ import annotations

from advisor_gate.header import TYPE_CHECKING, MAX_STEPS, SOME_OUTPUT, UNKNOWN
from advisor_gate.base.basics import (
    at_home,
    base_name,
    file_status,
    is_folder,
    is_inside,
    item,
    parent,
    project_root,
    read_text,
    resolve,
    split_at,
)
from advisor_gate.base.wording import shell_quote
from advisor_gate.shell.shell import powershell_as_shell, unescape
from advisor_gate.shell.programs import (
    DATA_PROGRAMS,
    DATA_SUBCOMMANDS,
    GIT_BUILTINS,
    Options,
    READERS,
    SHELLS,
    SSH_OPTIONS,
    WRAPPERS,
    WRAPPER_STARTS,
    WRAPPING_PROGRAMS,
    WRITERS,
    Wrapper,
)
from advisor_gate.shell.tools import TOOLS
from advisor_gate.shell.walker import (
    Invocation,
    MAX_LOOP_RUNS,
    Scope,
    Walker,
    count_assignments,
    git_for,
    program_name,
    without_option_variables,
)

if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

TEST_FOLDERS = {"test", "tests", "__tests__", "spec", "specs", "e2e", "testdata", "fixtures"}
INTERPRETERS = ("python", "py", "pypy", "node", "nodejs", "tsx", "ts-node", "ruby", "php")
# What to look for among an unknown program's arguments. Left out are names that are more often plain words.
RUNNABLE = {*TOOLS, *WRAPPING_PROGRAMS, *SHELLS, *"ssh scp rsync rm make just psql mysql redis-cli".split()}
RUNNABLE -= set("np gs gh-pages console date hostname script time command exec env runner".split())


def unwrap(call: Invocation) -> tuple[Wrapper, Options] | None:
    """A wrapper's row, and its options with the wrapped command as their operands. None: this is no wrapper."""
    name = call.program
    if name not in WRAPPING_PROGRAMS:
        return None
    valued = (WRAPPERS.get(name) or TOOLS.get(name) or Wrapper()).valued
    options = Options([arg for arg in call.args[:2] if arg != "-"] + call.args[2:], valued, stop_at_operand=True)
    while (longer := f"{name} {item(options.operands)}") in WRAPPER_STARTS:
        name = longer
        options.skip_operand(WRAPPERS[name].valued if name in WRAPPERS else valued)
    wrapper = WRAPPERS.get(name)
    if not wrapper or options.has(wrapper.runs_nothing):
        return None
    for _ in range(wrapper.own_operands):
        options.skip_operand(wrapper.valued)
    return wrapper, options


def remote_daemon(call: Invocation) -> str:
    """The host of `systemctl -H host` or `docker -H ssh://host`, which reach it by ssh."""
    if call.program not in ("systemctl", "docker", "docker-compose", "podman"):
        return ""
    address = Options(call.args, "-H --host").value("-H --host") or call.scope.value("DOCKER_HOST")
    return bare_host(address) if call.program == "systemctl" or address.startswith("ssh://") else ""


def follow_wrapper(walker: Walker, call: Invocation) -> bool:
    """Whether the program, used in this way, is a wrapper."""
    found = unwrap(call)
    if not found:
        return False
    wrapper, options = found
    folder = SOME_OUTPUT if wrapper.in_container else resolve(call.folder, options.value(wrapper.folder))
    via_runner = call.scope.via_runner or call.program == "runner"
    scope = call.inner_scope(folder=folder, host=remote_daemon(call) or call.host, via_runner=via_runner)
    count = count_assignments(options.operands)
    for word in options.operands[:count]:
        walker.assign(word, scope)
    words = options.operands[count:]
    if code := options.value(wrapper.code):
        walker.code(" ".join([code, *words]), scope)
    elif call.program in ("xargs", "parallel"):
        walker.run(with_input(words, options.value("-I -J") or "{}", call.stdin.strip()), scope.child(stdin=""))
    else:
        walker.run(words or ["sh"] if call.program in ("su", "sudo") else words, scope)
    return True


def with_input(words: list[str], placeholder: str, line: str) -> list[str]:
    """The command that xargs builds. An input of one short line is used as it is."""
    if "\n" in line or UNKNOWN in line or not 0 < len(line) < 200:
        line = SOME_OUTPUT + "*"  # any number of paths
    if placeholder in "".join(words):
        return [word.replace(placeholder, line) for word in words]
    return words and words + line.split()


def follow_other(walker: Walker, call: Invocation) -> None:
    """Any program with no follower of its own."""
    first = call.words[0]
    takes_data = call.program in READERS or call.program in WRITERS or call.program in DATA_PROGRAMS
    if first in walker.quoted_files:  # a file's text, run as a command
        path = walker.quoted_files[first]
        walker.file_code(walker.read(path), call.inner_scope(base_name(path), in_file=True))
    elif follow_wrapper(walker, call) or takes_data:
        return
    elif "/" in first and call.program not in TOOLS and is_shell_script(walker, call):
        follow_script(walker, call, call.words)
    elif call.program not in TOOLS:
        walker.unread[call] = [first, shipping_verb(call)]
        follow_arguments(walker, call)
    elif {"run", "exec", "shell", "ssh"} & set(call.args[:2]) and call.program not in ("cargo", "dotnet", "gh"):
        follow_arguments(walker, call)  # as in `gcloud compute ssh`


def shipping_verb(call: Invocation) -> str:
    """As in `mkdocs gh-deploy`, but not the folder in `yamllint deploy`."""
    word = item(call.args)
    return word if word in ("deploy", "gh-deploy", "publish") and not file_status(resolve(call.folder, word)) else ""


def follow_arguments(walker: Walker, call: Invocation) -> None:
    """A program that no table names may run its arguments, as `retry 3 git push` does."""
    guesses = 0
    for index, word in enumerate(call.args[:40]):
        before = call.words[index]
        may_be_value = before.startswith("-") and before != "--"
        if word in DATA_SUBCOMMANDS and not may_be_value and "--" not in call.args[index:]:
            return
        if starts_command(before, word) or word in walker.watched:
            walker.run(call.args[index:], call.inner_scope())
            guesses += 1
            if not may_be_value or guesses > 1 or word in WRAPPING_PROGRAMS - TOOLS.keys():
                return


def starts_command(before: str, word: str) -> bool:
    """A path is more likely data, unless it is a script that stands where a command would."""
    if word.endswith(".sh") or word in ("task", "turbo"):
        return before in ("--", "-c") or before.isdigit()
    return program_name(word) in RUNNABLE and ("/bin/" in word or "/" not in word)


# ---- Builtins, shells and ssh


def follow_cd(walker: Walker, call: Invocation) -> None:
    target = item(Options(call.args).operands) or call.scope.value("HOME")
    previous = call.scope.value("OLDPWD") or SOME_OUTPUT
    call.scope.assign("OLDPWD", call.folder)
    if call.program == "popd":
        target = SOME_OUTPUT
    call.scope.change_folder(previous if target == "-" else target)


def follow_read(walker: Walker, call: Invocation) -> None:
    for name in call.args:
        call.scope.variables.pop(name, None)


def follow_shift(walker: Walker, call: Invocation) -> None:
    arguments = call.scope.variables.pop("@", [SOME_OUTPUT])
    if arguments != [SOME_OUTPUT] and call.args in ([], ["1"]):
        call.scope.assign("@", *arguments[1:])


def follow_eval(walker: Walker, call: Invocation) -> None:
    """Also `watch` and `trap`, whose own words before and after the code do no harm."""
    words = Options(call.args, "-n --interval", stop_at_operand=True).operands
    if call.program == "trap":
        walker.code(item(words), call.inner_scope())
    else:
        walker.code(" ".join(words), call.scope)


def found_paths(args: list[str]) -> Iterator[str]:
    """What `find` finds under each of its folders: everything, where no test narrows it."""
    first_test = next((index for index, arg in enumerate(args) if arg.startswith(("-", "(", "!"))), None)
    is_all = {arg for arg in args if arg.startswith("-")} <= {"-mindepth", "-maxdepth", "-delete", "-exec", "-rf"}
    for start in args[:first_test][:MAX_LOOP_RUNS] or ["."]:
        yield f"{start}/*" if is_all else f"{start}/{SOME_OUTPUT}"


def follow_find(walker: Walker, call: Invocation) -> None:
    for found in found_paths(call.args):
        remaining = iter(call.args)
        for arg in remaining:
            if arg == "-delete":
                walker.run(["rm", "-r", found], call.inner_scope())
            elif arg in ("-exec", "-execdir", "-ok", "-okdir"):
                words = []
                while (word := next(remaining, ";")) not in (";", "+"):
                    words.append(word.replace("{}", found))
                walker.run(words, call.inner_scope(folder=SOME_OUTPUT if arg.endswith("dir") else call.folder))


def follow_shell(walker: Walker, call: Invocation) -> None:
    args = [arg for arg in call.args if arg not in ("-", "+e", "+x", "+u")]
    options = Options(args, "-o -O --rcfile --init-file", stop_at_operand=True)
    operands = options.operands
    if options.has("-n --version --help"):
        return
    if options.has("-c"):
        walker.code(item(operands), script_scope(call, operands[1:] or [call.program]))
    elif operands and not options.has("-s"):
        follow_script(walker, call, operands)
    else:
        follow_script(walker, call, ["/dev/stdin", *operands])


def is_shell_script(walker: Walker, call: Invocation) -> bool:
    path = resolve(call.folder, call.words[0])
    on_disk = read_text(path, 200) if walker.git and not call.host else ""  # only the start: it may be a binary
    first_line = walker.files.get((call.host, path), on_disk).partition("\n")[0]
    if first_line.startswith("#!"):
        return not set(split_at("/", first_line)).isdisjoint(SHELLS)
    return bool(first_line) and path.endswith((".sh", ".bash", ".zsh"))


def in_test_folder(path: str, folder: str) -> bool:
    """A test's pushes and resets go to repositories of its own."""
    root = project_root(folder)
    own_part = parent(path).removeprefix(root) if is_inside(path, root) else base_name(parent(path))
    return not TEST_FOLDERS.isdisjoint(own_part.lower().split("/"))


def follow_script(walker: Walker, call: Invocation, words: list[str]) -> None:
    """Follow the script `words[0]`. One that is sourced shares its caller's variables."""
    name = item(words)
    path = resolve(call.folder, name)
    is_sourced = call.program in ("source", ".")
    scope = call.inner_scope(variables=call.scope.variables) if is_sourced else script_scope(call, words)
    if path.startswith("/dev/"):
        walker.code(walker.files.get((call.host, path), call.stdin), scope.child(stdin=""))
    elif not in_test_folder(path, walker.folder) and (source := walker.read(path, call.host)):
        walker.file_code(source, scope.child(in_file=True, chain=(*scope.chain, name), variables=scope.variables))
    elif words != call.words and (name.endswith(".sh") or not is_sourced):
        walker.run(words, call.inner_scope())  # as a program that the gate cannot read


def script_scope(call: Invocation, words: Sequence[str]) -> Scope:
    """The scope of a new shell that runs the script `words[0]`."""
    scope = call.inner_scope(script_arguments=words[1:])
    scope.assign("@", *words[1:])
    for name in ("0", "BASH_SOURCE"):
        scope.assign(name, resolve(call.folder, words[0]))
    return scope


def follow_powershell(walker: Walker, call: Invocation) -> None:
    for index, arg in enumerate(call.args, 1):
        if arg.lower() in ("-c", "-command", "/c"):
            return walker.code(powershell_as_shell(" ".join(call.args[index:])), call.inner_scope())
    walker.unread[call] = [arg for arg in call.args if arg.endswith(".ps1")]
    return None


def bare_host(destination: str) -> str:
    """The host in `user@host`, `host:22`, `[::1]:22` or `ssh://host/path`."""
    host = destination.rpartition("://")[2].partition("/")[0].rpartition("@")[2]
    if host.startswith("[") and ":" in host.partition("]")[0]:
        return host[1:].partition("]")[0]
    return host.partition(":")[0] if host.count(":") == 1 else host


def ssh_host(destination: str, options: Options) -> str:
    """The host as typed. It is unknown where an option may send the connection elsewhere."""
    is_redirected = "hostname" in "".join(options.values("-o")).lower()
    if is_redirected or options.value("-F") not in ("", "/dev/null", at_home("~/.ssh/config")):
        return UNKNOWN + destination
    return bare_host(destination) or SOME_OUTPUT


def follow_ssh(walker: Walker, call: Invocation) -> None:
    options = Options(without_option_variables(call.args), SSH_OPTIONS, stop_at_operand=True)
    destination = item(options.operands)
    options.skip_operand(SSH_OPTIONS)  # ssh reads options on both sides of the destination
    if not destination or options.has("-G -V -N -O -Q -W"):
        return
    home = UNKNOWN + "HOME"
    stdin = "" if options.has("-n") else call.stdin
    scope = call.inner_scope(host=ssh_host(destination, options), folder=home, variables={"HOME": [home]}, stdin=stdin)
    walker.code(" ".join(options.operands) or options.value("--command") or "sh", scope)


# ---- git


def follow_git(walker: Walker, call: Invocation) -> None:
    name = call.git_subcommand
    args = call.command[1:]
    if name == "submodule" and "foreach" in args:
        words = Options(args[args.index("foreach") + 1 :], stop_at_operand=True).operands
        walker.code(" ".join(words), call.inner_scope(folder=SOME_OUTPUT))
    elif name == "bisect":
        follow_arguments(walker, call)
    elif name == "rebase":
        for code in call.git_options().values("-x --exec"):
            walker.code(code, call.inner_scope(folder=call.folder))
    elif name and name not in GIT_BUILTINS and f"git {name}" not in call.scope.chain:
        follow_git_alias(walker, call)


def follow_git_alias(walker: Walker, call: Invocation) -> None:
    settings = git_for(call, walker).settings(call.folder if is_folder(call.folder) else "/") + call.git_settings
    if alias := dict(settings).get("alias." + call.git_subcommand.lower()):
        is_shell = alias.startswith("!")
        folder = project_root(call.folder) if is_shell else call.folder
        scope = call.inner_scope(f"git {call.git_subcommand}", folder=folder)
        scope.assign("@", *call.command[1:])
        walker.code((alias[1:] if is_shell else f"git {alias}") + ' "$@"', scope)


# ---- Interpreters

CODE_STRING = r"""'''.*?'''|\"\"\".*?\"\"\"|'(?:\\.|[^'\\\n])*'|"(?:\\.|[^"\\\n])*"|`[^`]*`"""
CODE_ARGUMENTS = rf"""((?:{CODE_STRING}|[^'"`);]){{0,400}})"""
SPAWNING_CALL = r"(?<!/\.)\b(?:system|[Pp]open|run|call|check_\w+|get\w*output|exec\w*|spawn\w*)\("
WRITING_CALL = (
    r"""\b(?:open(?=\([^\n;]{0,200}?['"][wa]\+?b?['"])|write_\w+|(?:write|append)File\w*|unlink\w*|remove)\("""
)


def follow_interpreter(walker: Walker, call: Invocation) -> None:
    options = Options(call.args, "-c -e --eval -W -X -r --require --import --input-type", stop_at_operand=True)
    code = options.value("-c -e --eval") or (item(options.operands) if options.has("-p --print") else "")
    if options.has("--run"):
        walker.run(["npm", "run", *options.operands], call.inner_scope())
    elif code or item(options.operands) in ("", "-"):
        follow_inline_code(walker, call, code or call.stdin)
    elif not options.has("--check --test -l"):
        walker.run(options.operands, call.inner_scope())  # a module or a script, as a program


def calls_in(code: str, call_pattern: str) -> list[str]:
    """The arguments of each such call that is not in a string or a comment."""
    import re

    found = re.finditer(rf"(?s){CODE_STRING}|(?:#|//)[^\n]*|{call_pattern}{CODE_ARGUMENTS}", code)
    return [match[1].strip().removeprefix("args=") for match in found if match[1] is not None]


def words_in(arguments: str) -> list[str]:
    """Shell text for each string or name, up to the first keyword. Strings in a list are single words."""
    import re

    words = []
    for match in re.finditer(rf"(?s)#[^\n]*|[rf]?({CODE_STRING})|(\w+=|\{{)|(?<![.\w])(\w+)", arguments):
        if match[2]:
            break
        if match[1]:
            text = unescape(match[1][1:-1] if match[1][:3] not in ('"""', "'''") else match[1][3:-3])
            words.append(shell_quote(text) if "[" in arguments[: match.start()] else text)
        elif match[3]:
            words.append(SOME_OUTPUT)
    return words


def follow_inline_code(walker: Walker, call: Invocation, code: str) -> None:
    """Find the commands that Python or Node starts, and the files that it writes where that could matter."""
    if any(map(code.count, ("subprocess", "system(", "popen", "child_process"))):
        for arguments in list(dict.fromkeys(calls_in(code, SPAWNING_CALL)))[:MAX_STEPS]:
            name = arguments.partition(",")[0]
            if name.isidentifier():
                arguments = item(calls_in(code, rf"\b{name}(?: ?= ?| in )")).partition("]")[0]
            if f"for {name} in" in code:  # then each string is a command of its own
                walker.unparsed["\n".join(words_in(arguments))] = call.inner_scope()
            walker.code(" ".join(words_in(arguments)), call.inner_scope())
    if call.host or any(map(code.count, (".claude", ".codex", ".copilot"))):
        for arguments in calls_in(code, WRITING_CALL)[:MAX_STEPS]:
            walker.run(["tee", written_path(arguments, code)], call.inner_scope())


def written_path(arguments: str, code: str) -> str:
    """A literal path as it stands. For any other, the file in a client's folder that the code mentions."""
    import re

    if literal := re.match(r"""['"]([\w./~-]+)['"] ?(,|$)""", arguments):
        return at_home(literal[1])
    mention = re.search(r"""\.(claude|codex|copilot)(['"/, ]+hooks)?['"/, ]+[\w.-]+""", code)
    return at_home("~/" + "/".join(split_at("'\"/,", mention[0]))) if mention else SOME_OUTPUT
