"""The parser against real bash, against the machine's scripts, and against noise."""

import cProfile
import pstats
import random
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from support import CASES, write

import gate

BASH = shutil.which("bash")
TOOLS = {
    name: shutil.which(name) for name in "bash sh env timeout nice nohup xargs find cat".split()
}
STUB = '#!/bin/sh\necho "${0##*/} $*" >>"$LOG"\n'
SSH_STUB = '#!/bin/sh\nshift\nif [ $# = 0 ]; then exec bash; fi\nexec bash -c "$*"\n'


def double_quoted(text):
    return '"' + "".join("\\" + char if char in '\\$`"' else char for char in text) + '"'


def ansi_quoted(text):
    return "$'" + text.replace("\\", "\\\\").replace("'", "\\'").replace("\n", "\\n") + "'"


# Each form takes a command (c), the same as one quoted word (q), and a unique name (n).
# In `<( )`, a last `:` keeps the pipe open until the command is done: bash does not wait for it.
# They join with `&&`, because bash 5.2 loses a `;` that follows a heredoc inside `$( )`.
RUNNING_FORMS = [
    "true && {{ {c}\n}}",
    "false || ( {c}\n)",
    "{{ {c}\n}} | cat",
    "! {{ {c}\n}}",
    "true && time {{ {c}\n}}",
    "if {c}\nthen :; fi",
    "if false; then :; elif true; then {c}\nfi",
    "for {n} in 1; do {c}\ndone",
    "while {{ {c}\nfalse; }}; do :; done",
    "until {{ {c}\ntrue; }}\ndo :; done",
    "case a in (b) ;; a|c) {c}\n;; esac",
    "{n}() {{ {c}\n}} && {n}",
    "function {n} {{ {c}\n}}\n{n}",
    "[[ -n $( {c}\n) ]]",
    "(( $( {c}\n) + 1 ))",
    '{n}=(a "$( {c}\n)")',
    ': "a $( {c}\n) b"',
    ": ${{{n}:-$( {c}\n)}}",
    "cat <( {c}\n: )",
    "{n}=$( {c}\n)",
    "cat <<{n}\nit's $( {c}\n)\n{n}",
    'cat <<< "$( {c}\n)"',
    "# it's a comment\n{c}",
    "true \\\n && {{ {c}\n}} 2>&1",
    "bash -c {q}",
    "eval {q}",
    "( trap {q} EXIT )",
    "bash <<< {q}",
    "printf '%s\\n' {q} | bash",
    "echo {q} | bash",
    "bash <<'{n}'\n{c}\n{n}",
    "cat <<-'{n}' <<'{n}x' >/dev/null\n\tx\n\t{n}\ny\n{n}x\n{c}",
    "ssh host {q}",
    "env A=1 timeout 9 nice -n 1 bash -c {q}",
    "command bash -c {q}",
    "echo x | xargs bash -c {q}",
    "find . -maxdepth 0 -exec bash -c {q} \\;",
    '{n}={q} && eval "${n}"',
    "ssh host <<'{n}'\n{c}\n{n}",
]
DATA_FORMS = [
    "echo {q}",
    ": {q} >/dev/null",
    "{n}={q}",
    "{n}=({q})",
    "cat <<'{n}'\n{c}\n{n}",
    "cat <<< {q}",
    "[[ {q} == x ]]",
    "echo \"$(cat <<'{n}'\n{c}\n{n}\n)\"",
    "for {n} in {q}; do :; done",
    "case {q} in x) ;; esac",
    "bash -c : {q}",
    "printf %s {q} | cat",
    ": ${{{n}:-{q}}}",
]
LEAVES = [
    "git push r{n}",
    "g'i't \"push\" r{n}",
    "git >/dev/null push 2>&1 r{n}",
    "A=1 gh pr \\\ncreate r{n}",
]
LEAVES += [
    ": `git push r{n}`",
    "V{n}=push && git $V{n} r{n}",
    "env -u X git status r{n}",
    "echo r{n} | xargs git push",
]


def dress(rng, form, command):
    quoted = rng.choice([shlex.quote, double_quoted, ansi_quoted])(command)
    return form.format(c=command, q=quoted, n=f"N{rng.getrandbits(40):X}")


def generate(rng, depth):
    if depth == 0:
        return rng.choice(LEAVES).format(n=rng.getrandbits(30))
    inner = "\n".join(generate(rng, rng.randrange(depth)) for _ in range(rng.choice([1, 1, 2])))
    return dress(rng, rng.choice(RUNNING_FORMS if rng.random() < 0.8 else DATA_FORMS), inner)


def verdict(command):
    findings = gate.judge_call(
        "Bash", {"command": command}, "/nowhere", gate.read_config()
    ).findings
    return findings[0].verdict if findings else "pass"


