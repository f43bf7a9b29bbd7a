"""The sentences that the model or the user reads."""

from __future__ import annotations

from advisor_gate.base.limits import MAX_COMMAND, MAX_COMMANDS, MAX_COMMITS, MAX_DEPTH, MAX_SCRIPT

BLOCK_PREFIX = "Advisor gate: this command"
NO_REVIEW_PREFIX = "Advisor gate: no review"
HARD_PREFIX = "BLOCKED:"
WARNING_PREFIX = "WARNING:"
SENTENCES = {
    # The block, and how to get past it
    "block": BLOCK_PREFIX + " needs a review first. No part of it ran.",
    "new facts": "This is NEW since the last block, so no earlier review covers it:",
    "asked for": "First: did the user ask for this, and does it show nothing private?",
    "any": "Have it reviewed by the advisor if you have one, else by a read-only subagent (wait for it; its last line "
    "must be `Verdict: ship` or `Verdict: fix`), else by yourself. Fix what is found. {delivery}",
    "independent": "Have it reviewed by the advisor if you have one, else by a read-only subagent (wait for it; its "
    "last line must be `Verdict: ship` or `Verdict: fix`). Fix what is found, then retry the identical call in a new "
    "message. If neither is available, leave it undone and say so.",
    "trust": "Review the change, the test evidence and the risks: with the advisor if you have one, else with a "
    "read-only subagent, else yourself. Fix what is found, then repeat the identical call.",
    "by description": "Then retry the identical command with the findings in its `description` field:\n"
    "Changed: <what goes out>\nTests: <what was run, and the result>\nRisks: <what could go wrong>",
    "by echo": "Then run this as a separate shell call, filled in, and after it retry the identical call:\n"
    "echo 'Changed: <what goes out> Tests: <what was run, and the result> Risks: <what could go wrong>'",
    "series": "After this one, further comments and replies in this repository pass at once for ten minutes, if each "
    "has its own written review and no warning.",
    "no review": NO_REVIEW_PREFIX + " that counts was seen since this call was blocked, so it did not run.",
    "same message": "It looks like a repeat within one message, sent before the denial was read. Write the review now.",
    "raced": "Another call has just used the one release that its block allowed. It has probably run: check first.",
    "lacks": "The written review lacks: {labels}. A placeholder is no finding.",
    "unnamed": "These warnings are neither fixed nor named in a written review:",
    "advisor failed": "The advisor call returned an error, which is no review.",
    "reviewer running": "The reviewer subagent has not finished: wait for its result.",
    "verdict fix": "The reviewer did not say `Verdict: ship`. Fix what it found, or say in your review why not.",
    "outdated": "The earlier review does not count: something may have changed since, or it released another call.",
    "not independent": "Your own review does not count under this configuration. A review in this same message is not "
    "visible yet: if there was one, just retry.",
    "no transcript": "The configuration asks for an independent review, and the gate has no transcript of this "
    "session in which to see one. Leave it undone and tell the user.",
    # What was found: one sentence for each rule
    "found": "Found {action} [{rule}], which {effect}.",
    "push": "sends commits to a remote",
    "default-branch": "lands on the default branch, or on one that git cannot name",
    "force-push": "forces an update, or one that git cannot foresee",
    "forge": "notifies people or cannot be undone",
    "prod": "may change production host {host}",
    "discard": "may throw away work",
    "publish": "publishes what cannot be taken back",
    "deploy": "changes what is deployed",
    "database": "can wipe a database. Which database will it reach? Check the URL or the config that it reads",
    "self": "changes the gate, its state or the client's settings",
    "commands": "the gate's configuration names",
    "runner": "must go through the project's runner",
    "reset-hard": "destroys uncommitted work. Only the user may ask for that",
    "limit": "was not read",
    "too long": f"a command past the limit of {MAX_COMMAND >> 20} MB",
    "too deep": f"a command nested past the limit of {MAX_DEPTH} levels",
    "too many commands": f"a line past the limit of {MAX_COMMANDS:,} commands",
    "too much work": "a command that expands past the limit on work",
    "fault": "a command that mentions a gated action, and made the gate fail",
    "guessed": "The gate could not read this text exactly, and went by the words in it.",
    "more findings": "And {count} more.",
    # Facts. `about` is what a group of them shares, and `items` lists them
    "destination": "To {about}: {items}.",
    "tags": "Tags to {about}, of which it may already have some: {items}.",
    "no destination": "git cannot say where this lands, so the commits below are a guess from HEAD.",
    "default": "It lands on the DEFAULT branch: {items}.",
    "forces": "It FORCES the update of {items}.",
    "deletes": "It DELETES {items} on the remote.",
    "overwrites": "It overwrites {commits} on the remote: {items}",
    "outgoing": "Outgoing to {about} (as last fetched), {commits}: {items}",
    "nothing outgoing": "{about} has all of it, as of the last fetch.",
    "request": "The request holds {commits} against {about}: {items}",
    "files": "{files} changed: {items}",
    "lines": "New to the remote: {about}(+)",
    "too many": f"Only the newest {MAX_COMMITS} of {{about}} commits are listed and scanned.",
    "scan limit": "The scan for warnings reached its limit, so not all was scanned: {items}",
    "commits first": "The same command commits first.",
    "pending": "Pending changes: {items}",
    "moves": "Earlier steps may edit, commit or move HEAD, so more may go out: {items}",
    "checked out": "It goes by what is checked out here, unless it names something else: {items}",
    "uncommitted": "Uncommitted, and may be part of it: {items}",
    "repository": "Repository: {items}",
    "text": "Text to be posted, from {items}",
    "text unknown": "Some text, in {items}, is not known until the command runs.",
    "lost": "It would lose: {items}",
    "lost unknown": "The gate cannot tell what would be lost: look before you retry.",
    "paths": "It changes: {items}",
    "unanswered": "git gave no answer about {about}, so facts are missing: look for yourself.",
    "text advice": "Check each claim in the text against the code.",
    "restart advice": "Compare the service's start time with its config's, so that no forgotten edit goes live.",
    "no tests": "Tests: no test command was seen for this repository.",
    "tests here": "Tests: this command runs {items} itself, so there is no result yet.",
    "tests": "Tests: the last run was {items}{about}",
    "passed": ", and it passed{summary}.",
    "failed": ", and it FAILED{summary}.",
    "hidden": ". Its exit status is hidden, and its output shows no outcome.",
    "unfinished": ". The transcript shows no result for it.",
    "edited": " Files may have been edited after it.",
    # Warnings
    "warning": WARNING_PREFIX + " {subject} {trouble}. Fix that, or name {subject} in the written review.",
    "credential": "holds a credential ({about})",
    "posted credential": "is a credential in the text to be posted",
    "secret name": "is named like a file of SECRETS",
    "conflict": "holds conflict markers",
    "large": "is a new file of more than 10 MB",
    "erases": "wrote commits that this erases from the remote",
    "run failed": "FAILED when it last ran",
    "more warnings": "like these are not shown",
    # Hard blocks and questions
    "hard reset": HARD_PREFIX + " {action} destroys uncommitted work, and only the user may run it. No part of this "
    "command ran. Do not reach for an equivalent such as `git checkout -- .`, `git restore` or `git clean`. Use "
    "`git stash` to set changes aside, or `git reset --keep` to move the branch; otherwise ask the user.",
    "runner only": HARD_PREFIX + " in this project, git goes through its runner. No part of this command ran.",
    "use runner": "Use: {runner} git {arguments}",
    "use committer": 'Use: {committer} "<message>" <files>',
    "same arguments": "{subcommand} <the same arguments>",
    "consent": "The runner guards `git {subcommand}`: it needs RUNNER_THE_USER_GAVE_ME_CONSENT=1, which you may set "
    "only with the user's real consent.",
    "forbidden": HARD_PREFIX + " the gate's configuration forbids this. No part of it ran. Do not work around it: ask "
    "the user.",
    "ask": "Advisor gate: this needs the user's approval.",
    "cannot ask": HARD_PREFIX + " this needs the user's approval, which the gate cannot ask for in this client. No "
    "part of it ran. Do not work around it: ask the user to do it.",
    # To the user
    "bad config": "advisor-gate: {path}: {cause}. That part is ignored, and the defaults stay in force.",
    "not json": "not valid JSON: {error}",
    "not utf-8": "not UTF-8 text (it looks like UTF-16); save it as UTF-8",
    "unreadable": f"not a readable file of at most {MAX_SCRIPT >> 10} KB",
    "not an object": "{name} must be a JSON object",
    "not a list": '"prod_hosts" must be a list of host patterns, such as ["prod-*"]',
    "not a host": '{value} can never match a host; use a name or a glob, such as "prod-*"',
    "unknown": "unknown {role} {value}; {advice}",
    "did you mean": 'did you mean "{word}"?',
    "one of": "use one of: {words}",
    "fixed rule": '"reset-hard" cannot be configured',
    "empty pattern": 'a pattern in "commands" is empty',
    "ignored": "ignored, because a project's config can only tighten: {line}",
    "no state": "The gate cannot keep its markers in {folder}: {cause}.",
    "not yours": "it belongs to another user",
    "internal error": "advisor-gate: internal error ({error}). Commands that mention a gated action pause for review.",
    "help": """\
usage: gate.py explain [--json] COMMAND   show what the gate finds in a command, and what it would answer
       gate.py --version
       gate.py < PAYLOAD                  run as a PreToolUse hook

advisor-gate blocks a push, a pull request, a comment or a production change once, asks for a review, and lets the
retry through. `explain` runs nothing and leaves no marker. The config is ~/.claude/advisor-gate.json.
""",
}


def say(key: str, **details: object) -> str:
    """One of the sentences, filled in."""
    return SENTENCES[key].format(**details)
