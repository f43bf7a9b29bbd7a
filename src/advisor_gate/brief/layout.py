"""Lays out facts and warnings as the lines of a denial."""

from advisor_gate.base.masking import listing, quote, shortened_path
from advisor_gate.base.text import counted
from advisor_gate.brief.kinds import UNSHOWN, Fact, FactKind, WarningKind
from advisor_gate.brief.post_facts import POSTED_CREDENTIAL
from advisor_gate.brief.secrets import CREDENTIAL

WARNING_PREFIX = "WARNING:"
MAX_WARNINGS = 12  # shown and to be accepted; one more stands for the rest
REWRITE = "a later commit will not take it out: rewrite that one first, in a call of its own."
CROWD = 6  # a folder with more files than this may be folded into one item
MORE_WARNINGS = WarningKind("unread", "are not shown", "Fix the others to see them.")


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
    return quote(warning.subject, 200)


def warning_line(warning: Fact) -> str:
    assert isinstance(warning.kind, WarningKind)
    fix = warning.kind.fix
    if warning.commit:
        fix = f"It is in commit {warning.commit}, and {REWRITE}"
    trouble = warning.kind.sentence.format(about=warning.about).removesuffix(".")
    return f"{WARNING_PREFIX} {shown_subject(warning)} {trouble}. {fix}".rstrip()


def folded(paths: list[str], folder: str = "") -> dict[str, int]:
    """Fold each crowded folder into one item. Map each item to the number of its files."""
    groups: dict[str, list[str]] = {}
    for path in paths:
        name, slash, _ = path.removeprefix(folder).partition("/")
        groups.setdefault(folder + name + slash, []).append(path)
    items: dict[str, int] = {}
    for name, group in sorted(groups.items(), key=lambda entry: len(entry[1])):
        if len(group) <= CROWD:
            items |= dict.fromkeys(group, 1)
        elif len(inner := folded(group, name)) <= CROWD // 2:
            items |= inner
        else:
            items[f"{name} ({len(group)} files)"] = len(group)
    return items


def path_listing(paths: list[str], width: int) -> str:
    """List as many paths as fit, always with the largest folder, and count the files left over."""
    counts = dict.fromkeys(paths, 1)
    if len('", "'.join(paths)) > width:
        counts = folded(paths)
    items = list(counts)
    if len('", "'.join(items)) + 2 > width:
        items.insert(0, items.pop(items.index(max(items, key=counts.__getitem__))))
    short = [shortened_path(item, min(width, 72)) for item in items[: width // 4]]
    return listing(short, width, [counts[item] for item in items])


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
    items = (
        path_listing(subjects, width) if "{paths}" in kind.sentence else listing(subjects, width)
    )
    return kind.sentence.format(
        about=about, items=items, paths=items, commits=counted(len(subjects), "commit")
    )
