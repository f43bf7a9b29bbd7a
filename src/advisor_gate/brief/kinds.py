"""A fact is one thing that the reviewer is shown. A warning is a fact that must be fixed or accepted."""

from advisor_gate.base.fast_stdlib import digest


class FactKind:
    """Its sentence lists the subjects of all facts of this kind, as {items} or as {paths}, or counts {commits}."""

    def __init__(self, sentence: str, renews_block: bool = True) -> None:
        self.sentence = sentence
        self.renews_block = (
            renews_block  # whether the call sends this thing, so that a new one needs a new review
        )


class WarningKind(FactKind):
    def __init__(self, name: str, trouble: str, fix: str) -> None:
        super().__init__(trouble)
        self.name = name  # one of WARNING_NAMES
        self.fix = fix


class Fact:
    def __init__(
        self, kind: FactKind, subject: str = "", about: str = "", detail: str = "", commit: str = ""
    ) -> None:
        self.kind = kind
        self.subject = (
            subject  # a ref, a commit, a path; for a warning, what an `Accept:` line names
        )
        self.about = about  # what it shares with the others in its sentence
        self.commit = commit  # the one that a warning is about, where only rewriting it helps
        self.key = digest(
            kind.sentence, subject, about, detail
        )  # `detail` is never shown: a new one makes a new fact


# These have no sentence of their own. The decision reads them.
FOUND = FactKind("found")
CONTENT = FactKind(
    "content", renews_block=False
)  # of a file on disk that goes out; the subject is its whole path
LAST_COMMIT_DIGEST = FactKind(
    "parcel", renews_block=False
)  # what the newest commit holds, before or after the line has made it
# One for each commit whose changes the remote lacks, newest first, and one for what the line itself
# commits. `detail` is a digest of the changes alone, and `commit` the short hash, if it has one.
NEW_CODE = FactKind("new code", renews_block=False)
NEW_PROSE = FactKind("new prose", renews_block=False)
UNSHOWN = (FOUND, CONTENT, LAST_COMMIT_DIGEST, NEW_CODE, NEW_PROSE)

# Together, the commands of this kind print exactly what goes out.
SHOW_COMMAND = FactKind("See it: `{about}`", renews_block=False)


UNREAD = WarningKind("unread", "would go out UNREAD: {about}", "")
UNANSWERED = FactKind("{about}, so facts are missing: look for yourself.")
UNSCANNED = FactKind(
    "The scan for warnings reached its limit, so not all was scanned: {paths}", renews_block=False
)
CUT_SHORT = FactKind(
    "The scan for warnings did not reach the rest of the commits: look for yourself.",
    renews_block=False,
)
UNSEEN_EDITS = FactKind(
    "What these write before the commit was not scanned, so the facts are a guess: {items}",
    renews_block=False,
)
GUESS = FactKind(
    "Earlier steps may change what goes out, so these facts are a guess: {items}",
    renews_block=False,
)
# With one of these, the lack of a warning proves nothing.
GAPS = (UNANSWERED, UNSCANNED, CUT_SHORT, UNSEEN_EDITS)


def unread(subject: str, cause: str, fix: str) -> Fact:
    """Make the warning for something that goes out unread. `fix` says how to make it readable."""
    return Fact(UNREAD, subject, f"{cause}. {fix}")
