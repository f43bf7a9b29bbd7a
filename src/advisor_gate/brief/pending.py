"""What the line's own steps will commit, and other files that go out from the disk."""

lazy from collections.abc import Iterator

from advisor_gate.base.files import (
    file_size,
    file_status,
    is_file,
    is_folder,
    is_runnable_file,
    modified_at,
    reaches,
    read_text,
    real_path,
    resolve,
)
from advisor_gate.base.git import PATCH_OPTIONS, Git, known_paths
from advisor_gate.base.limits import MAX_SCAN, MAX_SCANNED_FILE
from advisor_gate.base.text import has_any
from advisor_gate.brief.changes import (
    EXECUTABLE,
    MESSAGE,
    RENAME_OPTIONS,
    SUBMODULE,
    Change,
    added_texts,
    line_counts,
)
from advisor_gate.brief.outgoing import OutgoingCall
from advisor_gate.policy.posts import posted_files
from advisor_gate.policy.steps import written_under
from advisor_gate.shell.invocations import Invocation

WRITES_NEW_FILES = ("cp", "mv", "tee", "touch")


def pending_files(outgoing: OutgoingCall) -> dict[str, str]:
    """Each path that the line's `git add` and `git commit` steps will take → its two letters of status."""
    tracked = outgoing.git.status(outgoing.folder, "-uno")
    index = {path: letters[0] + " " for path, letters in tracked.items() if letters[0] != " "}
    taken: dict[str, str] = {}
    written: dict[str, str] = {}
    for step in outgoing.earlier:
        options = step.git_options()
        if step.git_subcommand in ("add", "stage") or step.program == "committer":
            index |= named_files(step, outgoing, written, tracked_only=options.has("-u --update"))
        if step in outgoing.commits:
            named = {}
            if options.operands or options.has("-a --all --pathspec-from-file", abbreviated=True):
                found = named_files(step, outgoing, written, tracked_only=not options.operands)
                named = {
                    path: letters
                    for path, letters in found.items()
                    if letters != "??" or path in index
                }
            takes_only_named = (
                options.operands
                and not options.has("-i --include -a --all")
                and step.git_subcommand
            )
            taken |= named if takes_only_named else index | named
        written |= files_written_by(step, outgoing)
    return taken


def named_files(
    step: Invocation, outgoing: OutgoingCall, written: dict[str, str], tracked_only: bool
) -> dict[str, str]:
    """The changed files in a step's paths, with those that the line has `written` by then."""
    options = step.git_options()
    paths = [] if options.has("-a --pathspec-from-file") else known_paths(options.operands)
    switches = ["-uno"] if tracked_only else ["--ignored"] if options.has("-f --force") else []
    files = outgoing.git.status(step.folder, *switches, paths=paths)
    root = real_path(outgoing.root)
    places = [real_path(resolve(step.folder, path)) for path in paths] or [root]
    for path, letters in written.items():
        if any(reaches(place, f"{root}/{path}") for place in places) and not (
            tracked_only and letters == "??"
        ):
            files[path] = letters
    return files


def files_written_by(step: Invocation, outgoing: OutgoingCall) -> dict[str, str]:
    """What a step writes that git does not ignore, as `git status` will show it."""
    if not step.outputs and step.program not in WRITES_NEW_FILES:
        return {}
    root = real_path(outgoing.root)
    paths = [path.removeprefix(root + "/") for path in written_under(root, step)]
    ignored = outgoing.git.run(root, "check-ignore", "--", *paths)[0].split("\n") if paths else []
    return {
        path: " M" if is_file(f"{root}/{path}") else "??" for path in paths if path not in ignored
    }


def text_edits(git: Git, root: str, *options: str) -> dict[str, Change]:
    """The edits since HEAD that git prints as text. Where its answer is cut, none: the files are read instead."""
    diff = (
        "diff-index",
        "--numstat",
        "--irreversible-delete",
        *PATCH_OPTIONS,
        *RENAME_OPTIONS,
        *options,
        "HEAD",
        "--",
    )
    output, is_whole = git.run(root, *git.without_filters(root), *diff)
    counts = line_counts(output.partition("\ndiff --")[0]) if is_whole else {}
    texts = added_texts(output)
    return {
        path: Change(path, texts.get(path, ""), lines=lines)
        for path, lines in counts.items()
        if lines[0] != "-"
    }


def pending_changes(files: dict[str, str], outgoing: OutgoingCall) -> Iterator[Change]:
    """git gives the edits to what it tracks. Anything else is read whole."""
    git, root = outgoing.git, outgoing.root
    staged = {path for path, letters in files.items() if letters[1] == " "}
    in_index = text_edits(git, root, "--cached") if staged else {}
    in_tree = text_edits(git, root) if files.keys() - staged else {}
    unstaged = {
        path for path, letters in git.status(outgoing.folder, "-uno").items() if letters[1] != " "
    }
    written = {path.removeprefix(real_path(root) + "/") for path in outgoing.written()}
    whole = {}
    for path, letters in files.items():
        status = "A" if has_any(letters, "A?!") else "M"
        edit = (in_index if path in staged else in_tree).get(path)
        if letters in ("D ", " D", "AD", "MD", "DD"):
            yield Change(path, "", "", "D", edit.lines if edit else ("0", "0"))
        elif edit and path not in written and not is_folder(f"{root}/{path}"):
            yield Change(path, edit.text, "", status, edit.lines)
        elif path in staged and path in unstaged:  # what goes out is not what is on disk
            yield Change(path, git.run(root, "cat-file", "blob", ":0:" + path)[0], "", status)
        else:
            whole[path] = status
    yield from changes_on_disk(root, whole, outgoing)


def mode_on_disk(path: str) -> str:
    if file_status(path + "/.git"):
        return SUBMODULE
    return EXECUTABLE if is_runnable_file(path) else ""


def changes_on_disk(
    folder: str, statuses: dict[str, str], outgoing: OutgoingCall
) -> Iterator[Change]:
    """Whole files, as the line will leave them."""
    bytes_left = MAX_SCAN
    written = outgoing.written()
    for name, status in statuses.items():
        path = resolve(folder, name)
        size, text = file_size(path), ""
        is_written = bool(written) and real_path(path) in written
        if is_written:
            text = outgoing.walker.files.read_fully(path)
        elif size <= min(bytes_left, MAX_SCANNED_FILE):
            text = read_text(path, size)
        else:
            size = max(
                size, MAX_SCANNED_FILE + 1
            )  # past the limit for all of them, any file is too large
        bytes_left -= len(text)
        is_binary = ("\0" in text and not is_written) or size > MAX_SCANNED_FILE
        lines = (
            ("-", "-") if is_binary else (str(len(text.splitlines()) if status == "A" else 0), "0")
        )
        yield Change(
            name, text, "", status, lines, size, mode_on_disk(path), str(modified_at(path))
        )


def typed_messages(outgoing: OutgoingCall) -> Iterator[Change]:
    """The messages of the commits and tags that the line makes, from its words, its input or a file."""
    for step in outgoing.earlier:
        if step in outgoing.commits or step.git_subcommand == "tag":
            text = "\n".join([*step.args, step.stdin])
            files = posted_files(
                step.git_options().values("-F --file"), text, step, outgoing.walker
            )
            subject = "tag-message" if step.git_subcommand == "tag" else MESSAGE
            yield Change(subject, "\n".join([text, *map(outgoing.walker.files.read_fully, files)]))
