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

DATABASE_CLIENTS = (
    "psql mysql mariadb sqlite3 mongosh mongo redis-cli valkey-cli clickhouse-client".split()
)
DATABASE_TOOLS = (*DATABASE_CLIENTS, "pg_restore", "createdb", "mongorestore")
CLIENT_OPTIONS = "-c --command -e --execute --eval --query -f --file -h --host -u -U -d --dbname"
# Words that start a statement that writes.
SQL_WRITES = """insert replace delete update alter create drop truncate rename grant revoke vacuum reindex merge call do
    kill source refresh load""".split()
REDIS_WRITES = """set setex setnx psetex mset getset getdel del unlink expire persist rename incr incrby decr decrby
    append hset hmset hdel hincrby lpush rpush lpop rpop lrem ltrim sadd srem zadd zrem xadd xdel xtrim publish eval
    restore shutdown bgsave kill""".split()
# Words that write wherever they stand.
OTHER_WRITES = r"""flushall flushdb dropdatabase pg_terminate_backend insertone insertmany updateone updatemany
    deleteone deletemany replaceone findoneanddelete findoneandupdate findoneandreplace bulkwrite createindex dropindex
    \i""".split()
NOT_CODE = r"'[^']*'|--[^\n]*|(?s:/\*.*?\*/)"  # strings and comments
WIPE = r"""(?x)
    \bdrop\s+(database|schema|table)\b | \.drop\(\) | \b(dropdatabase|flushall|flushdb)\b
    | (?<=;)\s*truncate\b                     # not the function
"""
WRITE = r"""(?xm)
    ( ; | ^[;\s]*[\\\#].*\n ) \s* ({starts}) [\s;]                # at a statement's start, or after `\set …`
    | ( [()] | \banalyze ) \s* (insert|update|delete|merge) \s    # inside or after a WITH
    | \bset\s+global\b | \bcopy\s+[\w."]+ \s* (\([^()]*\))? \s* from\b
    | \.(remove|update|insert)\( | (?<!\w)({others})\b
"""
NO_WRITE, WRITES, WIPES = range(3)
# Commands of hosting tools that are clients of the hosted database.
HOSTED_CLIENTS = {
    "wrangler": {"d1", "execute", "--remote"},
    "heroku": {"pg:psql"},
    "supabase": {"query", "--linked"},
}
HOST_VARIABLES = by_name({"psql, pg_restore, createdb": "PGHOST", "mysql, mariadb": "MYSQL_HOST"})
ADDRESS_NAMES = (
    "URL",
    "URI",
    "DSN",
    "CONN",
    "PROD",
    "SUPABASE",
)  # in the name of a variable that holds one


def statement_effect(statements: str, starts: Sequence[str] = SQL_WRITES) -> int:
    words = split_at(";().,/", statements.lower())
    if {*starts, *OTHER_WRITES, "remove", "global", "copy", "\\copy"}.isdisjoint(words):
        return NO_WRITE  # most statements, so most calls load no `re`
    code = re.sub(NOT_CODE, " ", f";{statements.lower()}\n;")
    if re.search(WIPE, code):
        return WIPES
    pattern = WRITE.format(starts="|".join(starts), others="|".join(map(re.escape, OTHER_WRITES)))
    return WRITES if re.search(pattern, code) else NO_WRITE


def client_options(step: Invocation) -> Options:
    """mysql's password is written on to its `-p`, and may hold any letter."""
    return Options([arg for arg in step.args if not arg.startswith("-p")], CLIENT_OPTIONS)


def is_hosted_client(step: Invocation) -> bool:
    return step.program in HOSTED_CLIENTS and HOSTED_CLIENTS[step.program] <= set(step.args)


def database_effect(step: Invocation, walker: Walker | None = None) -> int:
    """With the files that the line names. A statement that cannot be read is taken to write."""
    if step.program not in DATABASE_CLIENTS and not is_hosted_client(step):
        return NO_WRITE
    options = client_options(step)
    given = [value for name, value in options.given if name not in ("-d", "--dbname", "-U")]
    texts = [*given, *options.operands, step.stdin]
    includes = [text for text in texts if text.startswith(("\\i ", "source ", ".read "))]
    names = [text.partition(" ")[2].strip("; \n") for text in includes]
    names += [word for word in options.operands if word.endswith(".js")]
    names += options.values("-f --file") if step.program != "mysql" else []
    files = posted_files(names, "".join(texts), step, walker) if walker else names
    contents = [walker.files.read(path, step.host) if walker else "" for path in files]
    statements = "\n;".join([text for text in texts if text not in includes] + contents)
    effect = statement_effect(
        statements, REDIS_WRITES if step.program.endswith("-cli") else SQL_WRITES
    )
    is_unknown = any(
        text.startswith(UNKNOWN) for text in [*options.values("-c -e --command --eval"), step.stdin]
    )
    return effect or (WRITES if not all(contents) or (is_unknown and not files) else NO_WRITE)


def database_host(step: Invocation) -> str:
    """The other machine that a client names by `-h`, a URL, a variable or `--remote`; "" for this one."""
    if step.program not in DATABASE_TOOLS or step.program == "sqlite3":
        return SOME_OUTPUT if is_hosted_client(step) else ""
    options = client_options(step)
    address = step.scope.value(HOST_VARIABLES.get(step.program, ""))
    for word in [*options.operands, *options.values("-d --dbname -u --uri")]:
        scheme, slashes, _ = word.partition("://")
        is_url = slashes and scheme.startswith(("postgres", "mysql", "redis", "mongodb"))
        if (
            is_url
            or (word.startswith(UNKNOWN) and has_any(word.upper(), ADDRESS_NAMES))
            or "host=" in word
        ):
            address = nth(word.partition("host=")[2].split()) or word.partition("?")[0]
    host = bare_host(options.value("-h --host") or address)
    is_neighbour = (
        UNKNOWN in step.folder and bool(step.scope.caller) and "." not in host
    )  # another container
    return "" if is_this_machine(host) or is_neighbour else host
