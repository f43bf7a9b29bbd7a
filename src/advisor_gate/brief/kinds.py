"""A fact is one thing that the reviewer is shown. A warning is a fact to be fixed or accepted."""

from advisor_gate.base.fast_stdlib import digest


class FactKind:
    """One sentence of a denial, for all facts of this kind.

    It may list their subjects as {items} or {paths}, count them as {commits}, and hold {about}.
    """

    def __init__(self, sentence: str, renews_block: bool = True) -> None:
        self.sentence = sentence
        # Whether the call sends this thing, so that a new one needs a new review.
        self.renews_block = renews_block


class WarningKind(FactKind):
    def __init__(self, name: str, trouble: str, fix: str) -> None:
        super().__init__(trouble)
        self.name = name  # one of WARNING_NAMES
        self.fix = fix


class Fact:
    """One thing about a call. `detail` is never shown, but a new one makes a new fact."""

    def __init__(
        self, kind: FactKind, subject: str = "", about: str = "", detail: str = "", commit: str = ""
    ) -> None:
        self.kind = kind
        self.subject = subject  # a ref, a commit or a path; what an `Accept:` line names
        self.about = about  # what it shares with the others in its sentence
        self.commit = commit  # the short hash of the commit that it is about, if there is one
        self.key = digest(kind.sentence, subject, about, detail)


# These have no sentence of their own. The decision reads them.
FOUND = FactKind("found")
# A file on disk that goes out. The subject is its whole path.
CONTENT = FactKind("content", renews_block=False)
# What the newest commit holds, before or after the line has made it.
LAST_COMMIT_DIGEST = FactKind("parcel", renews_block=False)
# One for each commit whose changes the remote lacks, newest first, and one for what the line itself
# commits. `detail` is a digest of the changes alone, and `commit` the short hash, if it has one.
NEW_CODE = FactKind("new code", renews_block=False)
NEW_PROSE = FactKind("new prose", renews_block=False)
UNSHOWN = (FOUND, CONTENT, LAST_COMMIT_DIGEST, NEW_CODE, NEW_PROSE)

# Together, the commands of this kind print exactly what goes out.
SHOW_COMMAND = FactKind("See it: `{about}`", renews_block=False)


UNREAD = WarningKind("unread", "would go out UNREAD: {about}", "")
UNANSWERED = FactKind("{about}, so facts are missing: look for yourself.")


def unread(subject: str, cause: str, fix: str) -> Fact:
    """Make the warning for something that goes out unread. `fix` says how to make it readable."""
    return Fact(UNREAD, subject, f"{cause}. {fix}")
