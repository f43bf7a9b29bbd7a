"""advisor-gate: a Claude Code hook that asks for a review before anything irreversible.

Reads   the tool call on stdin; its config files; ~/.ssh/config and the kubeconfig; the session's
        transcript; the scripts and task files that a command names; the files that the command
        would commit, post, publish or discard.
Writes  its answer to stdout; markers in ~/.claude/advisor-gate (ids, times and sha256 hashes, but
        no text); copies of uncommitted files that a command is about to discard, in
        ~/.claude/advisor-gate/saved (only you can read them; kept for 14 days, 2 GB in all);
        scratch repositories in $TMPDIR while it asks git; its bytecode and the folder of its
        Python, in ~/.cache/advisor-gate.
Runs    git and nothing else: read-only, offline, and with none of the programs that a repository
        can configure.

After the launcher, each section below is one module, and uses only those before it.

    base/      paths, JSON, masking, questions to git
    shell/     text -> syntax -> what could run, and where
    policy/    the config and the rules -> findings
    session/   the transcript -> events, reviews, runs of checks
    brief/     findings -> facts and warnings about what goes out
    hook/      markers, the decision, each client's protocol

`./gate.py explain 'COMMAND'` shows the steps for one command.
"""

import sys
lazy import posix  # advisor-gate needs Python 3.15 or later

if __name__ == "__main__":
    # Drop this folder from the path, so that a neighbour such as json.py cannot shadow the library.
    sys.path[:] = [
        folder for folder in sys.path if not posix.access(folder + "/gate.py", posix.F_OK)
    ]
