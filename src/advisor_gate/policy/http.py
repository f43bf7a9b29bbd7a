"""One HTTP request, whether curl, wget, `gh api` or `glab api` makes it."""

from advisor_gate.base.text import UNKNOWN, has_any, nth
from advisor_gate.policy.hosts import is_this_machine
from advisor_gate.shell.invocations import Invocation
from advisor_gate.shell.options import Options
from advisor_gate.shell.ssh import bare_host

BODY_OPTIONS = """-d --data --data-raw --data-binary --data-urlencode --json -F --form --form-string --post-data
    --body-data"""
CURL_OPTIONS = "-X --request --method -H --header -u --user -o --output -w -A -m -b -c -e -x --proxy --oauth2-bearer --url"
API_FIELDS = "-f --raw-field -F --field --form"
API_OPTIONS = "-X --method -H --header -q --jq -t --template -p --preview --cache --hostname"


def address_among(operands: list[str]) -> str:
    """The others are the values of options that no table knows."""
    named = [
        word
        for word in operands
        if word.startswith(UNKNOWN) or (has_any(word, ".:/") and word.strip("0123456789."))
    ]
    return nth([word for word in operands if "://" in word] or named or operands)


class HttpCall:
    def __init__(self, step: Invocation) -> None:
        self.is_api = step.program in ("gh", "glab")
        body, upload = (
            (API_FIELDS, "--input")
            if self.is_api
            else (BODY_OPTIONS, "-T --upload-file --post-file --body-file")
        )
        value_options = f"{API_OPTIONS if self.is_api else CURL_OPTIONS} {body} {upload}"
        options = Options(step.args[1:] if self.is_api else step.args, value_options)
        self.fields = options.values(body)
        self.raw_fields = (
            options.values("-f --raw-field") if self.is_api else []
        )  # in which `@` reads no file
        quoted = [
            field for field in self.fields if field not in self.raw_fields and "@" in field[:100]
        ]
        files = [
            field[1:] if field.startswith("@") else field.partition("=@")[2] for field in quoted
        ]
        self.files = list(filter(None, options.values(upload) + files))
        has_body = (self.fields or self.files) and not options.has("-G --get")
        self.method = options.value("-X --request --method").upper() or (
            "POST" if has_body else "GET"
        )
        self.url = (
            nth(options.operands)
            if self.is_api
            else options.value("--url") or address_among(options.operands)
        )
        host = bare_host(self.url.partition("?")[0])
        self.host = "" if self.is_api or is_this_machine(host) else host
        self.writes = self.method not in ("GET", "HEAD", "OPTIONS")

    def forge_route(self) -> str:
        """The route in GitHub's or GitLab's API, if that is where it goes."""
        if self.is_api:
            return self.url.strip("/")
        path = self.url.partition(self.host or "/")[2].partition("/")[2]
        is_api_host = has_any(
            self.host.lower(), ("api.github.com", "uploads.github.com", "github_api", "ci_api_v4")
        )
        is_api_path = path.startswith(("api/v3/repos/", "api/v4/projects/")) or (
            "git" in self.host and path.startswith("api/")
        )
        return path.strip("/") if self.host and (is_api_host or is_api_path) else ""


def http_call(step: Invocation) -> HttpCall | None:
    is_api = step.program in ("gh", "glab") and nth(step.args) == "api"
    return (
        HttpCall(step)
        if (is_api or step.program in ("curl", "wget")) and "--help" not in step.args
        else None
    )
