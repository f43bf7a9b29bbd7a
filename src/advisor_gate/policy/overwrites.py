"""The git commands that write over uncommitted files, or remove them."""

lazy import ast
lazy from collections.abc import Sequence

from advisor_gate.base.files import (
    base_name,
    file_status,
    is_folder,
    project_root,
    real_path,
    resolve,
)
from advisor_gate.base.git import known_paths
from advisor_gate.base.text import UNKNOWN, decode, has_any, nth
from advisor_gate.policy.losses import STASH_UNTRACKED, Discard
from advisor_gate.policy.lost_commits import move_branches
from advisor_gate.policy.removals import is_build_output, work_under
from advisor_gate.policy.steps import checks_out, read_step
from advisor_gate.shell.options import Options
from advisor_gate.shell.writes import copied_paths


def shadowed_files(call: Discard, source: str, paths: Sequence[str] = ()) -> list[str]:
    """List the untracked files that a checkout from this revision would write over."""
    compare = "diff-index --cached --name-only -z --diff-filter=D --end-of-options".split()
    names, is_known = call.git.run(call.folder, *compare, source, "--", *known_paths(paths))
    if not is_known:  # the line may have yet to fetch or name the revision
        call.is_unsure = True
        return list(call.changes(paths=paths))
    return list(filter(file_status, [f"{call.root}/{name}" for name in names.split("\0")[:-1]]))


def overwrite(call: Discard, paths: Sequence[str] = (), source: str = "HEAD") -> None:
    """Add what a checkout of these paths replaces. The source "" is the index."""
    if source:
        call.lost_files += shadowed_files(call, source, paths)
    if not (source or call.earlier_changes()):
        # What is staged stays.
        changes = call.changes("-uno", paths=paths)
        call.lost_files += [path for path, status in changes.items() if status.tree != " "]
    elif not call.whole_stash():
        call.lost_files += call.work_in(paths)
    call.save_edits()


def source_and_paths(call: Discard) -> tuple[str, list[str]]:
    """Split a checkout's operands into a revision and paths.

    Without `--`, git is asked only if a file has the first one's name. So most calls need no git.
    """
    options, operands, first = call.options, call.operands, nth(call.operands)
    if options.has("--pathspec-from-file"):
        return first, [UNKNOWN]
    if options.dashes is not None:
        return nth(operands[: options.dashes]), operands[options.dashes :]
    if call.step.git_subcommand == "switch" or options.has("-b -B --orphan --detach -t --track"):
        return first, []
    is_path = first.startswith((".", ":")) or "*" in first
    if first and not is_path and not call.step.host and file_status(resolve(call.folder, first)):
        _, is_revision = call.git.run(call.folder, "rev-parse", "--verify", first + "^{commit}")
        is_path = not is_revision
    if is_path:
        return "", operands
    return first, operands[1:]


def judge_checkout(call: Discard) -> None:
    """Judge `checkout`, `switch` and `restore`."""
    options = call.options
    is_staged = options.has("-S --staged", abbreviated=True)
    if is_staged and not options.has("-W --worktree", abbreviated=True):
        return
    if options.has("-p --patch"):
        call.risk(call.operands)
    elif options.has("--ours --theirs -2 -3"):
        # These settle a conflict, but a whole folder may hold other edits too.
        if folders := [path for path in call.operands if is_folder(resolve(call.folder, path))]:
            changes = call.changes("-uno", paths=folders)
            call.lost_files += [path for path, status in changes.items() if status.tree in "MT"]
        call.risk(call.operands)
    elif call.step.git_subcommand == "restore":
        default = "HEAD" if is_staged else ""
        overwrite(call, call.operands, options.value("-s --source") or default)
    else:
        source, paths = source_and_paths(call)
        move_branches(call, options.values("-B -C --force-create"), kept=[source or "HEAD"])
        if paths:
            overwrite(call, paths, source)
        elif call.is_forced:
            overwrite(call, source=source or "HEAD")
        elif has_any(source, (UNKNOWN, "?", "[")):  # it may turn out to be a path
            call.save_edits()


def judge_request_checkout(call: Discard) -> None:
    """Judge `gh pr checkout --force`, which resets a branch that only the forge can name."""
    if checks_out(call.step) and call.is_forced:
        call.action += ["pr", "checkout"]
        unpushed = "--exclude=main --exclude=master --branches --not --remotes".split()
        call.lost_commits += call.git.commits(call.folder, *unpushed)
        overwrite(call)


