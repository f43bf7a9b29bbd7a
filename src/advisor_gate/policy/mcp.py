"""Which tools of an MCP server reach people."""

from __future__ import annotations

from typing import TYPE_CHECKING

from advisor_gate.base.stand_ins import string, to_json
from advisor_gate.base.text import nth, split_at
from advisor_gate.policy.posts import NOUNS, Post

if TYPE_CHECKING:
    from typing import Any

MCP_READS = {"get", "list", "search", "read", "download", "compare", "diffs", "find", "view", "whoami"}
MCP_WRITES = {"create", "add", "update", "save", "delete", "remove", "submit", "publish", "write", "mark", "manage"}
MCP_QUIET = set("label labels assignees rerun retry reaction emoji resolve unresolve pending draftnote".split())
MCP_PLACES = ("owner", "repo", "project_id", "id", "method", "branch")
MCP_NUMBERS = ("pullNumber", "issue_number", "merge_request_iid", "issue_iid", "iid", "tag_name")
MCP_TRIAGE = {"labels", "assignees", "milestone", "reaction", "comment_id", *MCP_PLACES, *MCP_NUMBERS}


def mcp_words(tool: str, fields: dict[str, Any]) -> list[str]:
    """The words in the name and the method of a GitHub or GitLab server's tool; none for any other tool."""
    server, _, name = tool.rpartition("__")
    if not server.startswith("mcp__") or "github" not in server.lower() and "gitlab" not in server.lower():
        return []
    snake = "".join("_" + char.lower() if char.isupper() else char for char in f"{name}_{string(fields.get('method'))}")
    for long, short in (("merge_request", "pr"), ("pull_request", "pr"), ("draft_note", "draftnote")):
        snake = snake.replace(long, short)
    return split_at("_-", snake)


def mcp_reads(words: list[str]) -> bool:
    return not MCP_READS.isdisjoint(words) and nth(words) not in MCP_WRITES and "write" not in words


def mcp_is_quiet(words: list[str], fields: dict[str, Any]) -> bool:
    if "submit" in words or "publish" in words or {"delete", "label"} <= set(words):
        return False
    is_triage = fields.keys() <= MCP_TRIAGE and bool(fields.keys() & {"labels", "assignees", "reaction"})
    is_draft = words == ["pr", "review", "write", "create"] and not fields.get("event")
    return is_triage or is_draft or not MCP_QUIET.isdisjoint(words)


def mcp_post(words: list[str], fields: dict[str, Any]) -> Post | None:
    """A tool pauses unless it is known to read, or to notify nobody."""
    if not words or mcp_reads(words) or mcp_is_quiet(words, fields):
        return None
    repository = "/".join(str(fields[key]) for key in ("owner", "repo", "project_id") if key in fields)
    verb = nth([word for word in ("merge", "create", "update") if word in words]).replace("update", "edit")
    if {"comment", "reply", "note"} & set(words) and words[0] in ("add", "create", "save", "reply"):
        verb = "comment"
    return Post(nth([NOUNS[word] for word in words if word in NOUNS]), verb, repository.lower(), to_json(fields))
