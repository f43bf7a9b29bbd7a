"""What a statement for a database client does."""

from __future__ import annotations

from advisor_gate.base.text import UNKNOWN, split_at
from advisor_gate.shell.invocations import Invocation
from advisor_gate.shell.options import Options

DATABASE_CLIENTS = "psql mysql mariadb sqlite3 mongosh mongo redis-cli valkey-cli clickhouse-client".split()
# Parts of a statement, in which `;` stands for its start.
DATA_WIPES = "drop database|drop schema|drop table|; truncate|flushall|flushdb|dropdatabase|drop ( )".split("|")
SQL_WRITES = """insert into|replace into|delete from|; update|( update|) update|; alter|; create|; drop|; rename|\
; grant|; revoke|; vacuum|; reindex|; merge|; call|; do|; kill|; source|; \\i|set global|from stdin|\
pg_terminate_backend|insertone|insertmany|updateone|updatemany|deleteone|deletemany|replaceone|\
findoneanddelete|findoneandupdate|bulkwrite|remove (""".split("|")
REDIS_WRITES = """set setex mset del unlink expire persist rename incr incrby decr append hset hmset hdel hincrby lpush
    rpush lpop rpop lrem ltrim sadd srem zadd zrem xadd xdel xtrim publish eval restore shutdown bgsave kill""".split()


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


def is_test_database(call: Invocation) -> bool:
    """Going by the task that leads here, the environment, or the database's name."""
    names = [word for before, word in zip(call.words, call.args) if " " not in word and before.lower() != "-u"]
    names += [*call.scope.chain[:1], *map(call.scope.value, ("RAILS_ENV", "MIX_ENV", "NODE_ENV"))]
    return not {"test", "testing", "memory"}.isdisjoint(split_at(":=_", " ".join(names)))
