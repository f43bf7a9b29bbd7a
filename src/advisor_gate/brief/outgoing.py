"""A gated call with the steps that come before it, and which of those the gate can see past."""

from advisor_gate.base.files import is_folder, is_inside, project_root, real_path, resolve
from advisor_gate.base.git import NoAnswer
from advisor_gate.base.limits import MAX_STEPS
from advisor_gate.base.text import SOME_OUTPUT, UNKNOWN, has_any
from advisor_gate.brief.repository import Repository, read_repository, shared_git_folder
from advisor_gate.policy.judge import Judge
from advisor_gate.policy.steps import (
    MAY_EDIT,
    NEW_BRANCH_OPTIONS,
    ONLY_READS,
    EarlierSteps,
    StepRecord,
    earlier_steps,
    starts_branch,
)
from advisor_gate.policy.tool_matching import tool_options
from advisor_gate.shell.invocations import Invocation
from advisor_gate.shell.walker import git_for

# After these git subcommands, the gate still knows what a push sends.
FORESEEN_BEFORE_PUSH = """add commit push archive bundle format-patch gc hash-object rm mv restore
    clean apply""".split()
# With these, a commit's message or its parent is not the one that the line shows.
HIDDEN_COMMIT_OPTIONS = """--amend -C --reuse-message -c --reedit-message --fixup --squash -e
    --edit""".split()
REDIRECTING_SETTINGS = ("push.", "remote.", "branch.", "url.", "alias.", "include.")


