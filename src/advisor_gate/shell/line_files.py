"""The files that a line names, as each of its steps will find them."""

from advisor_gate.base.files import file_size, read_text, resolve
from advisor_gate.base.limits import MAX_FILE, MAX_FILES
from advisor_gate.base.text import SOME_OUTPUT, UNKNOWN
from advisor_gate.shell.invocations import Scope

# Other paths under /dev may be ordinary files, as in /dev/shm.
STREAMS = ("/dev/null", "/dev/std", "/dev/fd/", "/dev/tty")


class LineFiles:
    """The text of each file: what the line has written into it, or else what is on disk."""

    def __init__(self, reads_disk: bool) -> None:
        self.reads_disk = reads_disk  # without this, the gate goes by the command's text alone
        self.texts: dict[tuple[str, str], str] = {}  # by host and path
        self.quoted: dict[str, str] = {}  # the placeholder that `cat` prints → the file's path
        self.assigned: dict[str, str] = {}  # a value that a file assigns → its variable's name
        self.bytes_left = MAX_FILES

    def read(self, path: str, host: str = "") -> str:
        """Return a file's text as the command will find it, or "" if it cannot be read."""
        if self.reads_disk and not host and (host, path) not in self.texts:
            text = read_text(path, max(0, min(MAX_FILE, self.bytes_left)))
            self.texts[host, path] = text
            self.bytes_left -= len(text)
        return self.texts.get((host, path), "")

    def is_cut(self, path: str) -> bool:
        """Whether a limit kept `read` from returning all of a local file."""
        return file_size(path) > MAX_FILE or self.bytes_left <= 0

    def write(self, path: str, host: str, text: str, appends: bool = False) -> None:
        """Note what the command puts in a file, for a later step that runs or posts it."""
        self.texts[host, path] = self.read(path, host) + text if appends else text

    def read_fully(self, path: str) -> str:
        """Return a local file's text, and that of the files from which the command fills it."""
        text = self.read(path)
        return "\n".join([text, *map(self.read, self.quoted_in(text))])

    def placeholder(self, name: str, scope: Scope) -> str:
        """Stand in for a file's text. It may be secret, so it is opened only if it is needed."""
        path = resolve(scope.folder, name)
        if scope.host or path.startswith(STREAMS):
            return self.texts.get((scope.host, path), "" if path == "/dev/null" else SOME_OUTPUT)
        text = f"{UNKNOWN}file{len(self.quoted)}."
        self.quoted[text] = path
        return text + "\n"

    def quoted_in(self, text: str) -> list[str]:
        """Return the paths of the files whose placeholders stand in a text."""
        return [path for placeholder, path in self.quoted.items() if placeholder in text]
