"""What the end-to-end scripts share."""

import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def copy_product(root):
    """Copy this repository into a run's folder, as a marketplace. Return the copy's path."""
    unneeded = shutil.ignore_patterns(".git", ".venv", ".client", ".*_cache", "tests")
    return shutil.copytree(ROOT, root + "/market", ignore=unneeded)


def outcome_of(run):
    """Do one run. A failure in its set-up is reported like any other, so that the rest go on."""
    try:
        return run()
    except subprocess.CalledProcessError as error:
        return f"{error} {error.stderr or ''}"


def report(runs, wanted=""):
    """Do the runs whose names hold `wanted`, two at a time, and return the exit status.

    Each run is a function that returns what went wrong, or nothing.
    """
    names = [name for name in runs if wanted in name]
    failed = 0
    with ThreadPoolExecutor(2) as pool:
        for name, trouble in zip(names, pool.map(outcome_of, map(runs.get, names))):
            print(f"{'FAIL' if trouble else 'ok  '} {name} {trouble}", flush=True)
            failed += bool(trouble)
    print(f"{len(names) - failed} passed, {failed} failed")
    return 1 if failed or not names else 0
