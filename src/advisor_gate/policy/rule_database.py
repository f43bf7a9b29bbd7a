"""Statements that wipe a database, and writes or migrations that reach a production one.

The tools that wipe a database are in TOOLS.
"""

lazy from collections.abc import Iterable, Iterator

from advisor_gate.base.files import is_file
from advisor_gate.base.text import UNKNOWN, is_among, nth, split_at, words_of
from advisor_gate.policy.effects import changes_only_paths
from advisor_gate.policy.findings import Context, Finding
from advisor_gate.policy.rule_publish_and_deploy import is_idle
from advisor_gate.policy.statements import (
    WIPES,
    database_effect,
    database_host,
    other_machine,
    url_host,
)
from advisor_gate.policy.tool_matching import tool_options, tool_rows
from advisor_gate.policy.tools import TOOLS
from advisor_gate.shell.invocations import Invocation
from advisor_gate.shell.options import Options
from advisor_gate.shell.programs import DATA_PROGRAMS

TEST_VARIABLES = "RAILS_ENV MIX_ENV NODE_ENV DB_DATABASE COMPOSE_PROJECT_NAME".split()
# The subcommands that remove volumes, and the switches that `rm -f` seems to take as a value.
VOLUME_COMMANDS = "compose container volume system down rm remove prune v -v sv vs"
# Any change that TOOLS lists for one of these is a migration.
MIGRATION_TOOLS = """alembic atlas dbmate diesel drizzle-kit flyway goose knex liquibase prisma sqlx
    rails rake mix artisan sequelize sequelize-cli typeorm mikro-orm manage.py dotnet""".split()
MIGRATION_WORDS = {"migrate", "migration", "migrations"}
# With one of these, a command writes a migration's file or reports on it.
DRAFTING_WORDS = set("create generate g make new add revision pending history current".split())
DATABASE_VARIABLES = """*DATABASE* DB_* *_DB_* PG* *POSTGRES* *SQL* MONGO* *DSN DIRECT_URL GOOSE*
    FLYWAY* LIQUIBASE*"""
IDLE_VARIABLES = "#* *TEST* *SHADOW*"  # commented out, or for another database


def removes_test_volumes(step: Invocation) -> bool:
    """Whether "test" is in the project's name, or else in each volume, container and file."""
    options = tool_options(step)
    words = options.operands + options.values("-f --file")
    targets = [word for word in words if not is_among(word, VOLUME_COMMANDS)]
    names = options.values("-p --project-name") or targets
    return bool(names) and all({"test", "tests"} & set(words_of(name)) for name in names)


def database_names(step: Invocation) -> list[str]:
    """Return the arguments that may name a command's database."""
    if step.program == "artisan":
        options = Options(step.args, "--env --database")
        names = options.values("--database")
        # Laravel falls back to .env where the environment has no file of its own.
        environment = options.value("--env") or step.scope.value("APP_ENV")
        if any(is_file(f"{caller.folder}/.env.{environment}") for caller in step.with_callers()):
            names.append(environment)
        return names
    if TOOLS.get(step.program) is TOOLS["docker"]:
        return ["test"] if removes_test_volumes(step) else []
    if step.program in ("redis-cli", "valkey-cli"):
        return []  # their operands are keys
    pairs = zip(step.words, step.args)
    return [word for before, word in pairs if " " not in word and before.lower() != "-u"]


def is_test_database(step: Invocation) -> bool:
    """Whether a database is for tests, going by its name, the environment or the task."""
    names = [*database_names(step), *step.scope.chain[:1], *map(step.scope.value, TEST_VARIABLES)]
    return not {"test", "testing", "memory"}.isdisjoint(split_at(":=_", " ".join(names)))


def is_migration(step: Invocation) -> bool:
    """Whether a step applies migrations, going by its row in TOOLS or else by its name."""
    if step.program in MIGRATION_TOOLS and tool_rows(step).keys() & {"prod", "database"}:
        return "--sql" not in step.args  # with which alembic only prints
    operands = split_at(":._-/", " ".join(Options(step.args).operands[:2]))
    words = split_at(":._-", step.program) + operands
    is_named = MIGRATION_WORDS.intersection(words) or (
        {"upgrade", "downgrade"} & set(words) and (step.host or "db" in words)
    )
    return bool(
        is_named
        and step.program not in (*DATA_PROGRAMS, "git", "gh")
        and DRAFTING_WORDS.isdisjoint(operands)
        and not is_among(nth(step.args, -1), "version status")
        and not is_idle("", words, step)
        and not changes_only_paths(step)
    )


def database_hosts(assignments: Iterable[str]) -> dict[str, str]:
    """Return the host in each `NAME=value` that says where the database is, by that name."""
    hosts = {}
    for assignment in assignments:
        name, _, rest = assignment.partition("=")
        name, value = name.strip(), nth(split_at("'\"", rest))
        if value and is_among(name, DATABASE_VARIABLES) and not is_among(name, IDLE_VARIABLES):
            hosts[name] = value if name.endswith("HOST") else url_host(value)
    return hosts


def migration_findings(context: Context, step: Invocation) -> Iterator[Finding]:
    """Find a migration that runs on this machine, and whose database is on a production host."""
    if step.host or not is_migration(step):
        return
    config, is_test = context.config_for(step), is_test_database(step)
    settings = [f"{name}={step.scope.value(name)}" for name in step.scope.variables]
    # A wrapper may set one too, as in `docker run -e NAME=value`.
    hosts = database_hosts(settings + [*caller.args for caller in step.with_callers()])
    if config.prod_hosts and not is_test:
        # Many a development database is hosted too, so a host in .env counts only if it is named.
        lines = context.walker.files.read(step.folder + "/.env").splitlines()
        in_file = database_hosts(line.removeprefix("export ") for line in lines)
        for name, host in in_file.items():
            if name not in hosts and config.names_host(host):
                hosts[name] = host
                context.walker.files.assigned[host] = name  # so that it is shown as `$NAME`
    for host in list(filter(None, map(url_host, step.args))) or dict.fromkeys(hosts.values()):
        counts = config.names_host(host) if is_test else config.is_production(host)
        # A URL that is not known counts only if the name of its variable says production.
        if counts and other_machine(host, step) and (UNKNOWN not in host or "PROD" in host.upper()):
            yield context.finding("prod", [step.program], step, target="(a migration)", host=host)


def database_findings(context: Context, step: Invocation) -> Iterator[Finding]:
    """Find statements that wipe a database, and any write that goes to a production host."""
    if not (effect := database_effect(step, context.walker)):
        return
    host, config = database_host(step), context.config_for(step)
    if is_test_database(step) and not (host and config.names_host(host)):
        return
    if effect == WIPES:
        yield context.finding("database", [step.program], step, host=host or step.host)
    if config.is_production(host):
        yield context.finding("prod", [step.program], step, host=host)
