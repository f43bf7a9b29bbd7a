"""Programs that run their arguments: known wrappers, `find`, and any that no table names."""

lazy from collections.abc import Collection

from advisor_gate.base.files import base_name, file_status, resolve
from advisor_gate.base.text import SOME_OUTPUT, UNKNOWN, nth
from advisor_gate.shell.expansion import count_assignments
from advisor_gate.shell.invocations import Invocation, program_name
from advisor_gate.shell.options import Options, partition_list
from advisor_gate.shell.programs import (
    DATA_PROGRAMS,
    DATA_SUBCOMMANDS,
    LEADING_OPTIONS,
    READERS,
    SHELLS,
    WRAPPER_STARTS,
    WRAPPERS,
    WRAPPING_PROGRAMS,
    WRITERS,
    Wrapper,
)
from advisor_gate.shell.scripts import follow_script, is_shell_script
from advisor_gate.shell.ssh import remote_daemon
from advisor_gate.shell.walker import MAX_LOOP_RUNS, Walker

RUNNABLE = {*WRAPPING_PROGRAMS, *SHELLS, *"ssh scp rsync rm make just psql mysql redis-cli".split()}
# Programs whose names are more often plain words.
PLAIN_WORDS = "np gs gh-pages console date hostname script time command exec env runner".split()
RUNNING_VERBS = {"run", "exec", "shell", "ssh"}
RUN_OWN_CODE = ("cargo", "dotnet", "gh")  # their `run` starts no program that its words name
FIND_ANYTHING = "-mindepth -maxdepth -delete -exec -rf".split()  # these do not narrow a search


def is_runnable(name: str, tools: Collection[str]) -> bool:
    """Whether a name among other words is a program that is worth following."""
    return (name in RUNNABLE or name in tools) and name not in PLAIN_WORDS


def unwrap(step: Invocation) -> tuple[Wrapper, Options] | None:
    """Return a wrapper's row and its options, whose operands are the wrapped command.

    Return None if the program, used in this way, is no wrapper.
    """
    name = step.program
    if name not in WRAPPING_PROGRAMS:
        return None
    value_options = LEADING_OPTIONS.get(name, "")
    if name in WRAPPERS:
        value_options = WRAPPERS[name].value_options
    args = [arg for arg in step.args[:2] if arg != "-"] + step.args[2:]  # as in `su - root`
    options = Options(args, value_options, stop_at_operand=True)
    while (longer := f"{name} {nth(options.operands)}") in WRAPPER_STARTS:
        name = longer
        options.skip_operand(WRAPPERS[name].value_options if name in WRAPPERS else value_options)
    wrapper = WRAPPERS.get(name)
    if not wrapper or options.has(wrapper.runs_nothing):
        return None
    for _ in range(wrapper.own_operands):
        options.skip_operand(wrapper.value_options)
    return wrapper, options


def follow_wrapper(walker: Walker, step: Invocation) -> bool:
    """Follow what a wrapper such as `sudo` runs. Return False if the step is no wrapper."""
    found = unwrap(step)
    if not found:
        return False
    wrapper, options = found
    folder = SOME_OUTPUT if wrapper.in_container else options.value(wrapper.folder)
    scope = step.inner_scope(folder=resolve(step.folder, folder), host=remote_daemon(step))
    count = count_assignments(options.operands)
    for word in options.operands[:count]:
        walker.expander.assign(word, scope)
    words = options.operands[count:]
    if code := options.value(wrapper.code):
        walker.walk_text(" ".join([code, *words]), scope)
    elif step.program in ("xargs", "parallel"):
        words = with_input(words, options.value("-I -J") or "{}", step.stdin.strip())
        walker.run(words, scope.child(stdin=""))
    elif not words and step.program in ("su", "sudo"):
        walker.run(["sh"], scope)
    else:
        walker.run(words, scope)
    return True


