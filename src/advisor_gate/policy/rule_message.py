"""The rule `message`: mail programs, and requests to chat and mail services. See also mcp.py."""

from advisor_gate.base.files import base_name
from advisor_gate.base.text import UNKNOWN, has_any
from advisor_gate.policy.http import HttpCall
from advisor_gate.policy.posts import Post, posted_files, recipients_in
from advisor_gate.policy.tool_matching import tool_options
from advisor_gate.shell.invocations import Invocation
from advisor_gate.shell.walker import Walker

# Parts of the addresses to which a request sends a chat message or a mail.
MESSAGE_ADDRESSES = """hooks.slack.com/ slack.com/api/files.upload slack.com/api/files.complete
    /hooks/ discord.com/api/ discordapp.com/api/ .webhook.office.com/ .logic.azure.com
    chat.googleapis.com/ ntfy.sh/ api.pushover.net/ api.sendgrid.com/v3/mail api.resend.com/emails
    api.mailgun.net/ api.postmarkapp.com/email /messages.json /send/m.room.message
    /messages/send /sendmail smtp:// smtps://""".split()
SENDING_METHODS = ("send", "post", "schedule", "edit", "update", "delete")


def is_message(http: HttpCall) -> bool:
    """Whether a request sends a chat message or a mail."""
    url = http.url.lower().partition("?")[0]
    if not http.host:
        return False
    if http.host == "api.telegram.org" or "slack.com/api/chat." in url:  # these send on a GET too
        return base_name(url).removeprefix("chat.").startswith(SENDING_METHODS)
    is_hook_variable = url.startswith(UNKNOWN) and has_any(
        http.host.lower(), ("hook", "slack", "discord", "teams")
    )
    return http.writes and (is_hook_variable or has_any(url, MESSAGE_ADDRESSES))


def request_message(http: HttpCall, step: Invocation, walker: Walker) -> Post:
    """Return what a request sends. A `token` field signs the sender in, so it is left out."""
    bodies = [body for body in http.bodies if not body.startswith("token=")]
    text = "\n".join([*bodies, http.url.partition("text=")[2], step.stdin])
    return Post(
        "message",
        "delete" if http.method == "DELETE" else "message",
        text,
        bodies=bodies,
        files=posted_files(http.files, text, step, walker),
        recipients=http.recipients + recipients_in(text),
    )


def mail_post(step: Invocation, words: list[str], walker: Walker) -> Post:
    """Return what a mail program sends. `words` are the subcommands that its row matched."""
    options = tool_options(step)
    bodies = [*options.values("-s --subject --body --body-html --json"), step.stdin]
    text = "\n".join(bodies)
    files = posted_files(options.values("--body-file"), text, step, walker)
    # For mail, -a adds a header on some systems and a file on others.
    attachments = [name for name in options.values("-a -A --attach") if ": " not in name]
    addresses = options.values("--to --cc --bcc -c -b")
    if step.program == "git":
        attachments += options.operands[len(words) :]
    else:
        addresses += options.operands
    # The mail's own header may name more, up to its first empty line.
    mail = step.stdin + "".join(map(walker.files.read_fully, files))
    header = mail.replace("\r", "").partition("\n\n")[0]
    recipients = recipients_in(f"to: {', '.join(addresses)}\n{header}")
    return Post(
        "message",
        "message",
        text,
        bodies=bodies,
        files=files,
        attachments=attachments,
        recipients=recipients,
    )
