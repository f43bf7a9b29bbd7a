"""Which tools of an MCP server reach people, or change a deployment or a database."""

lazy from typing import Any

from advisor_gate.base.fast_stdlib import mapping, string, to_json
from advisor_gate.base.text import is_among, nth, words_of
from advisor_gate.policy.posts import BODY_FIELDS, NOUNS, Post, recipients_in

# ---- Words in a tool's name
MCP_READS = "get list search read reader download compare diffs find view whoami fetch summarize"
MCP_SENDS = "send post reply forward create delete trash schedule invite "
MCP_WRITES = MCP_SENDS + "add update save remove submit publish write mark manage "
MCP_QUIET = """label labels assignees rerun retry reaction emoji authenticate resolve unresolve
    pending draftnote"""
FORGE_CHANGES = MCP_WRITES + "merge push fork accept approve close edit assign request trigger run"
HOSTING_CHANGES = """deploy redeploy reset delete destroy remove drop purge merge rebase rollback
    promote pause restore restart scale"""
# What a tool acts on, where its server's name does not say.
MESSAGE_NOUNS = """message messages email emails mail gmail sms dm issue issues ticket comment reply
    forward draft"""
HOSTED_NOUNS = """deploy redeploy deployment project site edge branch bucket database cluster
    namespace worker"""
# A tool whose name ends in one of these sets something up, as `create_email_template` does.
SETUP_NOUNS = "template filter rule type folder view queue"

# ---- Words in a server's name, or in a tool's where a gateway puts the service there
MESSAGE_SERVERS = """slack discord teams msteams telegram whatsapp mattermost zulip twilio imessage
    gmail mail email outlook resend sendgrid linear jira atlassian asana trello clickup shortcut
    youtrack monday zendesk intercom"""
HOSTING_SERVERS = """supabase neon planetscale vercel netlify cloudflare railway render heroku fly
    flyctl firebase aws awslabs azure gcloud gcp digitalocean kubernetes k8s kubectl helm"""
DATABASE_SERVERS = """pg db d1 postgres supabase neon database bigquery redshift snowflake
    clickhouse planetscale *sql*"""
# These keep their work on this machine, or in a document.
PRIVATE_SERVERS = """git commit memory filesystem ide beads serena browser playwright chrome
    confluence agent agents ollama"""

# ---- Names of a call's fields
MCP_NUMBERS = "pullNumber issue_number merge_request_iid issue_iid iid tag_name".split()
MCP_TRIAGE = "labels assignees reaction".split()
MCP_PLACES = "owner repo project_id id method branch milestone comment_id".split()


def names_any(words: list[str], choices: str) -> bool:
    return any(is_among(word, choices) for word in words)


def strings_in(value: object) -> list[str]:
    """Return the strings in a field that holds one, or a list of them."""
    return list(filter(None, map(string, value if isinstance(value, list) else [value])))


def split_tool_name(tool: str) -> tuple[str, str]:
    """Return a tool's server and its own name. The server is "" for a client's own tool.

    Claude Code and Codex write `mcp__SERVER__TOOL`, and Copilot `SERVER-TOOL`. Either part may
    hold a dash, so the last part is the name only if it has several words, as `create_issue` has.
    """
    server, _, name = tool.rpartition("__" if tool.startswith("mcp__") else "-")
    if server and "__" not in tool and len(words_of(name)) < 2:
        server, _, name = tool.partition("-")
    return server, name


