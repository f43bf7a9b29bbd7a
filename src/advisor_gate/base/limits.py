"""The version, and the limits on size and time that the manual states."""

__version__ = "0.4.0"

MAX_COMMAND = 1 << 20  # characters
MAX_COMMANDS = 100_000  # in one list
MAX_DEPTH = 100  # levels of nesting or wrapping
MAX_SCRIPT = 256 << 10  # bytes of a named file that are parsed; a larger file is only searched
MAX_FILE = 1 << 20  # bytes read from one named file
MAX_FILES = 4 << 20  # and from all that a command names
MAX_CHAIN = 24  # steps in a row through aliases, targets and scripts
MAX_FOLLOWED = 200  # files followed in all
MAX_STEPS = 200  # invocations looked back on, and findings whose facts are worked out
MAX_COMMITS = 5000  # listed and scanned for one push
LARGE_FILE = 10_000_000  # bytes; a new file past this draws a warning
MAX_TRANSCRIPT = 64 << 20  # bytes read back from the end, in search of a review
MAX_TEST_SEARCH = 4 << 20  # the same, in search of a test run
MAX_LISTING_SEARCH = 16 << 20  # the same, in search of the list of agents
EVENTS_BEFORE = 12  # how far before a pause a review may lie
MARKER_SECONDS = 2 * 60 * 60
SERIES_SECONDS = 10 * 60  # in which small posts and a repeated push need no pause
INPUT_SECONDS = 3.0
JUDGE_SECONDS = 6.0
GIT_SECONDS = 2.5
LAG_SECONDS = 0.8  # how long a retry waits for the transcript
