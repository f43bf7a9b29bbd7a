"""The tasks that a call of mise could run."""

lazy import tomllib
lazy from typing import Any

from advisor_gate.base.fast_stdlib import mapping, string
from advisor_gate.base.files import (
    base_name,
    file_status,
    folders_upwards,
    getenv,
    is_folder,
    paths_in,
    resolve,
)
from advisor_gate.base.text import matches, nth, shell_quote
from advisor_gate.shell.expansion import count_assignments
from advisor_gate.shell.invocations import Invocation, Scope
from advisor_gate.shell.options import Options, partition_list
from advisor_gate.shell.recipes import filled_in, follow_task_script
from advisor_gate.shell.scripts import with_arguments
from advisor_gate.shell.walker import Walker
from advisor_gate.shell.wrappers import follow_arguments

MISE_OPTIONS = "-C --cd -E --env -j --jobs -o --output -s --shell -t --tool --timeout"
# `mise NAME` runs a task only if mise has no command of that name.
MISE_COMMANDS = """activate alias backends cache completion config deactivate doctor edit en env e
    exec x fmt generate help install i latest link list lock ls outdated plugins prepare prune
    registry search set settings shell sync task tasks t tool trust uninstall unset unuse upgrade up
    use u version where which""".split()
# Of the files in one folder, a later one overrides an earlier one.
MISE_STEMS = ".config/mise/config .config/mise .mise/config mise/config mise .mise".split()
MISE_TASK_FOLDERS = ".config/mise/tasks mise/tasks .mise/tasks .mise-tasks mise-tasks".split()


class MiseTasks:
    """The tasks of a folder and of those above it."""

    def __init__(self, walker: Walker, step: Invocation) -> None:
        self.walker = walker
        self.step = step
        self.tasks: dict[str, dict[str, Any]] = {}  # each one's TOML table, with its "root" folder

    def read(self, root: str, names: list[str], scope: Scope) -> None:
        """Take in the tasks and variables of one folder, over those that were read before."""
        tasks: dict[str, Any] = {}
        task_config = {"includes": MISE_TASK_FOLDERS}
        paths = paths_in(root + "/.config/mise/conf.d") + [f"{root}/{name}" for name in names]
        for text in filter(None, map(self.walker.files.read, paths)):
            config = toml_table(text)
            self.set_variables(config, scope)
            tasks |= mapping(config.get("tasks"))
            task_config |= mapping(config.get("task_config"))
        included: dict[str, Any] = {}
        for name in items_of(task_config["includes"]):
            if file_status(path := f"{root}/{name}"):
                included |= toml_table(self.walker.files.read(path)) | self.file_tasks(path, "")
        for name, task in (included | tasks).items():
            defaults = task_config | mapping(included.get(name)) | {"root": root}
            self.tasks[name] = defaults | (mapping(task) or {"run": task})

    def file_tasks(self, folder: str, prefix: str) -> dict[str, Any]:
        """List the scripts in a folder as tasks: `db/reset.sh` is `db:reset`."""
        tasks: dict[str, Any] = {}
        for path in paths_in(folder):
            self.walker.budget.spend(len(path))
            name = prefix + base_name(path)
            if is_folder(path):
                tasks |= self.file_tasks(path, name + ":")
            else:
                tasks[(name.rpartition(".")[0] or name).removesuffix(":_default")] = {"file": path}
        return tasks

    def set_variables(self, table: dict[str, Any], scope: Scope) -> None:
        for name, value in (mapping(table.get("vars")) | mapping(table.get("env"))).items():
            if isinstance(value, str):
                self.walker.expander.set_variable(scope, name, filled_in(self.walker, value, scope))

    def settings(self, name: str) -> dict[str, Any]:
        """Return a task's table, with its file's text as "script" and that file's `#MISE` lines."""
        task = self.tasks[name]
        script = self.walker.files.read(resolve(task["root"], string(task.get("file"))))
        comments = script.replace("[MISE]", "MISE").replace("# MISE", "#MISE").split("#MISE ")
        header = "\n".join(comment.partition("\n")[0] for comment in comments[1:])
        return toml_table(header) | task | {"script": script}

    def run(self, words: list[str], scope: Scope) -> None:
        """Follow the tasks that the first word names, by name, glob or alias."""
        asked, *args = words or [""]
        names = [name for name in self.tasks if matches(asked, name)] or [
            name for name in self.tasks if asked in items_of(self.settings(name).get("alias"))
        ]
        if not names:
            self.walker.note_unread(self.step, [asked])
        for name in names:
            if self.walker.is_new(self, name, *args):
                self.run_task(name, args, scope.child("mise run " + name))

    def run_task(self, name: str, args: list[str], scope: Scope) -> None:
        task = self.settings(name)
        scope.variables |= {"config_root": [task["root"]], "cwd": [self.step.folder]}
        self.run_others(task.get("depends"), scope)
        inner = with_arguments(scope.child(), [string(task.get("file")), *args])
        inner.folder = resolve(task["root"], filled_in(self.walker, string(task.get("dir")), scope))
        self.set_variables(task, inner)
        if task["script"]:
            follow_task_script(self.walker, self.step, task["script"], inner)
        elif "file" in task or "extends" in task:
            self.walker.note_unread(self.step, [name])
        commands = items_of(task.get("run"))
        for command in commands:
            if isinstance(command, dict):
                self.run_others(command.get("tasks", command), scope)
                continue
            text = filled_in(self.walker, string(command).strip(), inner)
            # The last command gets the arguments, unless it reads them by name or as a script.
            reads_arguments = "usage" in task or "{{arg" in string(command) or text.startswith("#!")
            if command is commands[-1] and not reads_arguments:
                text = " ".join([text, *map(shell_quote, args)])
            follow_task_script(self.walker, self.step, text, inner)
        self.run_others(task.get("depends_post"), scope)

    def run_others(self, listed: object, scope: Scope) -> None:
        """Follow the tasks in a list, each as `"CI=1 build -v"`, a list or `{task = "build"}`."""
        for item in items_of(listed):
            table = mapping(item) or {"task": item}
            text = " ".join(map(string, items_of(table.get("task")) + items_of(table.get("args"))))
            words = filled_in(self.walker, text, scope).split()
            self.run(words[count_assignments(words) :], scope)


