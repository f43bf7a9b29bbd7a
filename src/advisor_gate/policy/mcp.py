"""Which tools of an MCP server reach people or change a database. All others pass."""

lazy from typing import Any

from advisor_gate.base.fast_stdlib import mapping, string, to_json
from advisor_gate.base.text import has_any, nth, split_at, words_of
from advisor_gate.policy.posts import NOUNS, Post

MCP_READS = set(
    "get list search read download compare diffs find view whoami fetch summarize".split()
)
MCP_WRITES = {
    "create",
    "add",
    "update",
    "save",
    "delete",
    "remove",
    "submit",
    "publish",
    "write",
    "mark",
    "manage",
}
MCP_QUIET = set(
    "label labels assignees rerun retry reaction emoji authenticate resolve unresolve pending draftnote".split()
)
MCP_PLACES = ("owner", "repo", "project_id", "id", "method", "branch")
MCP_NUMBERS = ("pullNumber", "issue_number", "merge_request_iid", "issue_iid", "iid", "tag_name")
MCP_TRIAGE = {
    "labels",
    "assignees",
    "milestone",
    "reaction",
    "comment_id",
    *MCP_PLACES,
    *MCP_NUMBERS,
}
MESSAGE_SERVERS = set(
    """slack discord teams msteams telegram whatsapp mattermost zulip twilio imessage gmail mail email outlook resend
    sendgrid linear jira atlassian asana trello clickup shortcut youtrack monday zendesk intercom""".split()
)
SENDING_WORDS = set("send post reply forward create delete trash schedule invite".split())
DATABASE_WORDS = set(
    "pg db d1 postgres supabase neon database bigquery redshift snowflake clickhouse planetscale".split()
)


class McpCall:
    """Claude Code and Codex name a tool `mcp__SERVER__TOOL`, and Copilot `SERVER-TOOL`. Either part may hold a dash."""

    def __init__(self, tool: str, fields: dict[str, Any]) -> None:
        if tool.startswith("mcp__"):
            server, _, self.name = tool.rpartition("__")
        elif words_of(tool.rpartition("-")[2])[
            1:
        ]:  # the last part is a whole name, as `create_issue` is
            server, _, self.name = tool.rpartition("-")
        else:
            server, _, self.name = tool.partition("-")
        self.fields = fields
        self.server = server.lower()
        name = "_".join(words_of(f"{self.name}_{string(fields.get('method'))}"))
        for long, short in (
            ("merge_request", "pr"),
            ("pull_request", "pr"),
            ("draft_note", "draftnote"),
        ):
            name = name.replace(long, short)
        self.words = split_at("_", name) if server else []
        self.only_reads = (
            not MCP_READS.isdisjoint(self.words)
            and nth(self.words) not in MCP_WRITES | SENDING_WORDS
            and "write" not in self.words
        )

    def forge_post(self) -> Post | None:
        """A tool of GitHub or GitLab pauses unless it is known to read, or to notify nobody."""
        words, fields = self.words, self.fields
        if (
            not has_any(f"{self.server} {nth(words)}", ("github", "gitlab"))
            or self.only_reads
            or self.is_quiet()
        ):
            return None
        repository = "/".join(
            str(fields[key]) for key in ("owner", "repo", "project_id") if key in fields
        )
        verb = nth([word for word in ("merge", "create", "update") if word in words]).replace(
            "update", "edit"
        )
        if {"comment", "reply", "note"} & set(words) and words[0] in (
            "add",
            "create",
            "save",
            "reply",
        ):
            verb = "comment"
        return Post(
            nth([NOUNS[word] for word in words if word in NOUNS]),
            verb,
            repository.lower(),
            to_json(fields),
        )

    def is_quiet(self) -> bool:
        words, keys = self.words, self.fields.keys()
        if "submit" in words or "publish" in words or {"delete", "label"} <= set(words):
            return False
        is_triage = keys <= MCP_TRIAGE and bool(keys & {"labels", "assignees", "reaction"})
        is_draft = words == ["pr", "review", "write", "create"] and not self.fields.get("event")
        return is_triage or is_draft or not MCP_QUIET.isdisjoint(words)

    def message_post(self) -> Post | None:
        """A gateway names the service in the tool, as in `slack_send_message`. Confluence holds documents."""
        words = set(self.words)
        names = words if "send" in words else self.words[:1]
        reaches_people = (
            MESSAGE_SERVERS & {*words_of(self.server), *names} and "confluence" not in words
        )
        sends = words & SENDING_WORDS or (
            words & {"add", "save"} and words & {"comment", "message", "issue", "card"}
        )
        is_draft = "draft" in words and "send_draft" not in "_".join(self.words)
        if not reaches_people or not sends or self.only_reads or is_draft or words & MCP_QUIET:
            return None
        return Post(
            "", "delete" if words & {"delete", "trash"} else "message", "", to_json(self.fields)
        )

    def statements(self) -> str:
        """A search's query is no SQL, whatever it spells."""
        names = {*words_of(self.server), *self.words}
        is_database = (names & DATABASE_WORDS or "sql" in "".join(names)) and names.isdisjoint(
            ("search", "docs")
        )
        texts: list[str] = []
        for key, value in (self.fields | mapping(self.fields.get("params"))).items():
            if "sql" in key.lower() or (is_database and key in ("query", "statement")):
                texts += map(string, value if isinstance(value, list) else [value])
        return ";".join(texts)
