"""A fact is one thing that the reviewer is shown. A warning is a fact that must be fixed or accepted."""

from advisor_gate.base.stand_ins import digest


class FactKind:
    """Its sentence lists the subjects of all facts of this kind, as {items} or as {paths}, or counts {commits}."""

    def __init__(self, sentence: str, binds: bool = True) -> None:
        self.sentence = sentence
        self.binds = (
            binds  # whether the call sends this thing, so that a new one needs a new review
        )


class WarningKind(FactKind):
    def __init__(self, trouble: str, fix: str) -> None:
        super().__init__(trouble)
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
    "content", binds=False
)  # of a file on disk that goes out; the subject is its whole path
PARCEL = FactKind(
    "parcel", binds=False
)  # what the newest commit holds, before or after the line has made it
UNSHOWN = (FOUND, CONTENT, PARCEL)

UNANSWERED = FactKind("{about}, so facts are missing: look for yourself.")
UNSCANNED = FactKind(
    "The scan for warnings reached its limit, so not all was scanned: {paths}", binds=False
)
CUT_SHORT = FactKind(
    "The scan for warnings did not reach the rest of the commits: look for yourself.", binds=False
)
UNSEEN_EDITS = FactKind(
    "What these write before the commit was not scanned, so the facts are a guess: {items}",
    binds=False,
)
GUESS = FactKind(
    "Earlier steps may change what goes out, so these facts are a guess: {items}", binds=False
)
# With one of these, the lack of a warning proves nothing.
GAPS = (UNANSWERED, UNSCANNED, CUT_SHORT, UNSEEN_EDITS)
