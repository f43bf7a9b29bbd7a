"""Effects: which row of TOOLS an invocation matches, which files it changes, and whether it only reads"""

from __future__ import annotations

from advisor_gate.header import TYPE_CHECKING, SOME_OUTPUT, UNKNOWN
from advisor_gate.base.basics import base_name, is_folder, is_inside, item, matches, resolve, split_at
from advisor_gate.shell.programs import Options, READERS, WRITERS, Writer
from advisor_gate.shell.tools import TOOLS, Tool
from advisor_gate.shell.walker import Invocation
from advisor_gate.shell.followers import INTERPRETERS, ssh_host, unwrap

if TYPE_CHECKING:
    from collections.abc import Sequence

STREAMS = ("/dev/null", "/dev/std", "/dev/fd/", "/dev/tty")
DATABASE_CLIENTS = "psql mysql mariadb sqlite3 mongosh mongo redis-cli valkey-cli clickhouse-client".split()
# Parts of a statement, in which `;` stands for its start.
DATA_WIPES = "drop database|drop schema|drop table|; truncate|flushall|flushdb|dropdatabase|drop ( )".split("|")
SQL_WRITES = """insert into|replace into|delete from|; update|( update|) update|; alter|; create|; drop|; rename|\
; grant|; revoke|; vacuum|; reindex|; merge|; call|; do|; kill|; source|; \\i|set global|from stdin|\
pg_terminate_backend|insertone|insertmany|updateone|updatemany|deleteone|deletemany|replaceone|\
findoneanddelete|findoneandupdate|bulkwrite|remove (""".split("|")
REDIS_WRITES = """set setex mset del unlink expire persist rename incr incrby decr append hset hmset hdel hincrby lpush
    rpush lpop rpop lrem ltrim sadd srem zadd zrem xadd xdel xtrim publish eval restore shutdown bgsave kill""".split()


def sure_operands(args: Sequence[str]) -> list[str]:
    """The words that cannot be an option's value, whichever options take one."""
    free = [word for before, word in zip(["", *args], args) if "=" in before or not before.startswith("-")]
    return [word for word in free if not word.startswith("-")]


def tool_options(call: Invocation) -> Options:
    """A tool's own arguments, without those of a command that it wraps."""
    wrapped = unwrap(call)
    args = call.command[: len(call.command) - len(wrapped[1].operands)] if wrapped else call.command
    return Options([arg for arg in args if not arg.startswith("+")], TOOLS[call.program].valued)  # as `cargo +nightly`


def matched_words(pattern: str, options: Options, operands: list[str]) -> list[str] | None:
    """The operands that a pattern of TOOLS names; None where it does not match."""
    words: list[str] = []
    for wanted in pattern.split():
        choices = wanted.split("|")
        word = item(operands, len(words))
        if wanted == "$":
            found = not word
        elif wanted.startswith("-"):
            given = [f"{name}={value}" for name, value in options.given]
            found = options.has(" ".join(choices)) or any(matches(glob, text) for glob in choices for text in given)
        else:
            words.append(word)
            found = bool(word) and is_among(word, wanted)
        if not found:
            return None
    return words


def is_among(word: str, choices: str) -> bool:
    if "*" in choices:
        return any(matches(glob, word) for glob in choices.split("|"))
    return word in choices.split("|")


def matched_rows(tool: Tool, options: Options, operands: list[str], skipped: Sequence[str]) -> dict[str, list[str]]:
    rows: dict[str, list[str]] = {tool.always: []} if tool.always not in ("", *skipped) else {}
    for start in range(len(operands[:20]) if tool.any_order else 1):
        for keyword, patterns in tool.patterns.items():
            for pattern in () if keyword in skipped else patterns:
                if (words := matched_words(pattern, options, operands[start:])) is not None:
                    rows.setdefault(keyword, words)
    return {"quiet": []} if "quiet" in rows else rows


def tool_rows(call: Invocation, skipped: Sequence[str] = ()) -> dict[str, list[str]]:
    """Each keyword of the program's row that matches → the operands that it matched."""
    tool = TOOLS.get(call.program)
    if not tool:
        return {}
    options = tool_options(call)
    asks_only = call.args[-1:] in (["-h"], ["--version"])  # anywhere else, a value follows them
    if asks_only or {"-help", "-dry-run"} & set(call.args) or options.has(tool.harmless):
        return {"reads": []}
    rows = matched_rows(tool, options, options.operands, skipped)
    if rows or not item(call.command).startswith("-") or unwrap(call):
        return rows
    # An option before the verb, which the row does not know, may take a value.
    return matched_rows(tool, options, sure_operands(call.command) or options.operands, skipped)


def statements_of(call: Invocation) -> str:
    """The words that a database client is given, without comments and string literals."""
    options = Options(call.args, "-c --command -e --execute --eval -q --query")
    lines = "\n".join([*(value for _, value in options.given), *options.operands, call.stdin]).lower().split("\n")
    code = " ; ".join(line.partition("--")[0] for line in lines).replace("*/", ";")
    spaced = "".join(code.split("'")[::2]).replace(";", " ; ").replace("(", " ( ").replace(")", " ) ")
    return " ".join(["", ";", *split_at(".,", spaced), ""])


