"""The commands with which a reviewer prints what goes out. They write nothing."""

lazy from collections.abc import Iterator

from advisor_gate.base.files import project_root
from advisor_gate.base.masking import masked_line
from advisor_gate.base.text import shell_quote
from advisor_gate.brief.commit_log import revisions
from advisor_gate.brief.kinds import SHOW_COMMAND, Fact
from advisor_gate.brief.outgoing import OutgoingCall
from advisor_gate.brief.pending import Files
from advisor_gate.brief.pushes import Push
from advisor_gate.policy.rule_runner import is_runnable_script

MAX_SHOWN_WORDS = 250  # characters, for one list of paths or revisions
EDITS_FORM = "{git} diff-index -p -M HEAD {words}"  # `git diff HEAD` may rewrite the index
PRINT_NEW = " {words} | xargs -0 -n1 {git} diff --no-index -- /dev/null || true"
# For untracked and ignored files, by the letter of their status.
NEW_FILE_FORMS = {
    "?": "{git} ls-files -oz --exclude-standard" + PRINT_NEW,
    "!": "{git} ls-files -oz" + PRINT_NEW,
}


def first_showable(outgoing: OutgoingCall, *choices: list[str]) -> str:
    """Return, quoted for the shell, the first list of words that a denial can show unchanged."""
    for words in choices:
        text = " ".join(map(shell_quote, words))
        if (
            text == masked_line(outgoing.step.scope.conceal(text), MAX_SHOWN_WORDS)
            and "`" not in text
        ):
            return text
    return ""


def show_fact(outgoing: OutgoingCall, folder: str, form: str, words: str = "") -> Fact:
    """Fill in a command's form, so that it runs in the folder on the call's host."""
    git = f"git {first_showable(outgoing, ['-C', folder])}".strip()
    if is_runnable_script(runner := project_root(folder) + "/runner"):  # or the gate would block it
        git = f"{first_showable(outgoing, [runner])} {git}"
    command = form.format(git=git, words=words).strip()
    if outgoing.step.host:
        command = f"ssh {first_showable(outgoing, [outgoing.step.host])} {shell_quote(command)}"
    return Fact(SHOW_COMMAND, about=command)


def show_commits(outgoing: OutgoingCall, folder: str, push: Push, since: list[str]) -> Fact:
    """Return the command that prints the commits that a push's tips have and `since` lacks."""
    exact = [*revisions(push.tips).split(), "--not", *since, "--", *push.paths]
    exact = [word[:12] if word.isalnum() and len(word) >= 40 else word for word in exact]
    broader = ["HEAD", "--branches", "--tags", "--not", *push.published]
    words = first_showable(outgoing, exact, broader).removesuffix(" --").removesuffix(" --not")
    return show_fact(outgoing, folder, "{git} log -p --cc {words}", words or "--all")


def show_pending(outgoing: OutgoingCall, staged: Files, on_disk: Files) -> Iterator[Fact]:
    """Yield the commands that print the files that the line will commit."""
    groups = {"{git} diff --cached {words}": list(staged)} if staged else {}
    for path, status in on_disk.items():
        groups.setdefault(NEW_FILE_FORMS.get(status.tree, EDITS_FORM), []).append(path)
    for form, paths in groups.items():
        folders = sorted({path.partition("/")[0] for path in paths})
        words = first_showable(outgoing, ["--", *paths], ["--", *folders])
        yield show_fact(outgoing, outgoing.root, form, words)