def with_input(words: list[str], placeholder: str, line: str) -> list[str]:
    """Return the command that xargs builds. An input of one short line is used as it is."""
    if "\n" in line or UNKNOWN in line or not 0 < len(line) < 200:
        line = SOME_OUTPUT + "*"  # any number of paths
    if placeholder in "".join(words):
        return [word.replace(placeholder, line) for word in words]
    return words + line.split() if words else []


def follow_other(walker: Walker, step: Invocation) -> None:
    """Follow a program that has no follower of its own: a wrapper, a script or an unknown one."""
    first = step.words[0]
    takes_data = step.program in READERS or step.program in WRITERS or step.program in DATA_PROGRAMS
    if path := walker.files.quoted.get(first):  # a file's text, run as a command
        scope = step.inner_scope(base_name(path), in_file=True)
        walker.walk_file_text(walker.files.read(path), scope)
    elif follow_wrapper(walker, step) or takes_data:
        return
    elif "/" in first and step.program not in walker.tools and is_shell_script(walker, step):
        follow_script(walker, step, step.words)
    elif step.program not in walker.tools:
        walker.note_unread(step, [first, shipping_verb(step)])
        follow_arguments(walker, step)
    elif RUNNING_VERBS.intersection(step.args[:2]) and step.program not in RUN_OWN_CODE:
        follow_arguments(walker, step)  # as in `gcloud compute ssh`


def shipping_verb(step: Invocation) -> str:
    """Return the verb of `mkdocs gh-deploy`, but not the folder in `yamllint deploy`."""
    word = nth(step.args)
    if word in ("deploy", "gh-deploy", "publish") and not file_status(resolve(step.folder, word)):
        return word
    return ""


def follow_arguments(walker: Walker, step: Invocation) -> None:
    """Follow a known program among the arguments of an unknown one, as in `retry 3 git push`."""
    guesses = 0
    for index, word in enumerate(step.args[:40]):
        before = step.words[index]
        may_be_value = before.startswith("-") and before != "--"
        if word in DATA_SUBCOMMANDS and not may_be_value and "--" not in step.args[index:]:
            return
        if starts_command(before, word, walker) or word in walker.watched:
            walker.run(step.args[index:], step.inner_scope())
            guesses += 1
            # After an option, the name may be its value, so one more guess is made.
            is_only_wrapper = word in WRAPPING_PROGRAMS and word not in walker.tools
            if not may_be_value or guesses > 1 or is_only_wrapper:
                return


def starts_command(before: str, word: str, walker: Walker) -> bool:
    """Whether an argument names a program. A path is data, unless it stands where one would."""
    if word.endswith(".sh") or word in ("task", "turbo"):
        return before in ("--", "-c") or before.isdigit()
    return is_runnable(program_name(word), walker.tools) and ("/bin/" in word or "/" not in word)


def follow_find(walker: Walker, step: Invocation) -> None:
    """Follow `-delete` and `-exec`. They act on a whole folder, unless a test narrows it."""
    args = step.args
    first_test = next((at for at, arg in enumerate(args) if arg.startswith(("-", "(", "!"))), None)
    is_narrowed = any(arg.startswith("-") and arg not in FIND_ANYTHING for arg in args)
    folder = SOME_OUTPUT if "-execdir" in args or "-okdir" in args else step.folder
    for start in args[:first_test][:MAX_LOOP_RUNS] or ["."]:
        found = f"{start}/{SOME_OUTPUT if is_narrowed else '*'}"
        rest = [arg.replace("{}", found) for arg in args]
        while rest := partition_list(rest, "-exec -execdir -ok -okdir")[1]:
            walker.budget.spend(len(rest))
            words, rest = partition_list(rest, "; +")
            walker.run(words, step.inner_scope(folder=folder))
        if "-delete" in args:
            walker.run(["rm", "-r", found], step.inner_scope())


def follow_fd(walker: Walker, step: Invocation) -> None:
    _, words = partition_list(step.args, "-x --exec -X --exec-batch")
    walker.run(with_input(words, "{}", ""), step.inner_scope())