def database_write(call: Invocation) -> str:
    """The words with which a statement for a database client writes; UNKNOWN if one cannot be read; else ""."""
    if call.program not in DATABASE_CLIENTS:
        return ""
    statements = statements_of(call)
    writes = ["; " + word for word in REDIS_WRITES] if call.program in ("redis-cli", "valkey-cli") else SQL_WRITES
    for sign in DATA_WIPES + writes:
        if f" {sign} " in statements:
            return sign
    from_file = call.program == "psql" and Options(call.args, "-c").has("-f --file")
    return UNKNOWN if from_file or call.stdin.startswith(UNKNOWN) else ""


def changed_paths(call: Invocation) -> list[tuple[str, str]]:
    """The host and path of each file that the invocation writes or removes."""
    names = list(call.outputs)
    if call.program == "dd":
        names += [arg[3:] for arg in call.args if arg.startswith("of=")]
    elif call.program == "apply_patch":
        names += patched_files(call.stdin + item(call.args))
    elif call.git_subcommand in ("rm", "mv") and "--cached" not in call.args:
        names += call.git_options().operands
    paths = [(call.host, resolve(call.folder, name)) for name in names]
    if call.program in WRITERS:
        paths += writer_paths(call, WRITERS[call.program])
    return [(host, path) for host, path in paths if not path.startswith(STREAMS)]


def patched_files(patch: str) -> list[str]:
    return [line.partition(": ")[2].strip() for line in patch.split("\n") if line.startswith("*** ") and ": " in line]


def writer_paths(call: Invocation, writer: Writer) -> list[tuple[str, str]]:
    is_bundled = call.program == "tar" and not item(call.args).startswith("-")  # `tar xzf`
    options = Options(["-" + item(call.args), *call.args[1:]] if is_bundled else call.args, writer.valued)
    if writer.needs and not options.has(writer.needs) or options.has(writer.harmless):
        return []
    if writer.operands == "last":
        return uploaded_paths(call, options) or copied_paths(call, options)
    return [(call.host, resolve(call.folder, name)) for name in written_names(writer, options) if name != "-"]


def written_names(writer: Writer, options: Options) -> list[str]:
    if writer.operands == "none":
        is_here = writer.here == "*" or options.has(writer.here)
        return options.values(writer.targets) or (["…"] if is_here else [])
    names = list(filter(None, options.operands))
    if writer.operands == "rest" and not options.has("-e --expression -f"):
        return names[1:] or names
    return names


def uploaded_paths(call: Invocation, options: Options) -> list[tuple[str, str]]:
    """The last operand of scp or rsync, where it is on another host."""
    target = item(options.operands[1:][-1:]) if call.program in ("scp", "rsync") else ""
    colon = target.find(":", target.find("]:") + 1)
    address, path = target[:colon], target[colon + 1 :]
    if "://" in target:
        address, path = target, target.split("/", 3)[-1]
    elif call.program == "scp" and target.startswith(UNKNOWN) and ":" not in "".join(options.operands):
        address = SOME_OUTPUT  # one end of scp is remote, so `$DEST` holds host:path
    elif colon < 1 or "/" in address:
        return []
    return [(ssh_host(address, options), resolve(UNKNOWN + "HOME", path))]


def copied_paths(call: Invocation, options: Options) -> list[tuple[str, str]]:
    *sources, target = options.operands or [""]
    if folder := options.value("-t --target-directory"):
        sources, target = options.operands, folder + "/"
    paths = [target]
    if sources and (target.endswith("/") or not call.host and is_folder(resolve(call.folder, target))):
        paths = [f"{target}/{base_name(source.rpartition(':')[2])}" for source in sources]
    if call.program == "mv":
        paths += sources
    return [(call.host, resolve(call.folder, path)) for path in paths]


def is_filter(call: Invocation) -> bool:
    """Inline code that reads its input, and names nothing with which to change anything."""
    words = set(split_at("\"'().,;", " ".join(call.args)))
    means = "os open subprocess shutil pathlib require system unlink".split()
    return bool(words & {"stdin", "-ne"}) and words.isdisjoint(means)


def changes_only_paths(call: Invocation) -> bool:
    """Whether the program is known to change nothing but its `changed_paths`. What it runs is judged on its own."""
    rows = tool_rows(call)
    if rows or database_write(call):
        return list(rows) == ["reads"] and not (item(call.command) == "api" and api_method(call) != "GET")
    if wrapped := unwrap(call):
        return bool(wrapped[1].operands) or not wrapped[0].in_container
    if call.program in (*INTERPRETERS, "perl"):  # a script is a program of its own, but inline code can do anything
        return is_filter(call) or item(call.args)[:1] not in "-" and call.program != "perl"
    return not call.words or call.program in READERS or call.program in WRITERS


def may_change(call: Invocation, folder: str) -> bool:
    """Whether an invocation could change anything under a folder."""
    if any(is_inside(path, folder) or path.startswith(UNKNOWN) for _, path in changed_paths(call)):
        return True
    return not changes_only_paths(call)


API_FIELDS = "-f --raw-field -F --field --form"
API_OPTIONS = API_FIELDS + " -X --method -H --header --input -q --jq -t --template -p --preview --cache --hostname"


def api_method(call: Invocation) -> str:
    """The method of `gh api` or `glab api`, where a field implies POST."""
    options = Options(call.args, API_OPTIONS)
    return options.value("-X --method").upper() or ("POST" if options.has(API_FIELDS + " --input") else "GET")
