"""A repository's refs, remotes and settings, with the refs that earlier steps will make."""

lazy from collections.abc import Sequence

from advisor_gate.base.files import (
    git_folder,
    paths_in,
    project_root,
    read_text,
    real_path,
    resolve,
)
from advisor_gate.base.git import CONFIG_QUESTION, Git
from advisor_gate.base.text import matches, nth, split_at
from advisor_gate.brief.scratch import WHERE_QUESTION
from advisor_gate.policy.posts import repository_name
from advisor_gate.policy.steps import NEW_BRANCH_OPTIONS, starts_branch
from advisor_gate.shell.invocations import Invocation

REFS_QUESTION = ("for-each-ref", "--format=%(refname) %(objectname) %(symref)")
CLONE_QUESTION = ("log", "--walk-reflogs", "--format=%gs", "main-worktree/HEAD", "--")
# A fork's usual name → the usual names of the project that it was forked from.
FORKED_FROM = {"origin": "upstream", "fork": "upstream origin"}


class Repository:
    """What git said of a repository when it was asked."""

    def __init__(self, git: Git, folder: str, head: str, settings: list[tuple[str, str]]) -> None:
        self.git = git
        self.folder = folder
        self.head = head  # the full name of the current branch, or a hash if there is none
        self.settings = settings
        self.refs: dict[str, str] = {}  # a ref's full name → its hash
        self.symbolic_refs: dict[str, str] = {}  # a ref's full name → the ref that it points to
        self.url_options: list[str] = []  # each `-c` of the push that may send it elsewhere

    def add_ref(self, step: Invocation) -> None:
        """Make or delete the ref that a step will. git refuses a name that is taken."""
        options = step.git_options()
        first, new_branch = nth(options.operands), options.value(NEW_BRANCH_OPTIONS)
        if step.git_subcommand in ("tag", "branch"):
            folder = "refs/tags/" if step.git_subcommand == "tag" else "refs/heads/"
            if options.has("-d -D --delete"):
                for name in options.operands:
                    self.refs.pop(folder + name, None)
            elif folder + first not in self.refs or options.has("-f --force"):
                self.refs[folder + first] = self.commit(nth(options.operands, 1))
        elif starts_branch(step) and "refs/heads/" + new_branch not in self.refs:
            self.refs["refs/heads/" + new_branch] = self.commit(first)
            self.head = "refs/heads/" + new_branch
            if "refs/remotes/" + first in self.refs and not options.has("--no-track"):
                remote, _, upstream = first.partition("/")
                self.settings += [
                    (f"branch.{new_branch}.remote", remote),
                    (f"branch.{new_branch}.merge", "refs/heads/" + upstream),
                ]

    def commit(self, name: str) -> str:
        """Return the hash of a revision. An empty name means HEAD."""
        name = {"": self.head, "HEAD": self.head, "@": self.head, "-": "@{-1}"}.get(name, name)
        if known := self.refs.get(name) or self.refs.get("refs/heads/" + name):
            return known
        return self.git.ask(self.folder, "rev-parse", "--verify", "--end-of-options", name).strip()

    def branch(self) -> str:
        return self.head.removeprefix("refs/heads/")

    def upstream(self) -> tuple[str, str]:
        """Return the remote and the branch that HEAD follows, or two empty strings."""
        config, prefix = dict(self.settings), "branch." + self.branch()
        branch = config.get(prefix + ".merge", "").removeprefix("refs/heads/")
        return config.get(prefix + ".remote", ""), branch

    def usual_remote(self) -> str:
        """Return the remote that a bare `git push` goes to."""
        config = dict(self.settings)
        names = list(remote_urls(self.settings))
        return (
            config.get(f"branch.{self.branch()}.pushremote")
            or config.get("remote.pushdefault")
            or self.upstream()[0]
            or (names[0] if len(names) == 1 else "origin")
        )

    def remote_name(self, typed: str) -> str:
        """Return the remote that has this name or URL, or a name that has no tracking refs."""
        remotes = remote_urls(self.settings).items()
        return next((name for name, url in remotes if typed in (name, url)), "unnamed")

    def parent_remotes(self, remote: str) -> list[str]:
        """Return revisions for what the project that a remote was forked from has published."""
        names = FORKED_FROM.get(remote, "").split()
        return [f"--remotes={name}" for name in names if name in remote_urls(self.settings)]

    def push_urls(self, remote: str) -> list[str]:
        """Return the places that a push to a remote really goes to."""
        urls = [value for key, value in self.settings if key == f"remote.{remote}.url"]
        keys = [key for key, _ in self.settings]
        if urls and any(key.startswith("url.") or key.endswith(".pushurl") for key in keys):
            question = (*self.url_options, "remote", "get-url", "--push", "--all", "--", remote)
            return self.git.lines(self.folder, *question)
        return urls

    def default_branches(self, remote: str) -> list[str]:
        """Return the remote's default branch, or the usual names where it is not known."""
        prefix = f"refs/remotes/{remote}/"
        target = self.symbolic_refs.get(prefix + "HEAD")
        return [target.removeprefix(prefix)] if target else ["main", "master"]

    def base(self, remote: str, named: Sequence[str] = ()) -> str:
        """Return the tracking branch of the named or the default branch, such as origin/main."""
        names = [f"{remote}/{name}" for name in named or self.default_branches(remote)]
        return nth([name for name in names if "refs/remotes/" + name in self.refs])

    def has_moved(self, remote: str) -> bool:
        """Whether a remote's tracking refs came from another place than a push would go to.

        git records where they came from only for the last fetch and for the clone.
        """
        urls, fetch_urls = self.push_urls(remote), remote_urls(self.settings)
        if any(is_empty_repository(resolve(project_root(self.folder), url)) for url in urls):
            return True
        if repository_name(fetch_urls[remote]) not in map(repository_name, urls):
            return True
        sources = []
        for line in last_fetch(self.folder).split("\n"):
            branch, _, url = line.partition("\tbranch '")[2].partition("' of ")
            if f"refs/remotes/{remote}/{branch}" in self.refs:
                sources.append(url)
        if not sources:
            reflog, _ = self.git.run(self.folder, *CLONE_QUESTION)
            sources = f"\n{reflog}".partition("\nclone: from ")[2].splitlines()[:1]
        known = set(map(place_name, [*urls, *fetch_urls.values()]))
        return bool(sources) and known.isdisjoint(map(place_name, sources))


