"""The command line."""

import argparse
import os
import shlex
import shutil
import sys
from pathlib import Path

from advisor_gate.base.files import config_folder
from advisor_gate.base.limits import __version__
from advisor_gate.installer.changes import Plan, install_lock
from advisor_gate.installer.check import Check
from advisor_gate.installer.documents import Refusal
from advisor_gate.installer.entry import Target, base_interpreter, current_project
from advisor_gate.installer.header import HERE, is_our_script
from advisor_gate.installer.plans import plan_install
from advisor_gate.installer.removal import plan_uninstall, tidy_up
from advisor_gate.policy.config import CONFIG_NAME


def parse_arguments(argv: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description="Install the hook for Claude Code, check that it is on, or remove it."
    )
    action = parser.add_mutually_exclusive_group()
    action.add_argument("--check", action="store_true", help="exit 0 only if the gate is really on")
    action.add_argument(
        "--uninstall",
        action="store_true",
        help="remove the gate, but keep its config and saved work",
    )
    parser.add_argument(
        "--prod-host",
        action="append",
        default=[],
        metavar="GLOB",
        help="a production host (repeatable)",
    )
    parser.add_argument(
        "--project", nargs="?", const="", metavar="DIR", help="use a repository's .claude folder"
    )
    parser.add_argument("--link", action="store_true", help="run the scripts from where they are")
    parser.add_argument("--no-claude-md", action="store_true", help="leave CLAUDE.md alone")
    parser.add_argument(
        "--dry-run", action="store_true", help="show what would change, and write nothing"
    )
    parser.add_argument("--downgrade", action="store_true", help="replace a newer version")
    parser.add_argument("--version", action="version", version=f"advisor-gate {__version__}")
    options = parser.parse_args(argv)
    if options.prod_host and (options.check or options.uninstall):
        parser.error("--prod-host goes only with an install")
    return options


def choose_target(project: str | None) -> Target:
    """Turn the value of --project into a target. An empty one means the current repository."""
    if not os.path.isabs(os.environ.get("CLAUDE_CONFIG_DIR") or os.environ.get("HOME", "")):
        raise Refusal("CLAUDE_CONFIG_DIR, or else HOME, must be an absolute path.")
    if project is None:
        return Target(Path(config_folder()))
    root = Path(project).resolve() if project else current_project()
    if not root.is_dir():
        raise Refusal(f"{root} is not a folder.")
    if (root / ".claude").resolve() == Path(config_folder()).resolve():
        raise Refusal(f"{root / '.claude'} holds the user's own settings. Leave out --project.")
    return Target(root / ".claude", root)


def run(options: argparse.Namespace) -> list[str]:
    """Do what the options ask, and return the problems."""
    target = choose_target(options.project)
    with install_lock(target.folder):
        if options.check:
            return Check(target, after_install=False).run()
        try:
            change_files(Plan(target), options)
        except (Refusal, OSError) as error:
            return [f"{error} Nothing was changed."]
        if options.dry_run:
            return []
        if options.uninstall:
            tidy_up(target)
            return []
        problems = Check(target, after_install=True).run()
    if not problems:
        print_next_steps(target, options.link)
    return problems


def print_next_steps(target: Target, link: bool) -> None:
    """Name the config file, and the commands that a user needs from now on."""
    python = "python3"
    found, base = shutil.which(python), base_interpreter()
    # Where `python3` is a shim or an older Python, the short form would not work in every folder.
    if base and not (found and base.samefile(found)):
        python = typed(base)

    def folder_of(name: str) -> Path:
        """Return the folder that holds our script of this name. The copy may be somebody else's."""
        scripts = target.scripts(link)
        return scripts if is_our_script(scripts / name) else Path(HERE)

    installer = folder_of("install.py") / "install.py"
    # `gate.py stats` runs the gate_stats.py beside it.
    gate = folder_of("gate_stats.py") / "gate.py"
    shell = "" if os.access(gate, os.X_OK) else "sh "
    print("Start a new session, so that the client loads the reviewer.")
    print(f"If in doubt:     {python} {typed(installer)} --check")
    print(f"Config file:     {typed(target.folder / CONFIG_NAME)}")
    print(f"In the morning:  {shell}{typed(gate)} stats --list")


def typed(path: Path) -> str:
    """Write a path as a user would type it in a shell."""
    if path.is_relative_to(Path.home()):
        return "~/" + shlex.quote(str(path.relative_to(Path.home())))
    return shlex.quote(str(path))


def change_files(plan: Plan, options: argparse.Namespace) -> None:
    """Plan an install or an uninstall, and then show it or carry it out."""
    if options.uninstall:
        plan_uninstall(plan)
    else:
        plan_install(plan, options)
    for note in plan.notes:
        print(note)
    if not plan.changes:
        print("Nothing to change.")
    elif options.dry_run:
        plan.show()
    else:
        plan.apply()


def main(argv: list[str] | None = None) -> int:
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        problems = run(parse_arguments(argv))
    except (Refusal, OSError) as error:
        problems = [str(error)]
    for problem in problems:
        print(f"install.py: {problem}", file=sys.stderr)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