def judge_reset(call: Discard) -> None:
    """Judge `reset`, `read-tree` and `checkout-index`."""
    if call.options.has("--hard", abbreviated=True):
        # Its own rule stops it, and releases only one that is in a script.
        if call.step.scope.in_file and call.root:
            call.needs_hashes = True
            call.risk()
            call.at_risk += shadowed_files(call, nth(call.operands) or "HEAD")
    elif call.is_forced or call.options.has("--merge --reset"):
        overwrite(call)


def judge_abort(call: Discard) -> None:
    """Judge giving up a merge, a rebase or the like, which also wipes unrelated edits."""
    if call.options.has("--abort --skip", abbreviated=True):
        call.risk()


def judge_git_rm(call: Discard) -> None:
    """Judge `git rm`, which removes an edited file only when forced."""
    if call.is_forced and not call.options.has("--cached"):
        call.lose(call.work_in(call.operands))


def replace_files(call: Discard, paths: list[str]) -> None:
    """Add what is lost where these files are written over, whether git tracks them or not."""
    if paths:
        call.lose([*call.work_in(paths), *call.changes("-uall", "--ignored", paths=paths)])


def judge_git_mv(call: Discard) -> None:
    """Judge `git mv`, which replaces a file only when forced."""
    if call.is_forced:
        replace_files(call, [path for _, path in copied_paths(call.step, call.options)])


def judge_show(call: Discard) -> None:
    """Judge `git show REV:file > file`, a checkout by another name, also through a pipe."""
    if shown := {base_name(word.partition(":")[2]) for word in call.operands} - {""}:
        written = []
        for step in call.walker.starting_with(call.step):
            written += read_step(step).written_under(project_root(call.step.scope.folder))
            if step.then != "|":
                break
        replace_files(call, [path for path in written if base_name(path) in shown])


def judge_apply(call: Discard) -> None:
    """Judge `git diff | git apply -R`, which takes back edits and keeps no patch of them."""
    options = Options(call.step.args)
    if not options.has("-R --reverse") or options.has("--check --stat --cached --dry-run"):
        return
    for diff in call.earlier().steps[-1:]:
        is_fed = diff.then == "|" or nth(options.operands, -1).startswith("/dev/fd/")
        operands = diff.git_options().operands
        paths = [word for word in operands if file_status(resolve(call.folder, word))]
        revisions = " ".join(word for word in operands if word not in paths)
        # A diff between two revisions shows no uncommitted work.
        if diff.git_subcommand == "diff" and is_fed and not has_any(revisions, (" ", "..")):
            call.lose(call.work_in(paths))


def may_expose_ignored(call: Discard) -> bool:
    """Say whether an earlier step may change .gitignore: by a write, a restore or a switch."""
    earlier = call.earlier()
    if any({"--", "."}.isdisjoint(step.args) for step in earlier.doing("checkout", "switch")):
        return True
    written = [*record.written for record in earlier.records]
    return bool(earlier.steps) and ".gitignore" in map(base_name, [*call.changes(), *written])


def judge_clean(call: Discard) -> None:
    """Judge `git clean` by its own dry run."""
    switches = [name for name, _ in call.options.given if name in "-d -x -X -f --force".split()]
    switches += ["-e" + glob for glob in call.options.values("-e --exclude")]
    call.save_edits()
    if may_expose_ignored(call):
        call.nearby += work_under(call, call.root, [call.root])
    stash = call.whole_stash()
    if stash and stash.has(STASH_UNTRACKED):
        if not call.options.has("-x -X"):
            return
        switches = ["-d", "-X"]  # only the ignored files are left
    elif call.earlier_changes():
        call.lost_files += call.work_in(call.operands, "-unormal")
    dry_run = "-c core.quotePath=true clean --dry-run".split() + switches
    for line in call.git.lines(call.folder, *dry_run, "--", *known_paths(call.operands)):
        if name := line.partition("Would remove ")[2]:
            if name.startswith('"'):  # git quotes an unusual name as Python does bytes
                name = decode(ast.literal_eval("b" + name))
            path = resolve(real_path(call.folder), name)
            call.lost_files.append(path)
            if call.options.has("-x -X") and is_build_output(path, call.root):
                call.build_output.append(path)
