"""Lays out facts and warnings as the lines of a denial."""

lazy from collections import Counter

from advisor_gate.base.masking import listing, quote, shortened_path
from advisor_gate.base.text import counted
from advisor_gate.brief.changes import leading_folders
from advisor_gate.brief.kinds import UNSHOWN, Fact, FactKind, WarningKind
from advisor_gate.brief.sentences import CREDENTIAL, MORE_WARNINGS, POSTED_CREDENTIAL, REWRITE

WARNING_PREFIX = "WARNING:"
MAX_WARNINGS = 12  # shown and to be accepted; one more stands for the rest
CROWD = 6  # a folder with more files than this may be folded into one item
MAX_FOLD_DEPTH = 4


def warnings_among(facts: list[Fact]) -> list[Fact]:
    """Return one warning for each subject and kind, credentials first, with its oldest commit."""
    distinct = {
        (fact.kind, fact.subject): fact for fact in facts if isinstance(fact.kind, WarningKind)
    }
    warnings = sorted(
        distinct.values(), key=lambda fact: fact.kind not in (CREDENTIAL, POSTED_CREDENTIAL)
    )
    if len(warnings) > MAX_WARNINGS:
        warnings[MAX_WARNINGS:] = [
            Fact(MORE_WARNINGS, counted(len(warnings) - MAX_WARNINGS, "more warning"))
        ]
    return warnings


def shown_subject(warning: Fact) -> str:
    """Return a warning's subject as the denial prints it, and as an `Accept:` line names it."""
    return quote(warning.subject, 200)


def warning_line(warning: Fact) -> str:
    """Write a warning as its subject, what is wrong with it, and how to fix that."""
    assert isinstance(warning.kind, WarningKind)
    fix = REWRITE.format(warning.commit) if warning.commit else warning.kind.fix
    trouble = warning.kind.sentence.format(about=warning.about).removesuffix(".")
    return f"{WARNING_PREFIX} {shown_subject(warning)} {trouble}. {fix}".rstrip()


def path_listing(paths: list[str], width: int) -> str:
    """List as many paths as fit, and count the files left over.

    Crowded folders become one item each, deep ones first, and the largest leads the list.
    """
    counts = Counter(paths)
    for depth in range(MAX_FOLD_DEPTH, 0, -1):
        if len('", "'.join(counts)) > width:
            folders = [leading_folders(path, depth) for path in paths]
            sizes = Counter(folders)
            counts = Counter(
                f"{folder} ({sizes[folder]} files)" if sizes[folder] > CROWD else path
                for folder, path in zip(folders, paths)
            )
    items = [shortened_path(item, min(width, 72)) for item, _ in counts.most_common(width)]
    return listing(items, width, sorted(counts.values(), reverse=True))


def brief(opening: list[str], facts: list[Fact], closing: list[str], size: int) -> str:
    """Write a sentence for each kind of fact, in order. To keep to the size, list fewer items."""
    groups: dict[tuple[FactKind, str], dict[str, None]] = {}
    for fact in facts:
        if not isinstance(fact.kind, WarningKind) and fact.kind not in UNSHOWN:
            groups.setdefault((fact.kind, fact.about), {})[fact.subject] = None
    for width in (500, 250, 160, 110, 80, 60):
        lines = [
            fact_line(kind, about, list(subjects), width)
            for (kind, about), subjects in groups.items()
        ]
        text = "\n".join([*opening, *lines[:40], *closing])
        if len(text) < size:
            break
    return text


def fact_line(kind: FactKind, about: str, subjects: list[str], width: int) -> str:
    """Fill in a kind's sentence, with as many of its subjects as fit the width."""
    lister = path_listing if "{paths}" in kind.sentence else listing
    items = lister(subjects, width)
    return kind.sentence.format(
        about=about, items=items, paths=items, commits=counted(len(subjects), "commit")
    )
