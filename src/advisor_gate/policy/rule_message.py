"""The rule `message`: chat webhooks, bots and mail services that a request reaches. MCP tools are in mcp.py."""

lazy from collections.abc import Iterator

from advisor_gate.base.files import base_name
from advisor_gate.base.text import UNKNOWN, has_any
from advisor_gate.policy.findings import Context, Finding
from advisor_gate.policy.http import HttpCall
from advisor_gate.policy.posts import Post, posted_files
from advisor_gate.shell.invocations import Invocation

# Parts of the addresses to which a request sends a chat message or a mail.
MESSAGE_ADDRESSES = """hooks.slack.com/ slack.com/api/files.upload slack.com/api/files.complete /hooks/
    discord.com/api/ discordapp.com/api/
    .webhook.office.com/ .logic.azure.com chat.googleapis.com/ ntfy.sh/ api.pushover.net/ api.sendgrid.com/v3/mail
    api.resend.com/emails api.mailgun.net/ api.postmarkapp.com/email /messages.json /send/m.room.message""".split()


def is_message(http: HttpCall) -> bool:
    """A variable says by its name that it holds a webhook. Telegram and Slack send on a GET too."""
    url = http.url.lower().partition("?")[0]
    if not http.host:
        return False
    if http.host == "api.telegram.org" or "slack.com/api/chat." in url:
        return (
            base_name(url)
            .removeprefix("chat.")
            .startswith(("send", "post", "schedule", "edit", "update", "delete"))
        )
    is_hook = url.startswith(UNKNOWN) and has_any(
        http.host.lower(), ("hook", "slack", "discord", "teams")
    )
    return http.writes and (is_hook or has_any(url, MESSAGE_ADDRESSES))


def message_findings(context: Context, step: Invocation, http: HttpCall) -> Iterator[Finding]:
    """A token among the fields is how the sender signs in, and no part of the text."""
    fields = [field for field in http.fields if not field.startswith("token=")]
    text = "\n".join([*fields, http.url.partition("text=")[2], step.stdin])
    verb = "delete" if http.method == "DELETE" else "message"
    post = Post("", verb, "", text, posted_files(http.files, text, step, context.walker))
    yield context.finding("message", [step.program], step, target=http.host, post=post)