@pytest.mark.parametrize("seed", range(8))
def test_agrees_with_bash_about_what_ran(home, seed):
    write(home / "bin", {"git": STUB, "gh": STUB, "ssh": SSH_STUB})
    for name, path in TOOLS.items():
        (home / "bin" / name).symlink_to(path)
    rng, log = random.Random(seed), home / "log"
    for _ in range(50):
        command = generate(rng, 4)
        log.write_text("")
        env = {"PATH": str(home / "bin"), "LOG": str(log), "HOME": str(home)}
        subprocess.run(
            [BASH, "-c", command],
            env=env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=20,
        )
        walker = gate.Walker(gate.follow, gate.TOOLS, str(home))
        seen = {
            " ".join(call.words) for call in walker.walk(command) if call.program in ("git", "gh")
        }
        assert (seen, walker.unparsed) == (set(log.read_text().splitlines()), {}), command


def test_parses_the_shell_scripts_on_this_machine():
    folders = (
        "/usr/bin",
        "/usr/sbin",
        "/usr/lib/git-core",
        "/etc/profile.d",
        "/usr/share/bash-completion/completions",
    )
    parsed = 0
    for path in (path for folder in folders for path in Path(folder).glob("*")):
        start = gate.read_text(str(path), 40) or ""
        if (
            start.startswith(("#!/bin/sh", "#!/bin/bash", "#!/usr/bin/env bash"))
            or "completions" in path.parts
        ):
            try:
                gate.parse(gate.read_text(str(path)) or "")
                parsed += 1
            except SyntaxError:  # some are Tcl or Perl behind a shell header
                assert subprocess.run(
                    [BASH, "-O", "extglob", "-n", path], capture_output=True
                ).returncode, path
    assert parsed


def test_quoting_a_command_as_data_never_gates_it():
    rng = random.Random(1)
    for _, _, command in CASES:
        assert verdict(dress(rng, rng.choice(DATA_FORMS), command)) == "pass", command


def test_wrapping_a_command_never_hides_it():
    rng = random.Random(2)
    for _ in range(400):
        wanted, command = rng.choice(
            [("review", "git push"), ("review", "gh pr merge 1"), ("block", "git reset --hard")]
        )
        for _ in range(rng.randint(1, 5)):
            command = dress(rng, rng.choice(RUNNING_FORMS), command)
        assert verdict(command) == wanted, command


def mutate(rng, text):
    pieces = [
        *"\"'`\\$(){}[]<>|&;#=~*\n\0 ",
        "$(",
        "${",
        "$((",
        "<<",
        "$'",
        "--",
        "-",
        "\ud800",
        "é",
        " in ",
        "²",
    ]
    for _ in range(rng.randint(1, 4)):
        at, other = rng.randint(0, len(text)), rng.choice(CASES)[2]
        text = (
            text[:at]
            + rng.choice([rng.choice(pieces), "", other[rng.randrange(len(other)) :]])
            + text[at + rng.choice([0, 0, 1, 5]) :]
        )
    return text


def test_noise_raises_nothing(scene):
    rng = random.Random(3)
    for _ in range(1500):
        command = mutate(rng, rng.choice(CASES)[2])
        assert scene.call(command, tool=rng.choice(["Bash", "Bash", "PowerShell"])).notice == "", (
            command
        )


@pytest.mark.parametrize(
    "build",
    [
        lambda n: "true; " * n,
        lambda n: "a | " * n + "b",
        lambda n: "cat <<EOF\n" + "$x line\n" * n,
        lambda n: "cat " + "<<A " * n + "\n" + "A\n" * n,
        lambda n: "echo " + "'a'\"b\"$c" * n,
        lambda n: "A=1; " * n + "(echo $A); " * n,
        lambda n: "echo " + "$((" * 40 + "x " * n,
        lambda n: "echo " + "$((" * 40 + "x " * n + ") )" * 40,
        lambda n: "git " * n + "'",
    ],
)
def test_work_grows_in_step_with_the_input(build):
    def calls_made(size):
        profile = cProfile.Profile()
        profile.runcall(verdict, build(size))
        return pstats.Stats(profile).total_calls

    assert calls_made(1200) < 4.5 * calls_made(300)


@pytest.mark.parametrize(
    ("command", "verdict"),
    [
        ("git push", "review"),
        ('& "C:\\Program Files\\Git\\cmd\\git.exe" push', "review"),
        ("cd C:\\src\\; git `\r\n push", "review"),
        ("$out = git push 2>&1", "review"),
        ("1..3 | ForEach-Object { gh issue close $_ }", "review"),
        ('if (Test-Path x) { git commit -m "avoid git reset --hard" }', "pass"),
        ('Set-Content ~/.claude/settings.json "{}"', "ask"),
        ("if ($?) { git reset --hard }", "block"),
        ("git commit -m @'\nit's about git push\n'@", "pass"),
        ('Write-Host "git push `"now`""', "pass"),
    ],
)
def test_powershell(scene, command, verdict):
    assert scene.verdict(command, tool="PowerShell") == verdict


def test_too_many_commands_are_refused_by_name(scene, monkeypatch):
    monkeypatch.setattr(gate, "MAX_COMMANDS", 50)
    assert scene.call("ls;" * 50).passed and "commands" in scene.call("ls;" * 51).reason