class McpCall:
    """One call of a tool, judged by the words in the names of its server and of the tool."""

    def __init__(self, tool: str, fields: dict[str, Any]) -> None:
        server, self.name = split_tool_name(tool)
        self.fields = fields
        self.server = [*words_of(server), *words_of(server.lower())]  # `GitHub` is one word
        name = " ".join(words_of(f"{self.name}_{string(fields.get('method'))}"))
        name = name.replace("merge request", "pr").replace("pull request", "pr")
        name = name.replace("draft note", "draftnote").replace("create deployment", "deploy")
        self.phrase = name  # as in "create pr review"
        self.words = name.split() if server else []
        self.bodies = [string(fields[key]) for key in fields if key.lower().endswith(BODY_FIELDS)]
        is_write = is_among(nth(self.words), MCP_WRITES) or self.says("write")
        self.only_reads = self.says(MCP_READS) and not is_write

    def says(self, choices: str) -> bool:
        """Whether the tool's own name holds any of these words."""
        return names_any(self.words, choices)

    def is_on(self, services: str) -> bool:
        """Whether the server's name or the tool's holds any of these words."""
        return names_any(self.server + self.words, services)

    def forge_post(self) -> Post | None:
        """Return what a tool of GitHub or GitLab posts, unless it reads or notifies nobody."""
        if not self.is_forge() or self.only_reads or self.is_quiet():
            return None
        verb = nth([word for word in ("merge", "create", "update") if word in self.words])
        is_text = self.says("comment reply note") or self.fields.get("event") == "COMMENT"
        if is_text and self.says("add create save reply submit"):
            verb = "comment"
        is_comment = (is_text or self.says("issue discussion thread")) and not self.says(
            "delete remove merge transfer move copilot"
        )
        place = [self.fields[key] for key in ("owner", "repo", "project_id") if key in self.fields]
        return Post(
            "comment" if is_comment else "forge",
            verb.replace("update", "edit"),
            to_json(self.fields),
            noun=nth([NOUNS[word] for word in self.words if word in NOUNS]),
            bodies=self.bodies,
            repository="/".join(map(str, place)).lower(),
        )

    def is_forge(self) -> bool:
        """Whether the server is a forge's, or else the tool changes what a forge holds."""
        if self.is_on("*github* *gitlab*"):
            return True
        has_place = self.fields.keys() >= {"owner", "repo"} or "issue_iid" in self.fields
        is_forge_thing = has_place or self.says("pr gist repository") or self.phrase == "push files"
        return is_forge_thing and self.says(FORGE_CHANGES) and not self.is_on(PRIVATE_SERVERS)

    def is_quiet(self) -> bool:
        """Whether a forge's tool only triages, reacts, reruns or drafts."""
        if self.says("submit publish") or (self.says("delete") and self.says("label")):
            return False
        others = self.fields.keys() - {*MCP_PLACES, *MCP_NUMBERS}
        is_triage = bool(others) and others.issubset(MCP_TRIAGE)
        is_draft = self.phrase == "pr review write create" and not self.fields.get("event")
        return is_triage or is_draft or self.says(MCP_QUIET)

    def message_post(self) -> Post | None:
        """Return what a tool of a chat, mail or tracker service sends, creates or deletes."""
        is_draft = self.says("draft") and "send draft" not in self.phrase
        sends = self.says(MCP_SENDS) or (
            self.says("add save write") and self.says("comment message issue card")
        )
        if not sends or self.only_reads or is_draft or self.says(MCP_QUIET + " confluence"):
            return None
        is_setup = is_among(self.words[-1], SETUP_NOUNS) and not self.says("send")
        is_message = self.says(MESSAGE_NOUNS) and not is_setup and not self.is_on(PRIVATE_SERVERS)
        # A gateway puts the service first in a tool's name, and `send_slack_alert` has it later.
        service = self.words if self.says("send") else self.words[:1]
        if not is_message and not names_any(self.server + service, MESSAGE_SERVERS):
            return None
        envelope = {key: value for key, value in self.fields.items() if value not in self.bodies}
        return Post(
            "message",
            "delete" if self.says("delete trash") else "message",
            to_json(self.fields),
            bodies=self.bodies,
            attachments=strings_in(self.fields.get("attachments")),
            recipients=recipients_in(to_json(envelope)),
        )

    def changes_deployment(self) -> bool:
        """Whether a tool deploys, resets or deletes something at a hosting service."""
        if self.only_reads or self.says("status logs check plan preview docs"):
            return False
        is_hosted = self.says(HOSTED_NOUNS) and not self.is_on(PRIVATE_SERVERS)
        return self.says(HOSTING_CHANGES) and (is_hosted or self.is_on(HOSTING_SERVERS))

    def statements(self) -> str:
        """Return the SQL in the call's fields. A search's query is no SQL, whatever it spells."""
        is_database = self.is_on(DATABASE_SERVERS + " migration") and not self.is_on("search docs")
        texts: list[str] = []
        for key, value in (self.fields | mapping(self.fields.get("params"))).items():
            if "sql" in key.lower() or (is_database and key in ("query", "statement")):
                texts += strings_in(value)
        return ";".join(texts)
