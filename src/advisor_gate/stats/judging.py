"""Ask today's gate about a past call, by its text alone.

Parsing is most of the cost of a month of commands. So the steps that are plainly harmless are
removed first. What remains is often nothing, or a line that has been judged before.
"""

import re
from functools import cache, lru_cache

from advisor_gate.base.fast_stdlib import string
from advisor_gate.base.files import project_root
from advisor_gate.policy.client_tools import SHELL_TOOLS
from advisor_gate.policy.config import Config, default_settings, read_config
from advisor_gate.policy.findings import Finding
from advisor_gate.policy.judge import judge_call
from advisor_gate.session.transcript import Event
from advisor_gate.stats.reading import shell_field

# A piece of a command that runs nothing by itself and writes no file.
PLAIN_PIECE = r"""(?:
      [^\n;&|<>`$(){}'"\\\#\d]++
    | \d?>(?: &\d | \ ?/dev/null(?![^\s;&|]) )
    | \d
    | '[^']*+'
    | "(?: [^"\\`$]++ | \\. )*+"
    | "\$\(cat\ <<'EOF'\n (?: (?!EOF).*+\n )*+ EOF\n\s*+\)"      # a commit message
    | <<\ ?'EOF'\n (?: (?!EOF).*+\n )*+ EOF(?=\n|\Z)
)"""
PLAIN_STEP = rf"(?x) (?P<words>{PLAIN_PIECE}*+) (?P<operator> && | \|\|? | [;\n] | \Z )"
# Steps that change no file of the project.
READING_STEP = r"""(?x) \s* (?:
      ls|cat|head|tail|grep|rg|wc|echo|pwd|cut|tr|jq|diff|stat|file|du|which|date|sleep|true
    | (?: sort|uniq ) (?:\ -[a-np-z\d]+)* \s*$
    | sed\ -n\ '?[\d,$]+p'?(?!.*\ -)
    | find(?![\s\S]*-(?:delete|exec|ok|f[pl]))
    | git\ (?:-C\ [\w./~-]+\ )? (?: status|log|diff|show|blame|rev-parse|ls-files|grep
                                  | branch\ --show-current )
    | gh\ (?:pr|issue|run)\ (?:view|list|diff|checks|watch)
    | gh\ api\ [\w/?=.-]+ (?: \ --paginate | \ (?:--jq|-q)\ '[^']*' )* \s* (?:2>\S+\s*)? $
    | curl\ (?:-[sSfi]+\ )* (?:http://)? localhost:[\w/.-]+ \s*$
) (?:\s|$)"""
# Steps that may change files, but that no rule pauses.
UNGATED_STEP = r"""(?x) \s* (?:
      git\ (?: add|commit )
    | git\ (?: fetch|pull|merge|rebase|checkout\ -b|switch\ -c ) (?:\ \w[\w./-]*)* \s*$
    | (?: uv\ run\ | poetry\ run\ | npx\ | python3?\ -m\ )?
      (?: pytest|ruff|mypy|jest|vitest|eslint|prettier|tsc )
    | (?: cargo|go )\ (?: test|build|check|clippy|vet )
    # Inline Python that starts no program, and names none of the clients' folders.
    | python3?\ -c? (?! [\s\S]*? (?: process|system|popen|exec|spawn
                                  | \.claude|\.codex|\.copilot|\.git ) )
) (?:\s|$)"""
PATH_FIELDS = ("file_path", "notebook_path")


@cache
def config_in(folder: str) -> Config:
    """Return today's settings for a working folder."""
    return read_config([project_root(folder), folder] if folder.startswith("/") else [])


@cache
def default_config() -> Config:
    """Return the default settings. The kind of a past pause must not depend on today's."""
    return default_settings()


@cache
def step_pattern(pattern: str) -> re.Pattern[str]:
    """Compile a pattern once. The lookup in `re`'s own cache would cost more than the match."""
    return re.compile(pattern)


def plain_steps(command: str) -> list[tuple[str, str]] | None:
    """Split a line into steps, each with the operator after it. None: it needs the real parser."""
    steps, position = [], 0
    while position < len(command):
        found = step_pattern(PLAIN_STEP).match(command, position)
        if not found:
            return None
        steps.append((found["words"], found["operator"]))
        position = found.end()
    return steps


def plainly_reads(command: str) -> bool:
    """Whether a line can be seen to change nothing, without parsing it."""
    steps = plain_steps(command)
    reading = step_pattern(READING_STEP)
    return bool(steps) and all(reading.match(words) for words, _ in steps or ())


def without_harmless_steps(command: str) -> str:
    """Remove the harmless steps of a line, except those that are piped into a step that stays."""
    steps = plain_steps(command)
    if steps is None:
        return command
    reading, ungated = step_pattern(READING_STEP), step_pattern(UNGATED_STEP)
    kept: list[str] = []
    feeds_kept_step = False
    for words, operator in reversed(steps):
        feeds_kept_step = feeds_kept_step and (operator == "|" or not words.strip())
        if feeds_kept_step:
            kept.append(words + operator)
        elif words.strip() and not reading.match(words) and not ungated.match(words):
            kept.append(words.strip() + "\n")
            feeds_kept_step = True
    return "".join(reversed(kept)).strip()


@lru_cache(maxsize=4000)
def field_findings(tool: str, name: str, value: str, folder: str, config: Config) -> list[Finding]:
    """Judge a call by one field. Agents repeat their commands, and edit the same files again."""
    return judge_call(tool, {name: value}, folder, config).findings


@cache
def has_patterns(config: Config) -> bool:
    """Whether a config has `commands`, which can gate steps that are otherwise harmless."""
    return any(entry.key == "commands" for entry in config.entries())


def command_findings(tool: str, command: str, folder: str, config: Config) -> list[Finding]:
    if tool != "PowerShell" and not has_patterns(config):
        rest = without_harmless_steps(command)
        if not rest or not field_findings(tool, "command", rest, folder, config):
            return []
    return field_findings(tool, "command", command, folder, config)


def all_findings(event: Event, config: Config) -> list[Finding]:
    if event.name in SHELL_TOOLS:
        return command_findings(event.name, shell_field(event, "command"), event.folder, config)
    for name in PATH_FIELDS:
        if name in event.input and not event.name.startswith("mcp__"):
            return field_findings(event.name, name, string(event.input[name]), event.folder, config)
    return judge_call(event.name, event.input, event.folder, config).findings


def findings_of(event: Event, config: Config) -> list[Finding]:
    """Return what the gate would act on in a call. A discard that it only saves is left out."""
    return [
        finding
        for finding in all_findings(event, config)
        if finding.verdict != "pass" and (finding.rule, finding.verdict) != ("discard", "scan")
    ]
