"""The sentences of each release, from its recorded night, and those of the gate as it is now."""

import pytest
from stats.night import Night
from support import ROOT

COUNTS = (
    "blocks",
    "changed_or_dropped",
    "warnings_fixed",
    "warnings_accepted",
    "went_out_unreviewed",
    "hard_blocks",
)
# For 0.1.0 and 0.2.0, as 0.2.0's own stats count them.
RELEASES = {
    "0.1.0": ((9, 3, 0, 0, 0, 1), {"push": 4, "pr": 4, "publish": 1}, [7, 0, 0, 2]),
    "0.2.0": ((8, 3, 1, 1, 0, 1), {"push": 5, "pr": 3}, [6, 0, 0, 2]),
    "0.3.0": ((6, 2, 1, 1, 0, 1), {"push": 4, "pr": 2}, [5, 0, 0, 1]),
    "0.4.0": ((11, 2, 1, 2, 0, 1), {"push": 7, "pr": 2, "discard": 1, "publish": 1}, [10, 0, 0, 1]),
}
EVERY_VERSION = [
    '"Retry a failed payment"',
    'gh pr create "Retry failed payments": ran\n',
    'gh pr comment 7 "Good point, thanks.": ran',
    'git push origin retry: changed first, then ran\n         1 commit: "Cap the wait"\n',
    "git push origin retry --force-with-lease: ran and failed",
    "gh pr merge 7 --squash --delete-branch: ran\n",
    ": hard block\n         Command: git reset --hard\n",
    "settings.json: left for you",
]
ACCEPTED = 'Accepted: ".env" is named like a file of SECRETS\n         Because: '
FIXED = 'Fixed: "app.py" holds conflict markers'
LISTED = {
    "0.1.0": ["1 commit, +3 -0: ", "git push origin spike (FORCES): dropped"],
    "0.2.0": [
        "1 commit, +3: ",
        ACCEPTED,
        FIXED,
        'gh pr comment 7 "The wait doubles each time.": ran',
        "git push origin spike (FORCES spike): dropped",
        'Warning: "pytest --db-pass" FAILED',
    ],
    "0.3.0": [
        "ran\n         1 commit, +3 -0: ",
        'payments": ran\n         1 commit, +3 -0: "Retry a failed payment"',
        ACCEPTED + "it only holds the port\n",
        FIXED,
        "ran as part of a series",
        "make release → tag → git push --tags in ",
        "spike --force: dropped when told to split the line",
    ],
}
LISTED["0.4.0"] = [
    *LISTED["0.3.0"],
    "Gate saw: no test run",
    "git restore app.py: ran\n         Discarded: app.py",
    "shop@1.2.0: ran\n         Problem: It went to a registry while the last test run had failed.",
    "Second reader: Verdict: ship",
    "Because: the caller stops it",
    "Second reader: Verdict: fix. It found: pay.py never stops.",
    "Problem: The second reader failed",
]


def check(stats, version, *args):
    report = stats("--json", *args)
    counts = tuple(report[key] for key in COUNTS)
    assert (counts, report["by_type"], list(report["review"].values())) == RELEASES[version]
    assert report["outcomes"]["caught"] == 1
    text = stats("--list", *args)
    assert [part for part in EVERY_VERSION + LISTED[version] if part not in text] == []
    assert "hunter2" not in text + str(stats("--list", "--json", *args)) + stats("--replay", *args)


@pytest.mark.parametrize("version", RELEASES)
def test_a_recorded_night(stats, version):
    check(stats, version, "--all", "--projects", ROOT / "tests/releases" / version / "projects")


def test_the_same_night_with_the_gate_as_it_is_now(stats, scene):
    Night(scene, ROOT / "gate.py").play()
    check(stats, max(RELEASES))
