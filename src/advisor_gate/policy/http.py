"""One HTTP request, whether curl, wget, `gh api` or `glab api` makes it."""

from advisor_gate.base.text import UNKNOWN, has_any, nth
from advisor_gate.policy.hosts import is_this_machine
from advisor_gate.policy.posts import BODY_FIELDS
from advisor_gate.shell.invocations import Invocation
from advisor_gate.shell.options import Options
from advisor_gate.shell.ssh import bare_host

FIELD_OPTIONS = """-d --data --data-raw --data-binary --data-urlencode --json -F --form
    --form-string --post-data --body-data --field --raw-field """
UPLOAD_OPTIONS = "-T --upload-file --post-file --body-file --input "
CURL_OPTIONS = """-X --request --method -H --header -u --user -o --output -w -A -m -b -c -e -x
    --proxy --oauth2-bearer --url --mail-from --mail-rcpt """
API_OPTIONS = "-f -X --method -H --header -q --jq -t --template -p --preview --cache --hostname "
FORGE_API_HOSTS = ("api.github.com", "uploads.github.com", "github_api", "ci_api_v4")


def address_among(operands: list[str]) -> str:
    """Pick the URL among a request's operands. The others are values of unknown options."""
    likely = [
        word
        for word in operands
        if word.startswith(UNKNOWN) or (has_any(word, ".:/") and word.strip("0123456789."))
    ]
    return nth([word for word in operands if "://" in word] or likely or operands)


class HttpCall:
    """The method, address and body that a command's arguments spell."""

    def __init__(self, step: Invocation) -> None:
        self.is_api = step.program in ("gh", "glab")
        if self.is_api:
            options = Options(step.args[1:], API_OPTIONS + FIELD_OPTIONS + UPLOAD_OPTIONS)
            self.url = nth(options.operands)
        else:
            options = Options(step.args, CURL_OPTIONS + FIELD_OPTIONS + UPLOAD_OPTIONS)
            self.url = options.value("--url") or address_among(options.operands)
        host = bare_host(self.url.partition("?")[0])
        self.host = "" if self.is_api or is_this_machine(host) else host
        # For curl, -f is a switch, and so has no value.
        self.fields = list(filter(None, options.values(FIELD_OPTIONS + "-f")))
        self.raw_fields = options.values("-f --raw-field")  # in which `@` reads no file
        files = [
            field[1:] if field.startswith("@") else field.partition("=@")[2]
            for field in self.fields
            if field not in self.raw_fields and "@" in field[:100]
        ]
        self.files = list(filter(None, options.values(UPLOAD_OPTIONS) + files))
        self.bodies = [
            field.partition("=")[2] if self.is_api else field
            for field in self.fields
            if not self.is_api or field.partition("=")[0].rstrip("]").endswith(BODY_FIELDS)
        ]
        if "-" in self.files:
            self.bodies.append(step.stdin)
        self.recipients = options.values("--mail-rcpt")
        has_body = options.has(FIELD_OPTIONS) or self.fields or self.files
        usual_method = "POST" if has_body and not options.has("-G --get") else "GET"
        self.method = options.value("-X --request --method").upper() or usual_method
        self.writes = self.method not in ("GET", "HEAD", "OPTIONS")

    def forge_route(self) -> str:
        """Return the route in GitHub's or GitLab's API, or "" if the request goes elsewhere."""
        if self.is_api:
            return self.url.strip("/")
        path = self.url.partition(self.host or "/")[2].partition("/")[2]
        is_api_host = has_any(self.host.lower(), FORGE_API_HOSTS)
        is_api_path = path.startswith(("api/v3/repos/", "api/v4/projects/")) or (
            "git" in self.host and path.startswith("api/")
        )
        return path.strip("/") if self.host and (is_api_host or is_api_path) else ""


def http_call(step: Invocation) -> HttpCall | None:
    """Return the request that a step makes, if it makes one."""
    is_api = step.program in ("gh", "glab") and nth(step.args) == "api"
    if (is_api or step.program in ("curl", "wget")) and "--help" not in step.args:
        return HttpCall(step)
    return None