class OutgoingCall:
    """A gated call, the repository that it acts in, and the earlier steps that concern it."""

    def __init__(self, step: Invocation, judge: Judge) -> None:
        self.step = step
        self.walker = judge.walker
        self.private = judge.config_for(step).private
        self.git = git_for(step, judge.walker)
        self.folder = step.folder
        if step.program == "gh":  # as in `gh repo create --source`
            self.folder = resolve(step.folder, tool_options(step).value("--source"))
        self.root = project_root(self.folder)
        self.known_repository: Repository | None = None
        # `line` holds all the earlier steps, and `earlier` only those that concern the repository.
        self.line = without_duplicates(earlier_steps(step, judge.walker).records)
        self.earlier = EarlierSteps(list(filter(self.concerns, self.line)))
        self.commits = self.earlier.doing("commit")

    def concerns(self, record: StepRecord) -> bool:
        """Whether an earlier step may change this repository."""
        if record.action != "fetch" and record.effect_on(self.root) == ONLY_READS:
            return False
        if record.step.folder == self.step.folder:
            return True
        theirs = shared_git_folder(record.step.folder)
        makes_it = record.action in ("init", "clone") and not is_folder(self.folder)
        return theirs == shared_git_folder(self.step.folder) or UNKNOWN in theirs or makes_it

    def repository(self) -> Repository:
        """Return the repository as the call will find it. Raises NoAnswer."""
        if not self.known_repository:
            self.known_repository = read_repository(self.git, self.folder, self.step.git_settings)
            for record in self.earlier.records:
                self.known_repository.add_ref(record.step)
        return self.known_repository

    def unforeseen(self, remote: str, forces: bool) -> list[Invocation]:
        """Return the earlier steps whose effect on what goes out shows only once they have run."""
        steps: list[Invocation] = []
        is_before_commit = False
        for record in reversed(self.line):
            is_before_commit |= record.step in self.commits
            hides_commit = is_before_commit and not self.may_precede_commit(record)
            if hides_commit or not self.may_precede_push(record, remote, forces):
                steps.insert(0, record.step)
        if self.commits and names_ancestor(self.step):
            steps += self.commits
        # Steps too far back to be read matter where the line commits.
        too_far = self.walker.invocations[: self.walker.positions.get(self.step, 0)][:-MAX_STEPS]
        steps += [step for step in too_far if self.commits or step.git_subcommand == "commit"][:1]
        return [step for step in steps if step.scope.caller not in steps]

    def may_precede_commit(self, record: StepRecord) -> bool:
        """Whether a step leaves what a later commit takes just as git shows it now."""
        step, options = record.step, record.step.git_options()
        if record.written_under(self.root) or (record.written and not step.outputs):
            return False
        if record.effect == ONLY_READS or record.action == "push" or self.makes_ref(record):
            return True
        if record.action not in ("add", "commit"):
            return False
        root, own_root = real_path(project_root(step.folder)), real_path(self.root)
        if root != own_root:  # another worktree shares its refs, and a submodule is among its files
            return record not in self.earlier.records and not is_inside(root, own_root)
        if record.action == "add":
            return True
        message = self.message_of(step)
        is_hidden = any(options.has(name, abbreviated=True) for name in HIDDEN_COMMIT_OPTIONS)
        return bool(message) and UNKNOWN not in message and not is_hidden

    def may_precede_push(self, record: StepRecord, remote: str, forces: bool) -> bool:
        """Whether git can say now what a push will send after this step."""
        action, options = record.action, record.step.git_options()
        if not action or record not in self.earlier.records or self.makes_ref(record):
            return True
        if action in ("fetch", "pull"):
            return not forces and self.is_from_upstream(record.step, remote)
        if action == "checkout":
            return "--" in record.step.args[:-1]  # it restores files
        if action == "clone":
            return is_folder(self.folder)  # else the push is from the new clone
        if action == "config":
            return not has_any(" ".join(options.operands).lower(), REDIRECTING_SETTINGS)
        return record.effect == ONLY_READS or action in FORESEEN_BEFORE_PUSH

    def makes_ref(self, record: StepRecord) -> bool:
        """Whether a step only makes a tag or a new branch, in a way that the line spells out."""
        step, options = record.step, record.step.git_options()
        if self.commits and names_ancestor(step):
            return False
        if record.action == "tag":
            return UNKNOWN not in self.message_of(step)
        if record.action == "branch":
            return all(name in ("-q", "--no-track") for name, _ in options.given)
        if starts_branch(step) and options.operands:
            # It moves HEAD to another commit. If it fails, a push of HEAD sends the old one.
            is_named = options.value(NEW_BRANCH_OPTIONS) in self.step.args
            is_sure = is_named or EarlierSteps(self.line).surely_ran(step)
            return is_sure and not names_ancestor(self.step)
        return starts_branch(step)

    def message_of(self, step: Invocation) -> str:
        """Return the message of a commit or a tag, with UNKNOWN for what cannot be read now."""
        files, options = self.walker.files, step.git_options()
        texts = options.values("-m --message --trailer")
        if step.program == "committer":
            texts = options.operands[:1]
        for name in options.values("-F --file"):
            text = step.stdin if name == "-" else files.read(resolve(step.folder, name))
            texts.append(text or SOME_OUTPUT)
        message = "\n".join(texts)
        for placeholder, path in files.quoted.items():
            if placeholder in message:
                message = message.replace(placeholder, files.read(path) or SOME_OUTPUT)
        return message

    def is_from_upstream(self, step: Invocation, remote: str) -> bool:
        """Whether a fetch or a pull brings in only what the push's destination already has."""
        source, *branches = step.git_options().operands or [""]
        try:
            repository = self.repository()
        except NoAnswer:
            return not branches
        own_remote, own_branch = repository.upstream()
        is_own_branch = branches in ([], [own_branch or repository.branch()], ["HEAD"])
        moves_no_branch = step.git_subcommand == "fetch" and ":" not in "".join(branches)
        return (is_own_branch or moves_no_branch) and (source or own_remote or remote) == remote


def without_duplicates(records: list[StepRecord]) -> list[StepRecord]:
    """Drop each git alias, whose expansion follows it, and the steps inside `committer`."""
    callers = {record.step.scope.caller for record in records}
    return [
        record
        for record in records
        if not (record.step in callers and record.action and record.effect == MAY_EDIT)
        and all(caller.program != "committer" for caller in record.step.with_callers()[1:])
    ]


def names_ancestor(step: Invocation) -> bool:
    """Whether a git command names a commit such as HEAD~1, which a new commit shifts."""
    return has_any("".join(step.git_options().operands), "~^")


def can_be_split(step: Invocation, call: Invocation) -> bool:
    """Whether the agent can run a step apart from a call: not within one script, task or alias."""
    in_one_script = call.scope.chain and step.scope.chain[:1] == call.scope.chain[:1]
    return not call.host and not in_one_script


def step_name(step: Invocation) -> str:
    """Return a step's short name, such as "git merge". A bare redirect is ">"."""
    return f"{step.program} {step.git_subcommand}".strip() or ">"
