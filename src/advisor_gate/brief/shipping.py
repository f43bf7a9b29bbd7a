"""What the reviewer is shown of a publish or a deploy: what it sends, and where to."""

lazy import re
lazy from collections.abc import Iterator

from advisor_gate.base.fast_stdlib import mapping, string
from advisor_gate.base.files import (
    file_status,
    folder_holding,
    is_file,
    is_inside,
    modified_at,
    project_root,
    resolve,
)
from advisor_gate.base.text import UNKNOWN, by_name, has_any, nth, words_of
from advisor_gate.brief.changes import Change
from advisor_gate.brief.kinds import CONTENT, Fact, unread
from advisor_gate.brief.outgoing import OutgoingCall
from advisor_gate.brief.packages import (
    chosen_packages,
    inherited_patterns,
    is_public,
    kept_files,
    manifest_in,
    packed_files,
)
from advisor_gate.brief.sentences import PACKAGE, PACKED, SHIPPED, TARGET, UNCOMMITTED, WHICH_TARGET
from advisor_gate.brief.strays import stray_place
from advisor_gate.brief.uploads import matching_paths, unseen_writes, upload_warnings
from advisor_gate.policy.clusters import CLUSTER_TOOLS, current_context
from advisor_gate.policy.findings import Finding
from advisor_gate.policy.tool_matching import tool_options
from advisor_gate.policy.tools import TOOLS
from advisor_gate.shell.invocations import Invocation
from advisor_gate.shell.options import Options, sure_operands
from advisor_gate.shell.programs import PACKAGE_MANAGERS, PACKAGE_OPTIONS

# With one of these, a tool sends files from the working folder, unless it names some.
SENDING_VERBS = """deploy publish pub release up apply upload submit launch sync upgrade install
    push ship build""".split()
# These send what an earlier build left in dist/.
DIST_UPLOADERS = "uv poetry hatch rye".split()
# These may pack any file that .gitignore lets by.
SOURCE_PACKERS = "cargo pdm flit maturin deno jsr dart flutter vsce ovsx hf".split()
NPM_RELEASERS = "changeset lerna semantic-release np release-it".split()
# These publish the folder that `publishConfig.directory` names.
SUBFOLDER_PACKERS = "pnpm changeset lerna".split()
# With one of these, a command publishes every public package of a workspace.
RECURSIVE_WORDS = set(
    "changeset lerna semantic-release -r --recursive recursive -ws --workspaces workspaces".split()
)
# A command of a package's script that writes nothing into the package.
IDLE_COMMAND = r"""(?x)
    (?: (?:npm|pnpm|yarn|bun|npx|run|exec) [ ]+ )*
    (?! \S*build ) \S* (?:test|lint|check|audit|husky|hook|jest|mocha)  # by its name alone
  | tsc .* --noEmit | (?:echo|exit|true) \b [^>]* $ | $"""
PACKAGE_ENDINGS = tuple(".tgz .gz .zip .whl .gem .nupkg .vsix .jar".split())
UNCOMMITTED_QUESTION = "ls-files -zmo --exclude-standard -xnode_modules".split()
# A release edits these after the build, so their age says nothing about it.
RELEASE_FILES = tuple("package.json lock.json lock.yaml .lock .md .log".split())
TARGET_OPTIONS = """--context --kube-context --namespace --project --project-ref --app --stack
    --stack-name --env --environment --stage --profile --site --subscription --resource-group
    --scope --service"""
SETTING = r"""(?<![\w-]){}"? *[=:] *["']([^"']+)"""  # a key and its value, in TOML or JSON
TARGET_VARIABLES = "AWS_PROFILE TF_WORKSPACE FLY_APP HEROKU_APP CLOUDSDK_CORE_PROJECT".split()
# A tool's own ways to name its target: a short option, and `file:key` or a file with only the name.
TARGET_SOURCES = by_name(
    {
        "fly, flyctl": "-a fly.toml:app",
        "wrangler": "-e wrangler.toml:name wrangler.jsonc:name wrangler.json:name",
        "firebase": "-P .firebaserc:default",
        "vercel, vc": ".vercel/project.json:projectName",
        "netlify, ntl": ".netlify/state.json:siteId",
        "terraform, tofu": ".terraform/environment",
        "supabase": "supabase/.temp/project-ref",
        "heroku": "-a",
        "pulumi, serverless, sls": "-s",
        "kubectl, helm": "-n",
    }
)


