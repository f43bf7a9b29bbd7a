"""The command line."""

import argparse
import os
import sys
from pathlib import Path

from advisor_gate.base.files import config_folder
from advisor_gate.base.limits import __version__
from advisor_gate.installer.changes import Plan, turn_at
from advisor_gate.installer.check import Check
from advisor_gate.installer.documents import Refusal
from advisor_gate.installer.entry import Target, current_project
from advisor_gate.installer.plans import plan_install, plan_uninstall, tidy_up


def parse_arguments(argv: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description="Install the hook for Claude Code, check that it is on, or remove it."
    )
    action = parser.add_mutually_exclusive_group()
    action.add_argument("--check", action="store_true", help="exit 0 only if the gate is really on")
    action.add_argument(
        "--uninstall", action="store_true", help="remove the gate, and keep its config"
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
    target = choose_target(options.project)
    with turn_at(target.folder):
        return Check(target, only_own=False).run() if options.check else change(target, options)


def change(target: Target, options: argparse.Namespace) -> list[str]:
    plan = Plan(target)
    try:
        if options.uninstall:
            plan_uninstall(plan)
            plan.notes += (
                []
                if plan.changes or target.project
                else ["Note: for a project's install, add --project."]
            )
        else:
            plan_install(plan, options)
        for note in plan.notes if plan.changes else [*plan.notes, "Nothing to change."]:
            print(note)
        if options.dry_run:
            plan.show()
            return []
        plan.apply()
    except (Refusal, OSError) as error:
        return [f"{error} Nothing was changed."]
    if options.uninstall:
        tidy_up(target)
        return []
    return Check(target, only_own=True).run()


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
