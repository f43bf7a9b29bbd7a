"""A gated call with the steps that come before it, and which of those the gate can see past."""

lazy from collections.abc import Iterator

from advisor_gate.base.files import git_folder, is_folder, project_root, real_path, resolve
from advisor_gate.base.git import NoAnswer
from advisor_gate.base.text import UNKNOWN, has_any
from advisor_gate.brief.kinds import GUESS, UNSEEN_EDITS, Fact
from advisor_gate.brief.repository import Repository
from advisor_gate.policy.effects import changes_only_paths
from advisor_gate.policy.judge import Judge
from advisor_gate.policy.steps import (
    MAY_EDIT,
    NEW_BRANCH_OPTIONS,
    ONLY_READS,
    checks_out,
    effect_of,
    written_under,
)
from advisor_gate.policy.tool_matching import tool_options
from advisor_gate.session.runs import is_check
from advisor_gate.shell.invocations import Invocation
from advisor_gate.shell.programs import GIT_BUILTINS
from advisor_gate.shell.walker import git_for

# git subcommands that change nothing that a later push would send, or that the gate allows for.
FORESEEN = "stage tag push archive bundle format-patch gc hash-object notes".split()
PLAIN_WRITERS = (
    "",
    "echo",
    "printf",
    "cat",
    "tee",
    "touch",
    "mkdir",
    "rm",
)  # the gate can see what these leave
REDIRECTING_SETTINGS = ("push.", "remote.", "branch.", "url.", "alias.", "include.")


class OutgoingCall:
    def __init__(self, call: Invocation, judge: Judge) -> None:
        self.step = call
        self.walker = judge.walker
        self.private = judge.config_for(call).private
        self.git = git_for(call, judge.walker)
        source = (
            tool_options(call).value("--source") if call.program == "gh" else ""
        )  # of `gh repo create`
        self.folder = resolve(call.folder, source)
        self.root = project_root(self.folder)
        self.known_repository: Repository | None = None
        self.earlier = list(filter(self.concerns, judge.walker.before(call)))
        self.commits = [
            step
            for step in self.earlier
            if step.git_subcommand == "commit" or step.program == "committer"
        ]

    def concerns(self, step: Invocation) -> bool:
        """Whether an earlier step may change this repository. Its worktrees share their refs."""
        if step.git_subcommand != "fetch" and effect_of(step, self.root) == ONLY_READS:
            return False
        own, theirs = (
            real_path(git_folder(call.folder)).partition("/worktrees/")[0]
            for call in (self.step, step)
        )
        makes_it = step.git_subcommand in ("init", "clone") and not is_folder(self.folder)
        writes_here = not step.git_subcommand and written_under(self.root, step)
        return bool(own == theirs or UNKNOWN in theirs or makes_it or writes_here)

    def written(self) -> set[str]:
        """The files that earlier steps write, wherever they are."""
        return {path for step in self.walker.before(self.step) for path in written_under("/", step)}

    def repository(self) -> Repository:
        if not self.known_repository:
            self.known_repository = Repository(
                self.git, self.folder, self.earlier, self.step.git_settings
            )
        return self.known_repository

    def unforeseen(self, remote: str, forces: bool) -> list[Invocation]:
        """The steps that change history, refs or remotes in a way that git cannot show before they have run."""
        steps = [
            step for step in self.earlier if step.git_subcommand in GIT_BUILTINS or checks_out(step)
        ]
        return [step for step in steps if not self.is_foreseen(step, remote, forces)]

    def is_foreseen(self, step: Invocation, remote: str, forces: bool) -> bool:
        options, name = step.git_options(), step.git_subcommand
        if name in ("rm", "mv", "restore", "clean", "apply") or (
            name == "checkout" and options.dashes is not None
        ):
            return not self.commits  # these change only files
        if name in ("checkout", "switch"):
            return options.has(NEW_BRANCH_OPTIONS)
        if name in (
            "add",
            "commit",
        ):  # in another worktree, its files are not the ones that the gate reads
            return real_path(project_root(step.folder)) == real_path(self.root)
        if name == "clone":
            return is_folder(git_folder(self.folder)) and is_folder(self.folder)
        if name == "branch":
            return all(option in ("-q", "--no-track") for option, _ in options.given)
        if name == "config":
            return not has_any(" ".join(options.operands).lower(), REDIRECTING_SETTINGS)
        if name in ("fetch", "pull"):
            return not forces and self.is_from_upstream(step, remote)
        return name in FORESEEN or changes_only_paths(step)

    def is_from_upstream(self, step: Invocation, remote: str) -> bool:
        """What comes from where the push goes is there already."""
        source, *branches = step.git_options().operands or [""]
        try:
            repository = self.repository()
        except NoAnswer:
            return not branches
        own_remote, own_branch = repository.upstream()
        is_own_branch = branches in ([], [own_branch or repository.branch()], ["HEAD"])
        is_harmless = is_own_branch or (
            step.git_subcommand == "fetch" and ":" not in "".join(branches)
        )
        return is_harmless and (source or own_remote or remote) == remote

    def guesses(self) -> Iterator[Fact]:
        """The earlier steps that may edit or commit what the gate has not seen."""
        for step in self.earlier:
            if effect_of(step, self.root) >= MAY_EDIT and not is_check(step):
                is_unseen = (
                    self.commits and step.program not in PLAIN_WRITERS and not step.git_subcommand
                )
                yield Fact(UNSEEN_EDITS if is_unseen else GUESS, step_name(step))


def can_be_split(step: Invocation, call: Invocation) -> bool:
    """Not where both stand in one script, task or alias."""
    return not call.host and not (call.scope.chain and step.scope.chain[:1] == call.scope.chain[:1])


def step_name(step: Invocation) -> str:
    return f"{step.program} {step.git_subcommand}".strip() or ">"
