"""The verb of a cloud or hosting tool, wherever it stands among the subcommands."""

from advisor_gate.base.text import has_any, nth
from advisor_gate.shell.programs import DATA_SUBCOMMANDS, RUN_WORDS

READING_VERBS = set(
    """list ls get describe show view info status inspect logs tail search check exists wait diff
    validate query scan lookup filter head help version whoami history preview plan read
    cat""".split()
)
LOCAL_VERBS = set(
    """login logout init new serve dev build pull download open ssh synth generate telemetry
    completion mcp skills""".split()
)
CHANGING_VERBS = set(
    """create add insert register provision allocate purchase invite grant authorize import upload
    put write push publish submit send deploy redeploy launch up apply sync install bootstrap
    release promote rollback revert restore update upgrade modify change edit patch set unset
    replace rename move resize scale migrate swap transfer rotate regenerate renew reset enable
    disable activate deactivate attach detach associate disassociate assign unassign tag untag lock
    unlock start stop restart reboot pause suspend resume cancel abort kill terminate failover
    reconcile execute approve reject accept revoke delete del remove rm rb mb destroy down drop
    purge clear flush uninstall deregister unregister deallocate undelete bulk cp copy mv rsync
    refresh clone subscribe unsubscribe complete confirm switchover recover bind unbind reimage
    shutdown power rebuild fork trigger retry rerun upsert prune boot setup buy ch distribute
    unpublish undeploy extend cordon invoke invalidate killall on off""".split()
)
KNOWN_VERBS = {*READING_VERBS, *LOCAL_VERBS, *CHANGING_VERBS, *RUN_WORDS, *DATA_SUBCOMMANDS}
KNOWN_VERBS -= {"dev", "preview"}  # more often the name of a stage
# These also name a group of commands, as in `scale show` and `logs delete`.
ALSO_NOUNS = """logs scale lock rollback promote release tag restore import upgrade migrate transfer
    query build preview plan trigger copy move set bulk""".split()


def verb_in(word: str) -> str:
    """Return the verb in a word such as `batch-delete-image` or `apps:destroy`, or else ""."""
    if has_any(word, "/.= "):
        return ""
    for segment in reversed(word.split(":")):
        name = segment.removeprefix("batch-").removeprefix("admin-").removeprefix("transact-")
        first, dash, _ = name.partition("-")
        if dash and first == "run":
            return "start"
        if first in READING_VERBS or first in CHANGING_VERBS or (first in LOCAL_VERBS and not dash):
            return first
    return ""


def verb_row(operands: list[str], start: int) -> dict[str, list[str]]:
    """Judge a command by its first verb from `start` on. Returns a row, as `tool_rows` does."""
    for index, word in enumerate(operands[start:8], start):
        verb, rest = verb_in(word), operands[index + 1 :]
        may_be_noun = word in ALSO_NOUNS or ("-" in word and ":" not in word)
        verb_follows = nth(rest) in READING_VERBS or nth(rest) in CHANGING_VERBS
        if not verb or (may_be_noun and verb_follows):
            continue
        uploads = len(rest) > 1 and "://" in rest[-1]
        downloads = verb in ("cp", "sync", "rsync") and "://" in "".join(rest) and not uploads
        if verb in LOCAL_VERBS or downloads:
            return {"quiet": []}
        return {"reads" if verb in READING_VERBS else "deploy": operands[: index + 1]}
    return {}
