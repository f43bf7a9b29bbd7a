"""What a statement for a database client does, and which machine it reaches."""

lazy import re
lazy from collections.abc import Sequence

from advisor_gate.base.text import SOME_OUTPUT, UNKNOWN, by_name, has_any, nth, split_at
from advisor_gate.policy.hosts import is_this_machine
from advisor_gate.policy.posts import posted_files
from advisor_gate.shell.invocations import Invocation
from advisor_gate.shell.options import Options
from advisor_gate.shell.ssh import bare_host
from advisor_gate.shell.walker import Walker

NO_WRITE, WRITES, WIPES = range(3)

DATABASE_CLIENTS = """psql mysql mariadb sqlite3 mongosh mongo redis-cli valkey-cli
    clickhouse-client""".split()
DATABASE_TOOLS = (*DATABASE_CLIENTS, "pg_restore", "createdb", "mongorestore")
CLIENT_OPTIONS = "-c --command -e --execute --eval --query -f --file -h --host -u -U -d --dbname"
# The words that make a hosting tool a client of the hosted database.
HOSTED_CLIENTS = {
    "wrangler": "d1 execute --remote",
    "heroku": "pg:psql",
    "supabase": "query --linked",
}
HOST_VARIABLES = by_name({"psql, pg_restore, createdb": "PGHOST", "mysql, mariadb": "MYSQL_HOST"})
# Parts of the name of a variable that holds a database's address.
ADDRESS_NAMES = "URL URI DSN CONN PROD SUPABASE".split()
DATABASE_SCHEMES = """postgres mysql mariadb redis mongodb sqlserver mssql cockroach ecto libsql
    clickhouse""".split()

# Words that start a statement that writes.
SQL_WRITES = """insert replace delete update alter create drop truncate rename grant revoke vacuum
    reindex merge call do kill source refresh load""".split()
REDIS_WRITES = """set setex setnx psetex mset getset getdel del unlink expire persist rename incr
    incrby decr decrby append hset hmset hdel hincrby lpush rpush lpop rpop lrem ltrim sadd srem
    zadd zrem xadd xdel xtrim publish eval restore shutdown bgsave kill""".split()
# Words that write wherever they stand.
OTHER_WRITES = r"""flushall flushdb dropdatabase pg_terminate_backend insertone insertmany updateone
    updatemany deleteone deletemany replaceone findoneanddelete findoneandupdate findoneandreplace
    bulkwrite createindex dropindex \i""".split()
NOT_CODE = r"'[^']*'|--[^\n]*|(?s:/\*.*?\*/)"  # strings and comments
WIPE = r"""(?x)
    \bdrop\s+(database|schema|table)\b | \.drop\(\) | \b(dropdatabase|flushall|flushdb)\b
    | (?<=;)\s*truncate\b                     # not the function
"""
WRITE = r"""(?xm)
    ( ; | ^[;\ \t]*[\\\#].*\n ) \s* ({starts}) [\s;]    # starts a statement, or follows `\set …`
    | ( [()] | \banalyze ) \s* (insert|update|delete|merge) \s    # inside or after a WITH
    | \bset\s+global\b | \bcopy\s+[\w."]+ \s*+ (\([^()]*\))? \s* from\b
    | \.(remove|update|insert)\( | (?<!\w)({others})\b
"""


def statement_effect(statements: str, starts: Sequence[str] = SQL_WRITES) -> int:
    """Return NO_WRITE, WRITES or WIPES. `starts` are the words that start a write."""
    words = split_at(";().,/", statements.lower())
    if {*starts, *OTHER_WRITES, "remove", "global", "copy", "\\copy"}.isdisjoint(words):
        return NO_WRITE  # most statements, so most calls load no `re`
    # A `/*` that is never closed starts no comment, and each would cost a search to the end.
    closed, end, rest = f";{statements.lower()}\n;".rpartition("*/")
    code = re.sub(NOT_CODE, " ", closed + end + rest.replace("/*", " "))
    if re.search(WIPE, code):
        return WIPES
    pattern = WRITE.format(starts="|".join(starts), others="|".join(map(re.escape, OTHER_WRITES)))
    return WRITES if re.search(pattern, code) else NO_WRITE


def client_options(step: Invocation) -> Options:
    """Read a client's options, less mysql's `-pPASSWORD`, whose letters would count as options."""
    return Options([arg for arg in step.args if not arg.startswith("-p")], CLIENT_OPTIONS)


def is_hosted_client(step: Invocation) -> bool:
    words = HOSTED_CLIENTS.get(step.program, "").split()
    return bool(words) and set(words) <= set(step.args)


def database_effect(step: Invocation, walker: Walker | None = None) -> int:
    """Return the effect of a client's statements, with those in files if there is a `walker`.

    A statement that cannot be read in full counts as a write.
    """
    if step.program not in DATABASE_CLIENTS and not is_hosted_client(step):
        return NO_WRITE
    options = client_options(step)
    given = [value for name, value in options.given if name not in ("-d", "--dbname", "-U")]
    texts = [*given, *options.operands, step.stdin]
    includes = [text for text in texts if text.startswith(("\\i ", "source ", ".read "))]
    files = [text.partition(" ")[2].strip("; \n") for text in includes]
    files += [word for word in options.operands if word.endswith(".js")]
    if step.program != "mysql":  # whose -f means --force
        files += options.values("-f --file")
    statements = [text for text in texts if text not in includes]
    inline = [*options.values("-c -e --command --eval"), step.stdin]
    is_unread = bool(files) or any(text.startswith(UNKNOWN) for text in inline)
    if walker and (paths := posted_files(files, "".join(texts), step, walker)):
        contents = [walker.files.read(path, step.host) for path in paths]
        statements += contents
        is_unread = not all(contents) or any(map(walker.files.is_cut, paths))
    starts = REDIS_WRITES if step.program.endswith("-cli") else SQL_WRITES
    effect = statement_effect("\n;".join(statements), starts)
    return effect or (WRITES if is_unread else NO_WRITE)


def url_host(word: str) -> str:
    """Return the host in a database's URL or connection string, or "" if the word is neither."""
    scheme, slashes, _ = word.partition("://")
    if "host=" in word.lower():
        return nth(split_at("&;", word.lower().partition("host=")[2]))
    is_variable = word.startswith(UNKNOWN) and has_any(word.upper(), ADDRESS_NAMES)
    if is_variable or (slashes and has_any(scheme, DATABASE_SCHEMES)):
        return bare_host(word.partition("?")[0]).partition(";")[0]
    return ""


def other_machine(host: str, step: Invocation) -> str:
    """Return the host, or "" if it is this machine, a socket, or a container beside the step's."""
    is_neighbour = UNKNOWN in step.folder and step.scope.caller and "." not in host
    return "" if is_this_machine(host) or is_neighbour else host


def database_host(step: Invocation) -> str:
    """Return the other machine that a client names by `-h`, a URL or a variable, or else ""."""
    if step.program not in DATABASE_TOOLS or step.program == "sqlite3":
        return SOME_OUTPUT if is_hosted_client(step) else ""
    options = client_options(step)
    urls = [*options.operands, *options.values("-d --dbname -u --uri")]
    host = (
        options.value("-h --host")
        or nth(list(filter(None, map(url_host, urls))), -1)
        or step.scope.value(HOST_VARIABLES.get(step.program, ""))
    )
    return other_machine(bare_host(host), step)
