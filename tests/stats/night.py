"""One night's work against a real hook, recorded as the client would record it.

To pin a release's sentences: PYTHONPATH=.:tests python3 tests/stats/night.py gate.py VERSION
"""

import sys
import tempfile
from pathlib import Path

from support import PYTHON, ROOT, Scene, Session, write

REVIEW = "Changed: the retry rule.\nTests: 41 passed.\nRisks: slower checkouts."
ACCEPT = "\nAccept: .env, because it only holds the port"
OVERRULE = 'Accept: "Verdict: fix", because the caller stops it'
REVIEWER = "advisor-gate-reviewer"


class Night(Session):
    def __init__(self, scene, hook):
        super().__init__(scene)
        self.hook = (PYTHON, "-ISB", str(hook))

    def send(self, command, description="Ship", output="ok", error=False, is_real=False):
        """Say whether the hook let a command run. It really runs only if it `is_real`."""
        fields = {"command": command, "description": description}
        id = self.call(**fields)
        reply = self.scene.run(
            self.scene.payload(fields=fields, tool_use_id=id, **self.extra), self.hook
        )
        if reply.decision == "ask":  # with nobody there to ask
            self.result(id, reply.reason, error=True)
        elif not reply.passed:
            self.result(id, "PreToolUse:Bash hook error: " + reply.reason, error=True)
        else:
            if is_real:
                self.scene.sh(command)
            self.result(id, output, error)
        return reply.passed

    def ship(self, command, review=REVIEW, **ending):
        assert not self.send(command)
        assert self.send(command, review, **ending), command

    def play(self):
        scene = self.scene
        scene.sh("git push -q && git checkout -qb retry")
        scene.commit(
            {"retry.py": "TRIES = 3\nWAIT = 2\n", ".env": "PORT=80\n"}, "Retry a failed payment"
        )
        self.ship("git push -u origin retry", REVIEW + ACCEPT, is_real=True)

        create = "gh pr create --title 'Retry failed payments' --body 'Three tries.'"
        self.ship(create, REVIEW + ACCEPT, output="https://git.example.com/acme/shop/pull/7")
        write(scene.repo, {"reply.md": "The wait doubles each time.\n"})
        for reply in (
            "gh pr comment 7 --body-file reply.md",
            "gh pr comment 7 --body 'Good point, thanks.'",
        ):
            self.send(reply, REVIEW) or self.send(reply, REVIEW + " Checked.")
        scene.sh("rm reply.md")

        line = "git commit -qam 'Cap the wait' && git push"
        write(scene.repo, {"app.py": "<<<<<<< ours\n1\n=======\n2\n>>>>>>> theirs\n"})
        assert not self.send(line)
        write(scene.repo, {"app.py": "print(2)\n"})
        self.edit()
        assert self.send(line, REVIEW, is_real=True)

        scene.sh("git commit -q --amend -m 'Cap the wait at a minute'")
        self.ship(
            "git push --force-with-lease",
            output=" ! [rejected]  retry -> retry (stale info)",
            error=True,
        )
        kept = "failed to delete local branch retry: failed to run git: error: cannot delete branch"
        self.ship(
            "gh pr merge 7 --squash --delete-branch", output="Exit code 1\n" + kept, error=True
        )

        self.ran("pytest --db-pass hunter2", "1 failed in 0.1s", error=True)
        assert not self.send("make release")
        assert not self.send("make release")  # a bare retry
        assert not self.send("git reset --hard")
        assert not self.send("echo {} > ~/.claude/settings.json")
        assert not self.send("git rebase main && git push -f origin HEAD:spike")
        self.discard_and_publish()
        self.second_readings()

    def discard_and_publish(self):
        write(self.scene.repo, {"app.py": "print(3)\n"})
        self.ship("git restore app.py", is_real=True)
        self.scene.commit({"lib/package.json": '{"name": "shop", "version": "1.2.0"}'}, "Pack it")
        self.ship("cd lib && npm publish --access public")

    def second_readings(self):
        """A push that the reviewer lets through, one against its verdict, and one without it."""
        listing = {"type": "agent_listing_delta", "addedTypes": [REVIEWER]}
        self.line("attachment", None, attachment=listing)
        endings = [
            ({"answer": "Verdict: ship"}, "Ship"),
            ({"answer": "pay.py never stops.\nVerdict: fix"}, OVERRULE),
            ({"answer": "API Error: 529", "error": True}, REVIEW),
        ]
        self.scene.sh("git checkout -qb pay origin/main")
        for number, (reviewer, description) in enumerate(endings):
            self.scene.commit({"pay.py": f"TRIES = {number}\n"}, "Count the tries")
            self.chatter(12)
            assert not self.send("git push origin pay")
            self.subagent(subagent_type=REVIEWER, **reviewer)
            assert self.send("git push origin pay", description, is_real=True)


def record(hook, version):
    with tempfile.TemporaryDirectory() as folder:
        night = Night(Scene(Path(folder).resolve()), Path(hook).resolve())
        night.play()
        text = night.path.read_text().replace(str(night.scene.repo), "/home/dev/shop")
        text = text.replace(str(night.scene.home), "/home/dev")
    write(ROOT / "tests/releases" / version, {"projects/-home-dev-shop/night.jsonl": text})


if __name__ == "__main__":
    record(*sys.argv[1:])
