"""The sentence for each kind of fact and warning. hook/denials.py has the words around them."""

from advisor_gate.brief.kinds import FactKind, WarningKind

# ---- Any call
CHANGED_PATHS = FactKind("It changes: {items}")
RESTART_ADVICE = FactKind(
    "Compare the service's start time with its config's, so that no forgotten edit goes live.",
    renews_block=False,
)

# ---- Where a push goes
DESTINATION = FactKind("To {about}: {items}.")
TAGS = FactKind("Tags to {about}, of which it may already have some: {items}.")
NO_DESTINATION = FactKind("git cannot say where this lands, so the facts below are a guess.")
NEW_PLACE = FactKind(
    "Nothing was fetched from that place, so the whole history counts as outgoing."
)
DEFAULT_BRANCH = FactKind("It lands on the DEFAULT branch: {items}.")
FORCES = FactKind("It FORCES the update of {items}.")
DELETES = FactKind("It DELETES {items} on the remote.")
NOTHING_OUTGOING = FactKind("The remote has all of it, as of the last fetch.", renews_block=False)
TAGGED = FactKind("Tagged: {items}", renews_block=False)
MAKES_TAG = FactKind("The same command first makes the tag {items}.")
GUESS = FactKind(
    "Earlier steps may change what goes out, so these facts are a guess: {items}",
    renews_block=False,
)
SKIPS_HOOKS = FactKind("It skips git's hooks in: {items}")

# ---- The commits that go out
OUTGOING = FactKind("Outgoing, as last fetched, {commits}: {items}")
REQUESTED = FactKind("The request holds {commits} against {about}: {items}")
IN_SUBMODULE = FactKind("The submodule {about} sends {commits} too: {items}")
COMMITS_FIRST = FactKind("The same command commits first.", renews_block=False)
LINE_COUNTS = FactKind("{about}", renews_block=False)
STATUS_WORDS = {"A": "added", "D": "deleted", "M": "changed"}
FILES = {
    status: FactKind(f"Files {word}: {{paths}}", renews_block=False)
    for status, word in STATUS_WORDS.items()
}
PENDING_FILES = {
    status: FactKind(f"Pending files {word}: {{paths}}") for status, word in STATUS_WORDS.items()
}

# ---- A branch and its base
CONFLICTS = FactKind("As last fetched, it CONFLICTS with {about} in: {paths}", renews_block=False)
MERGED = FactKind("As last fetched, the branch is already MERGED into {items}.", renews_block=False)
UPSTREAM_GONE = FactKind(
    "As last fetched, its upstream {items} is gone from the remote.", renews_block=False
)
OVERWRITES = FactKind("It overwrites {commits} on the remote{about}: {items}")
ERASES = WarningKind(
    "overwrite",
    "wrote commits that this erases from the remote",
    "Bring those commits in first, or leave the ref.",
)

# ---- Tests, checks and edits
LAST_TEST = FactKind("Tests: the last run was {items}{about}", renews_block=False)
NO_TEST = FactKind("Tests: no test command was seen for this repository.", renews_block=False)
TEST_IN_LINE = FactKind(
    "Tests: this command runs {items} itself, so there is no result yet.", renews_block=False
)
LEFT_OUT = FactKind(
    "You edited these, and the edits are NOT in this push: {paths}", renews_block=False
)
PENDING_CHECKS = FactKind(
    "When last seen, by {items}, a check was still pending.", renews_block=False
)
FAILING_CHECKS = WarningKind(
    "failing-ci",
    "showed that a check FAILED when it last ran",
    "Fix that, and look at the checks again before you merge.",
)
CANNOT_TELL = FactKind(
    "With no transcript, the gate cannot tell whether these have passed: {items}",
    renews_block=False,
)
REQUIRED_CHECK = WarningKind(
    "checks",
    "must pass after the last edit to code, and {about}",
    "Run it, with no pipe after it, until it passes.",
)

# ---- Posts
REPOSITORY = FactKind("Repository: {items}")
RECIPIENTS = FactKind("Recipients: {items}")
POSTED_FILE = FactKind("Text to be posted, from {items}")
ATTACHED = FactKind("It uploads: {paths}")
REPLACES_BODY = FactKind(
    "It REPLACES the whole body. Read the present one first, and keep what still holds."
)
CHECK_CLAIMS = FactKind("Check each claim in the text against the code.", renews_block=False)
UNPUSHED_COMMITS = FactKind(
    "It says that something is fixed or pushed, and the branch has unpushed commits.",
    renews_block=False,
)
MERGES = FactKind("As last seen, that branch or tag is at: {items}")
CHECKED_OUT = FactKind(
    "Checked out here, which may not be what it acts on: {items}", renews_block=False
)
POSTED_CREDENTIAL = WarningKind(
    "credential", "is a credential in the text to be posted", "Take it out."
)
POSTED_WORD = WarningKind("private", "is a private word in the text to be posted", "Take it out.")
BACKTICKS = WarningKind(
    "garbled",
    "in the text will be run by the shell, not posted",
    "Use single quotes, or a heredoc with a quoted delimiter.",
)
SECRET_VARIABLE = WarningKind(
    "credential",
    "will be replaced by its value in the posted text",
    "Put the text in single quotes.",
)
LITERAL_NAME = WarningKind(
    "garbled",
    "will be posted as that name, not as the file's text",
    "Use `--body-file`, or `-F body=@FILE`.",
)
LITERAL_NEWLINE = WarningKind(
    "garbled", "will be posted as `\\n`, not as a line break", "Use real line breaks."
)
UNPUSHED_FIX = WarningKind(
    "unpushed-fix",
    "says that something is fixed or pushed, but the branch has uncommitted edits",
    "Commit and push the fix first.",
)

# ---- Publishes and deploys
PACKAGE = FactKind("Package: {items}")
PACKED = FactKind("It packs: {paths}", renews_block=False)
SHIPPED = FactKind("It goes by what is checked out here: {items}")
UNCOMMITTED = FactKind("Uncommitted, and may be part of it: {paths}")
TARGET = FactKind("Its target: {items}")
WHICH_TARGET = FactKind(
    "Which project and environment does it reach? The line does not say, so check.",
    renews_block=False,
)

# ---- What the scan finds
CREDENTIAL = WarningKind("credential", "holds a credential ({about})", "Take it out.")
PRIVATE_WORD = WarningKind("private", "holds the private word {about}", "Take it out.")
SECRET_FILE = WarningKind("secret-file", "is named like a file of SECRETS", "Leave it out.")
CONFLICT = WarningKind("conflict", "holds conflict markers", "Resolve the conflict.")
LARGE = WarningKind("large-file", "is a new file of more than 10 MB", "Leave it out.")
STRAY = WarningKind(
    "stray",
    "looks like {about}, which nobody means to commit",
    "Untrack it, and have git ignore it.",
)

# ---- Discards
LOST = FactKind("It would lose: {items}")
LOST_UNKNOWN = FactKind("The gate cannot tell what would be lost: look before you retry.")
COPY_KEPT = FactKind("A copy will be kept for {about}.", renews_block=False)
HASHES_KEPT = FactKind(
    "Of commits and stashes it keeps only the hashes, and `git gc` may remove them at any time.",
    renews_block=False,
)
UNSAVED = WarningKind(
    "unsaved",
    "cannot be saved first: {about}",
    "Commit or move what must be kept, in a call of its own.",
)

# ---- The list of warnings
REWRITE = (
    "It is in commit {}, and a later commit will not take it out: "
    "rewrite that one first, in a call of its own."
)
MORE_WARNINGS = WarningKind("unread", "are not shown", "Fix the others to see them.")
