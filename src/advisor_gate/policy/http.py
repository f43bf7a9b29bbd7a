"""One HTTP request, whether curl, wget, `gh api` or `glab api` makes it."""

from __future__ import annotations

from advisor_gate.base.files import base_name
from advisor_gate.base.text import UNKNOWN, has_any, nth
from advisor_gate.policy.hosts import is_this_machine
from advisor_gate.policy.posts import Post, posted_files
from advisor_gate.shell.invocations import Invocation
from advisor_gate.shell.options import Options
from advisor_gate.shell.ssh import bare_host
from advisor_gate.shell.walker import Walker

BODY_OPTIONS = """-d --data --data-raw --data-binary --data-urlencode --json -F --form --form-string --post-data
    --body-data"""
CURL_OPTIONS = "-X --request --method -H --header -u --user -o --output -w -A -m -b -c -e -x --url"
API_FIELDS = "-f --raw-field -F --field --form"
API_OPTIONS = "-X --method -H --header -q --jq -t --template -p --preview --cache --hostname"
# Parts of the addresses to which a request sends a chat message or a mail.
MESSAGE_ADDRESSES = """hooks.slack.com/ slack.com/api/chat. slack.com/api/files. discord.com/api/ discordapp.com/api/
    .webhook.office.com/ .logic.azure.com chat.googleapis.com/ ntfy.sh/ api.pushover.net/ api.sendgrid.com/v3/mail
    api.resend.com/emails api.mailgun.net/ api.postmarkapp.com/email /messages.json /send/m.room.message""".split()


class HttpCall:
    def __init__(self, call: Invocation) -> None:
        self.is_api = call.program in ("gh", "glab")
        body, upload = (
            (API_FIELDS, "--input") if self.is_api else (BODY_OPTIONS, "-T --upload-file --post-file --body-file")
        )
        valued = f"{API_OPTIONS if self.is_api else CURL_OPTIONS} {body} {upload}"
        options = Options(call.args[1:] if self.is_api else call.args, valued)
        self.fields = options.values(body)
        self.raw_fields = options.values("-f --raw-field") if self.is_api else []  # in which `@` reads no file
        quoted = [field for field in self.fields if field not in self.raw_fields and "@" in field[:100]]
        files = [field[1:] if field.startswith("@") else field.partition("=@")[2] for field in quoted]
        self.files = list(filter(None, options.values(upload) + files))
        has_body = (self.fields or self.files) and not options.has("-G --get")
        self.method = options.value("-X --request --method").upper() or ("POST" if has_body else "GET")
        urls = [word for word in options.operands if "://" in word]
        self.url = options.value("--url") or nth(urls) or nth(options.operands, 0 if self.is_api else -1)
        self.host = "" if self.is_api or is_this_machine(bare_host(self.url)) else bare_host(self.url)
        self.writes = self.method not in ("GET", "HEAD", "OPTIONS")

    def forge_route(self) -> str:
        """The route in GitHub's or GitLab's API, if that is where it goes."""
        if self.is_api:
            return self.url.strip("/")
        path = self.url.rpartition("://")[2].partition("/")[2]
        is_api_host = has_any(self.host.lower(), ("api.github.com", "uploads.github.com", "github_api", "ci_api_v4"))
        is_api_path = (
            path.startswith(("api/v3/repos/", "api/v4/projects/")) or "git" in self.host and path.startswith("api/")
        )
        return path.strip("/") if self.host and (is_api_host or is_api_path) else ""

    def is_message(self) -> bool:
        """A variable says by its name that it holds a webhook. Telegram sends on a GET too."""
        url = self.url.lower()
        is_hook = url.startswith(UNKNOWN) and has_any(self.host.lower(), ("hook", "slack", "discord", "teams"))
        is_bot = self.host == "api.telegram.org" and base_name(url.partition("?")[0]).startswith(
            ("send", "edit", "delete")
        )
        return is_bot or self.writes and (is_hook or has_any(url, MESSAGE_ADDRESSES))


def http_call(call: Invocation) -> HttpCall | None:
    is_api = call.program in ("gh", "glab") and nth(call.args) == "api"
    return HttpCall(call) if (is_api or call.program in ("curl", "wget")) and "--help" not in call.args else None


def message_post(http: HttpCall, call: Invocation, walker: Walker) -> Post:
    """A token among the fields is how the sender signs in, and no part of the text."""
    text = "\n".join(
        [
            *(field for field in http.fields if not field.startswith("token=")),
            http.url.partition("?text=")[2],
            call.stdin,
        ]
    )
    return Post(
        "", "delete" if http.method == "DELETE" else "message", "", text, posted_files(http.files, text, call, walker)
    )
