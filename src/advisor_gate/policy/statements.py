"""What a statement for a database client does, and which machine it reaches."""

from __future__ import annotations

from typing import TYPE_CHECKING

from advisor_gate.base.text import SOME_OUTPUT, UNKNOWN, has_any, nth, split_at
from advisor_gate.policy.hosts import is_this_machine
from advisor_gate.policy.posts import posted_files
from advisor_gate.shell.invocations import Invocation
from advisor_gate.shell.options import Options
from advisor_gate.shell.ssh import bare_host
from advisor_gate.shell.walker import Walker

if TYPE_CHECKING:
    from collections.abc import Sequence

DATABASE_CLIENTS = "psql mysql mariadb sqlite3 mongosh mongo redis-cli valkey-cli clickhouse-client".split()
DATABASE_TOOLS = (*DATABASE_CLIENTS, "pg_restore", "createdb", "mongorestore")
CLIENT_OPTIONS = "-c --command -e --execute --eval --query -f --file -h --host -u -U -d --dbname"
# Words that start a statement that writes.
SQL_WRITES = """insert replace delete update alter create drop truncate rename grant revoke vacuum reindex merge call do
    kill source refresh load""".split()
REDIS_WRITES = """set setex mset del unlink expire persist rename incr incrby decr append hset hmset hdel hincrby lpush
    rpush lpop rpop lrem ltrim sadd srem zadd zrem xadd xdel xtrim publish eval restore shutdown bgsave kill""".split()
# Words that write wherever they stand.
OTHER_WRITES = r"""flushall flushdb dropdatabase pg_terminate_backend insertone insertmany updateone updatemany
    deleteone deletemany replaceone findoneanddelete findoneandupdate bulkwrite global stdin \i""".split()
NOT_CODE = r"'[^']*'|--[^\n]*|(?s:/\*.*?\*/)"  # strings and comments
WIPE = r"""(?x)
    \bdrop\s+(database|schema|table)\b | \.drop\(\) | \b(dropdatabase|flushall|flushdb)\b
    | (?<=;)\s*truncate\b                     # not the function
"""
WRITE = r"""(?x)
    ( [;()] | \banalyze ) \s* ({starts}) [\s;]    # at the start of a statement, or of one inside it
    | \.remove\( | (?<!show\s)(?<!\w)({others})\b
"""
WIPES, WRITES = "wipes", "writes"


def statement_effect(statements: str, starts: Sequence[str] = SQL_WRITES) -> str:
    """WIPES, WRITES, or "" where they only read."""
    if {*starts, *OTHER_WRITES, "remove"}.isdisjoint(split_at(";().,/", statements.lower())):
        return ""  # most statements, so most calls load no `re`
    import re

    code = re.sub(NOT_CODE, " ", f";{statements.lower()}\n;")
    if re.search(WIPE, code):
        return WIPES
    pattern = WRITE.format(starts="|".join(starts), others="|".join(map(re.escape, OTHER_WRITES)))
    return WRITES if re.search(pattern, code) else ""


def client_options(call: Invocation) -> Options:
    """mysql's password is written on to its `-p`, and may hold any letter."""
    return Options([arg for arg in call.args if not arg.startswith("-p")], CLIENT_OPTIONS)


def is_remote_d1(call: Invocation) -> bool:
    return call.program == "wrangler" and {"d1", "execute", "--remote"} <= set(call.args)


def database_effect(call: Invocation, walker: Walker | None = None) -> str:
    """As `statement_effect`, with the files that the line names. One that cannot be read is taken to write."""
    if call.program not in DATABASE_CLIENTS and not is_remote_d1(call):
        return ""
    options = client_options(call)
    texts = [*(value for _, value in options.given), *options.operands, call.stdin]
    names = options.values("-f --file") if call.program != "mysql" else []
    includes = [text for text in texts if text.startswith(("\\i ", "source ", ".read "))]
    names += [text.partition(" ")[2].strip("; \n") for text in includes]
    texts = [text for text in texts if text not in includes]
    files = posted_files(names, "".join(texts), call, walker) if walker else names
    texts += [walker and walker.read(path, call.host) or UNKNOWN for path in files]
    effect = statement_effect("\n;".join(texts), REDIS_WRITES if call.program.endswith("-cli") else SQL_WRITES)
    is_unread = UNKNOWN in texts or call.stdin.startswith(SOME_OUTPUT if files else UNKNOWN)
    return effect or (WRITES if is_unread else "")


def database_host(call: Invocation) -> str:
    """The other machine that a client names by `-h`, a URL, a variable or `--remote`; "" for this one."""
    if call.program not in DATABASE_TOOLS or call.program == "sqlite3":
        return SOME_OUTPUT if is_remote_d1(call) else ""
    options = client_options(call)
    hosts = [call.scope.value("PGHOST") if call.program.startswith(("p", "c")) else ""]
    for word in [*options.operands[:1], *options.values("-d --dbname -u --uri")]:
        is_address = "://" in word or word.startswith(UNKNOWN) and has_any(word.upper(), ("URL", "URI", "DSN", "CONN"))
        if is_address or "host=" in word:
            hosts.append(nth(word.partition("host=")[2].split()) or word)
    host = bare_host(options.value("-h --host") or hosts[-1])
    is_neighbour = UNKNOWN in call.folder and bool(call.scope.caller) and "." not in host  # another container
    return "" if is_this_machine(host) or is_neighbour else host