def read_repository(git: Git, folder: str, typed_settings: list[tuple[str, str]]) -> Repository:
    """Ask git about the repository in a folder. `typed_settings` come from `git -c`."""
    for question in (WHERE_QUESTION, REFS_QUESTION, CONFIG_QUESTION):
        git.begin(folder, *question)
    if not last_fetch(folder):  # then `has_moved` will ask
        git.begin(folder, *CLONE_QUESTION)
    *_, head_hash, head_name = git.lines(folder, *WHERE_QUESTION)
    head = head_hash if head_name == "HEAD" else head_name
    git.ask(folder, *CONFIG_QUESTION)  # without the config, a push would be foreseen wrongly
    repository = Repository(git, folder, head, git.settings(folder) + typed_settings)
    for key, value in typed_settings:
        if key.startswith(("url.", "remote.")):
            repository.url_options += ["-c", f"{key}={value}"]
    for line in git.lines(folder, *REFS_QUESTION):
        ref, commit, target = line.split(" ")
        if target:
            repository.symbolic_refs[ref] = target
        else:
            repository.refs[ref] = commit
    return repository


def shared_git_folder(folder: str) -> str:
    """Return the .git folder that all worktrees of a repository share."""
    return real_path(git_folder(folder)).partition("/worktrees/")[0]


def last_fetch(folder: str) -> str:
    """Return the text of FETCH_HEAD, which git keeps as a file whatever its format for refs."""
    own = read_text(git_folder(folder) + "/FETCH_HEAD")
    return own or read_text(shared_git_folder(folder) + "/FETCH_HEAD")


def is_empty_repository(folder: str) -> bool:
    """Whether a folder is a bare repository with no objects: it has only `info` and `pack`."""
    folders = paths_in(folder + "/objects")
    return bool(folders) and not any(map(paths_in, folders))


def remote_urls(settings: list[tuple[str, str]]) -> dict[str, str]:
    """Return the URL of each remote, by its name."""
    return {
        key.removeprefix("remote.").removesuffix(".url"): url
        for key, url in settings
        if matches("remote.*.url", key)
    }


def place_name(url: str) -> str:
    """Return the end of an address, which is the same by ssh and https, or a path's last name."""
    names = split_at("/:@", url.lower().rstrip("/").removesuffix(".git"))
    is_remote = ":" in url and not url.startswith("file:")
    return "/".join(names[-3:] if is_remote else names[-1:])