def deploy_targets(outgoing: OutgoingCall) -> Iterator[str]:
    """Yield the project, environment or cluster that the line, or else the tool's files, name."""
    step, walker = outgoing.step, outgoing.walker
    sources = TARGET_SOURCES.get(step.program, "")
    names = f"{TARGET_OPTIONS} {sources}"
    options = Options(step.args, names)
    given = [(name, value) for name, value in options.given if name in names.split()]
    given += [(name, step.scope.value(name)) for name in TARGET_VARIABLES]
    # With `=`, it sets a variable, as in `fly deploy -e NAME=value`.
    typed = [f"{name} {value}" for name, value in given if value and "=" not in value]
    yield from map(step.scope.conceal, typed)
    names_cluster = options.has("--context --kube-context --server --cluster")
    if step.program in CLUSTER_TOOLS and not names_cluster:
        for name in current_context(step, tool_options(step), walker).split():
            yield "context " + name
    if typed or options.has("-c --config --cwd") or nth(step.args).startswith("-chdir"):
        return
    for source in Options(sources.split()).operands:
        name, _, key = source.partition(":")
        text = walker.files.read(resolve(step.folder, name), step.host)
        if found := re.search(SETTING.format(key) if key else r"(\S+)", text):
            yield f"{found[1]}, from {name}"


def sent_paths(finding: Finding) -> list[str]:
    """Return the paths that a call names, or else its working folder, if it sends any files."""
    step = finding.step
    verbs = {*words_of(name) for name in finding.action[1:]}
    if step.program == "gh-pages":
        return [resolve(step.folder, Options(step.args, "-d --dist").value("-d --dist"))]
    if step.program not in TOOLS or not verbs or finding.rule == "push":
        return [step.folder]
    if step.program in (*CLUSTER_TOOLS, "aws") and finding.rule == "deploy":
        paths = [resolve(step.folder, arg.rpartition("=")[2]) for arg in step.args if arg]
        root = project_root(step.folder)
        return [path for path in paths if is_inside(path, root) and file_status(path)]
    is_image = step.program in ("docker", "podman") and "push" in verbs
    if is_image or verbs.isdisjoint(SENDING_VERBS):
        return []
    if finding.rule == "deploy":
        return [step.folder]
    return published_paths(step, finding.action)


def published_paths(step: Invocation, verbs: list[str]) -> list[str]:
    """Return the files and folders that a publish names, or else those that it takes by default."""
    options, sure = tool_options(step), sure_operands(step.args)
    folder = resolve(step.folder, options.value("-C --prefix --dir --cwd --directory"))
    named = []
    for word in options.operands:
        if UNKNOWN in word and word in sure:
            return [word]
        for path in matching_paths(folder, word):
            # A word after an option may be its value, as in `--config-file .pypirc`.
            is_package = path.endswith(PACKAGE_ENDINGS) or is_file(path + "/package.json")
            if word not in verbs and (word in sure or is_package):
                named.append(path)
    if not named and step.program in DIST_UPLOADERS and "--build" not in step.args:
        named = matching_paths(folder, "dist/*")
    return named or [folder]


def package_folders(step: Invocation, folder: str) -> list[str]:
    """Return the folders of the npm packages that a step publishes from a folder, if any."""
    if step.scope.caller and step.scope.caller.program == "yarn" and not step.scope.chain:
        step = step.scope.caller  # as in `yarn workspace web npm publish`
    start = folder_holding("package.json", folder)
    if not start or step.program not in (*PACKAGE_MANAGERS, *NPM_RELEASERS):
        return []
    options = Options(step.args, PACKAGE_OPTIONS + (" -w" if step.program == "npm" else ""))
    selectors = options.values("-w --workspace -F --filter")
    if nth(options.operands) == "workspace":
        selectors = options.operands[1:2]
    if any(selectors) or RECURSIVE_WORDS.intersection([step.program, *step.args]):
        return chosen_packages(start, selectors)
    return [start]


def newest_change(paths: set[str]) -> float:
    """Return the time of the last change to any of these files that a build may read or write."""
    return max([modified_at(path) for path in paths if not path.endswith(RELEASE_FILES)], default=0)


