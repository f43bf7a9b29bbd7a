"""Which commits would be lost with a ref: those that nothing else reaches, unless their changes have landed."""

from advisor_gate.base.git import PATCH_OPTIONS, Git
from advisor_gate.base.text import nth


def lost_commits(git: Git, folder: str, tip: str, others: list[str]) -> list[str]:
    """`others` are the revisions that stay."""
    commits = git.commits(folder, tip, "--not", *others)
    return [] if not commits or has_landed(git, folder, tip, others) else commits


def has_landed(git: Git, folder: str, tip: str, others: list[str]) -> bool:
    """Whether commits elsewhere make the tip's very changes: one after a squash, one each after a rebase."""
    edges = git.lines(folder, "rev-list", "--boundary", "--ignore-missing", tip, "--not", *others)
    base = nth([edge[1:] for edge in edges if edge.startswith("-")])
    log = (
        "log",
        *PATCH_OPTIONS,
        "--binary",
        "--format=%x00",
        "--max-count=300",
        "--ignore-missing",
    )
    elsewhere = patches_in(git.run(folder, *log, *others, "--not", tip, "--")[0])
    whole = patches_in(git.run(folder, "diff-tree", *PATCH_OPTIONS, "--binary", base, tip, "--")[0])
    each = patches_in(git.ask(folder, *log, "--cc", tip, "--not", *others, "--"))
    return any(patches and patches <= elsewhere for patches in (whole, each))


def patches_in(log: str) -> set[str]:
    """What each patch does, whatever the line numbers. A NUL stands between patches."""
    lines = [line for line in log.split("\n") if line and not line.startswith(("@@", "index "))]
    return {patch.strip() for patch in "\n".join(lines).split("\0")} - {""}
