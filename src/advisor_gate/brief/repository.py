"""A repository's refs, remotes and settings, with the branches and tags that earlier steps of the line will make."""

lazy from collections.abc import Sequence

from advisor_gate.base.files import (
    is_file,
    is_folder,
    paths_in,
    project_root,
    read_text,
    real_path,
    resolve,
)
from advisor_gate.base.git import CONFIG_QUESTION, Git
from advisor_gate.base.text import matches, nth, split_at
from advisor_gate.policy.posts import repository_name
from advisor_gate.policy.steps import NEW_BRANCH_OPTIONS
from advisor_gate.shell.invocations import Invocation

WHERE_QUESTION = (
    "rev-parse",
    "--git-common-dir",
    "--show-object-format",
    "HEAD",
    "--symbolic-full-name",
    "HEAD",
)
REFS_QUESTION = ("for-each-ref", "--format=%(refname) %(objectname) %(symref)")


def begin_repository(git: Git, folder: str) -> None:
    for question in (WHERE_QUESTION, REFS_QUESTION, CONFIG_QUESTION):
        git.begin(folder, *question)


class Repository:
    def __init__(
        self, git: Git, folder: str, steps: list[Invocation], typed_settings: list[tuple[str, str]]
    ) -> None:
        self.git = git
        self.folder = folder
        begin_repository(git, folder)
        self.settings = git.settings(folder) + typed_settings
        common, self.object_format, commit, branch = git.lines(folder, *WHERE_QUESTION)
        self.common_folder = resolve(real_path(folder), common)
        self.head = commit if branch == "HEAD" else branch
        self.refs: dict[str, str] = {}
        self.pointers: dict[str, str] = {}
        for line in git.lines(folder, *REFS_QUESTION):
            ref, commit, pointed = line.split(" ")
            if pointed:
                self.pointers[ref] = pointed
            else:
                self.refs[ref] = commit
        for step in steps:
            self.add_ref(step)

    def add_ref(self, step: Invocation) -> None:
        options = step.git_options()
        first = nth(options.operands)
        if step.git_subcommand in ("checkout", "switch") and (
            name := options.value(NEW_BRANCH_OPTIONS)
        ):
            self.refs["refs/heads/" + name] = self.commit(first)
            self.head = "refs/heads/" + name
            if "refs/remotes/" + first in self.refs and not options.has("--no-track"):
                remote, _, upstream = first.partition("/")
                self.settings += [
                    (f"branch.{name}.remote", remote),
                    (f"branch.{name}.merge", "refs/heads/" + upstream),
                ]
        elif step.git_subcommand in ("tag", "branch") and not options.has("-d -D --delete"):
            folder = "refs/tags/" if step.git_subcommand == "tag" else "refs/heads/"
            self.refs[folder + first] = self.commit(nth(options.operands, 1))

    def commit(self, name: str) -> str:
        name = {"": self.head, "HEAD": self.head, "@": self.head, "-": "@{-1}"}.get(name, name)
        known = self.refs.get(name) or self.refs.get("refs/heads/" + name)
        return known or nth(
            self.git.lines(self.folder, "rev-parse", "--verify", "--end-of-options", name)
        )

    def branch(self) -> str:
        return self.head.removeprefix("refs/heads/")

    def upstream(self) -> tuple[str, str]:
        """The remote and the branch that HEAD follows, or nothing."""
        config, prefix = dict(self.settings), "branch." + self.branch()
        return config.get(prefix + ".remote", ""), config.get(prefix + ".merge", "").removeprefix(
            "refs/heads/"
        )

    def usual_remote(self) -> str:
        config = dict(self.settings)
        names = list(remote_urls(self.settings))
        chosen = config.get(f"branch.{self.branch()}.pushremote") or config.get(
            "remote.pushdefault"
        )
        return chosen or self.upstream()[0] or (names[0] if len(names) == 1 else "origin")

    def remote_name(self, typed: str) -> str:
        """A URL stands for the remote that has it. Any other place gets a name that has no tracking refs."""
        return next(
            (name for name, url in remote_urls(self.settings).items() if typed in (name, url)),
            "unnamed",
        )

    def push_urls(self, remote: str) -> list[str]:
        """The places that a push to a remote really goes to."""
        urls = [value for key, value in self.settings if key == f"remote.{remote}.url"]
        if urls and any(
            key.startswith("url.") or key.endswith(".pushurl") for key, _ in self.settings
        ):
            return self.git.lines(self.folder, "remote", "get-url", "--push", "--all", "--", remote)
        return urls

    def default_branches(self, remote: str) -> list[str]:
        prefix = f"refs/remotes/{remote}/"
        pointed = self.pointers.get(prefix + "HEAD")
        return [pointed.removeprefix(prefix)] if pointed else ["main", "master"]

    def base(self, remote: str, named: Sequence[str] = ()) -> str:
        """The tracking branch, such as origin/main, of the named branch or else of the default one, if it exists."""
        names = [f"{remote}/{name}" for name in named or self.default_branches(remote)]
        return nth([name for name in names if "refs/remotes/" + name in self.refs])

    def has_moved(self, remote: str) -> bool:
        """Whether the remote's tracking refs were fetched from another place than it names now."""
        urls = self.push_urls(remote)
        for folder in filter(is_folder, (resolve(project_root(self.folder), url) for url in urls)):
            if (
                is_folder(folder + "/refs")
                and not paths_in(folder + "/refs/heads")
                and not is_file(folder + "/packed-refs")
            ):
                return True  # a bare repository on this machine, with no branch
        if urls and repository_name(remote_urls(self.settings)[remote]) not in map(
            repository_name, urls
        ):
            return True  # it pushes to another repository than it fetches from
        fetched = read_text(self.common_folder + "/FETCH_HEAD").split("\n")
        branches = (line.partition("\tbranch '")[2].partition("' of ") for line in fetched)
        sources = [url for name, _, url in branches if f"refs/remotes/{remote}/{name}" in self.refs]
        cloned = read_text(self.common_folder + "/logs/HEAD", 4096).partition("\tclone: from ")[2]
        known = {place_name(url) for url in [*urls, *remote_urls(self.settings).values()]}
        sources = sources or cloned.splitlines()[:1]
        return bool(sources) and known.isdisjoint(map(place_name, sources))


def remote_urls(settings: list[tuple[str, str]]) -> dict[str, str]:
    return {key[7:-4]: url for key, url in settings if matches("remote.*.url", key)}


def place_name(url: str) -> str:
    """The end of a remote's address, which is the same by ssh and by https. Of a local path, its last name."""
    names = split_at("/:@", url.lower().rstrip("/").removesuffix(".git"))
    return "/".join(names[-3:] if ":" in url and not url.startswith("file:") else names[-1:])