def package_facts(outgoing: OutgoingCall, folder: str, packed: list[str]) -> Iterator[Fact]:
    """Show an npm package's name, version and files, and warn of what it may pack besides."""
    manifest = manifest_in(folder)
    name = string(manifest.get("name"))
    if name:
        yield Fact(PACKAGE, f"{name}@{string(manifest.get('version'))}")
    yield from (Fact(PACKED, file.removeprefix(outgoing.folder + "/")) for file in packed)
    if manifest.get("bundleDependencies") or manifest.get("bundledDependencies"):
        yield unread("bundled dependencies", "they are not listed", "Publish a packed tarball")
    if "--ignore-scripts" in outgoing.step.args:
        return
    for script in ("prepublishOnly", "prepack", "prepare"):
        commands = re.findall("[^&;]+", string(mapping(manifest.get("scripts")).get(script)))
        builds = [command for command in commands if not re.match(IDLE_COMMAND, command.strip())]
        copies = has_any(" ".join(builds), ("cp ", ">"))  # it may bring in a file from anywhere
        if copies or (builds and is_stale(outgoing, folder, packed)):
            fix = f"Run `npm run {script}` there first. If this stays, add `--ignore-scripts`"
            yield unread(f"{script} of {name}", "this script has yet to write what is packed", fix)


def is_stale(outgoing: OutgoingCall, folder: str, packed: list[str]) -> bool:
    """Tell whether a build is due: a source is newer than every packed file that git ignores."""
    listed, _ = outgoing.git.run(folder, "ls-files", "-zco", "--exclude-standard")
    sources = {f"{folder}/{path}" for path in listed.split("\0") if path}
    return not sources or newest_change(sources) > newest_change(set(packed) - sources)


def read_publish(outgoing: OutgoingCall, paths: list[str]) -> tuple[list[str], list[Fact]]:
    """Return the files that a publish sends from these paths, and its facts and warnings."""
    step = outgoing.step
    files: list[str] = []
    facts: list[Fact] = []
    for path in paths:
        facts += unseen_writes(outgoing, path, "package")
        if step.host or UNKNOWN in path:
            cause = "the gate cannot tell which files on this machine it is made from"
            return [], [unread("package", cause, "Spell out their path")]
        if is_file(path):
            files.append(path)
        elif step.program == "gh-pages":
            files += kept_files(path, [])
        elif folders := list(filter(is_public, package_folders(step, path))):
            for folder in folders:
                settings = mapping(manifest_in(folder).get("publishConfig"))
                subfolder = settings.get("directory") if step.program in SUBFOLDER_PACKERS else ""
                packed = packed_files(resolve(folder, string(subfolder)))
                files += packed
                facts += package_facts(outgoing, folder, packed)
        elif step.program in SOURCE_PACKERS + DIST_UPLOADERS or path != step.folder:
            patterns = inherited_patterns(path, project_root(path), [".gitignore"])
            files += kept_files(path, patterns, [".gitignore"])
        else:  # what another tool packs is a guess, and a push scans what is committed
            listed, is_whole = outgoing.git.run(path, *UNCOMMITTED_QUESTION)
            files += filter(is_file, [f"{path}/{name}" for name in listed.split("\0")])
            if not is_whole:
                facts.append(unread("package", "git could not list it", "See that git works here"))
    return files, [*facts, *upload_warnings(outgoing, files)]


def shipping_facts(outgoing: OutgoingCall, finding: Finding) -> Iterator[Fact]:
    """Yield the facts and the warnings of a publish or a deploy."""
    step, is_deploy = finding.step, finding.rule == "deploy"
    if nth(finding.action) == "MCP":
        return
    paths = sent_paths(finding)
    files: list[str] = []
    if is_deploy:
        facts = [Fact(TARGET, name) for name in deploy_targets(outgoing)] or [Fact(WHICH_TARGET)]
    else:
        files, facts = read_publish(outgoing, paths)
    yield from facts
    if paths and not step.host and folder_holding(".git", step.folder):
        inside = [path for path in paths if is_inside(path, outgoing.root) and path != step.folder]
        for commit in outgoing.git.commits(step.folder, "-1", "HEAD", paths=inside):
            yield Fact(SHIPPED, commit)
        sent = set(files)
        for name in outgoing.git.statuses(step.folder, paths=inside or ["."]):
            path = f"{outgoing.root}/{name}"
            if path in sent or (is_deploy and not is_stray(name)):
                files.append(path)
                yield Fact(UNCOMMITTED, name)
    # Each change to the content calls for a new review, and a log may grow for ever.
    edited = [path for path in files if not is_stray(path.removeprefix(outgoing.root + "/"))]
    if newest := max(edited, key=modified_at, default=""):
        yield Fact(CONTENT, newest, detail=str(modified_at(newest)))


def is_stray(name: str) -> bool:
    """Tell by its path whether a file is a log, a cache or the like."""
    return bool(stray_place(Change(name, ""))[1])