def items_of(value: object) -> list[Any]:
    """Return a setting as a list, where mise takes either a list or a single item."""
    if isinstance(value, list):
        return value
    return [value] if value else []


def toml_table(text: str) -> dict[str, Any]:
    """Parse TOML. Text that is not valid gives an empty table."""
    lines = text.replace("\r", "").split("\n")
    # No task needs a number, and tomllib loads `re` to read one, which would double a call's time.
    kept = [line for line in lines if not line.partition(" = ")[2].isdigit()]
    try:
        return tomllib.loads("\n".join(kept)) if text else {}
    except ValueError, RecursionError:
        return {}


def follow_mise(walker: Walker, step: Invocation) -> None:
    options = Options(step.args, MISE_OPTIONS, stop_at_operand=True)
    if nth(options.operands) in ("tasks", "task", "t") and nth(options.operands, 1) in ("run", "r"):
        options.skip_operand(MISE_OPTIONS)
    if nth(options.operands) in ("run", "r", "watch", "w"):
        options.skip_operand(MISE_OPTIONS)
    elif nth(options.operands) in ("", *MISE_COMMANDS):
        if "--" in step.args:  # as in `mise exec -- …`
            follow_arguments(walker, step)
        else:
            _, code = partition_list(step.args, "-c --command")
            walker.walk_text(nth(code), step.inner_scope())
        return
    own_words, _ = partition_list(options.operands, "--")
    if options.has("-n --dry-run -h --help") or "--help" in own_words:
        return
    scope = step.inner_scope(in_file=True)
    scope.change_folder(options.value("-C --cd"))
    tasks = MiseTasks(walker, step)
    environment = options.value("-E --env") or scope.value("MISE_ENV")
    variants = dict.fromkeys(["", "local.", environment and environment + "."])
    names = [f"{stem}.{variant}toml" for variant in variants for stem in MISE_STEMS]
    if walker.files.reads_disk and not step.host:
        for root in reversed(dict.fromkeys([*folders_upwards(scope.folder), getenv("HOME")])):
            tasks.read(root, names, scope)
    rest = [word for word in options.operands if word != "--"] or ["default"]
    while rest:
        walker.budget.spend(len(rest))
        words, rest = partition_list(rest, ":::")
        tasks.run(words, scope)
