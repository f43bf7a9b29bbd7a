"""The recipes of just and the tasks of mise."""

import json
import random
import sys

import pytest
from support import write

import gate

JUSTFILE = r"""set positional-arguments
remote := "origin"
send := "git push " + remote
export STAGE := 'qa'
folder := justfile_directory() / "web"
import? 'missing.just'
import 'more.just'
mod db
mod tools 'web/tools.just'
alias s := sync

# The first recipe is the default: git push
first: (tag "v1") && last
    git first

last:
	-@git last

@sync: check
    {{ send }} \
      main

check:
    git check $STAGE

tag name image="app:latest":
    git tag '{{name}}' {{image}}

[group('default')]
many remote=remote *$flags:
    git many {{remote}} {{ flags }} $flags

positional +words:
    git "$@"

lines:
    cd web
    git lines

script:
    #!/usr/bin/env bash
    cd web

    cat <<EOF >/dev/null
    git push
    EOF
    git script

[no-cd, private]
here:
    git here

[working-directory: 'web']
there:
    git there

joined:
    cd {{folder}} && git joined

again:
    {{just_executable()}} check

twice: check sync db::seed

release-prep:
    echo 'now git push'

tight:&& check

[working-directory('web'), group('x')]
[script('bash', '-eu')]
grouped:
    git grouped

tool := if os() == "plan9" { "hg" } else { "git" }
chosen message=("a" + " b"):
    {{tool}} chosen {{quote(message)}}
    just --justfile {{justfile()}} last
"""
JUST_FILES = {
    "Justfile": JUSTFILE,
    "more.just": "imported: check\n  git imported\n",
    "db/mod.just": "seed:\n  git seed\nload file:\n  git load {{file}}\n",
    "db/below/justfile": "set fallback\nown:\n  git own\n",
    "web/tools.just": "set working-directory := '..'\na:\n  git a\n[default]\nb:\n  git b\n",
}
# The folder and the arguments of each git that just 1.48 ran.
JUST_RAN = {
    "just": "p tag v1 app:latest; p first; p last",
    "just sync": "p check qa; p push origin main",
    "just s": "p check qa; p push origin main",
    "just remote=fork sync": "p check qa; p push fork main",
    "just tag v2": "p tag v2 app:latest",
    "just tag v2 img last": "p tag v2 img; p last",
    "just many": "p many origin",
    "just many fork -f -u": "p many fork -f -u -f -u",
    "just positional a b": "p a b",
    "just lines": "p lines",
    "just script": "web script",
    "just there": "web there",
    "cd web && just here": "web here",
    "cd web && just check": "p check qa",
    "just joined": "web joined",
    "just again": "p check qa",
    "just twice": "p check qa; p push origin main; db seed",
    "just imported": "p check qa; p imported",
    "just db": "db seed",
    "just db load x": "db load x",
    "just db::load x": "db load x",
    "just tools": "p b",
    "just release-prep": "",
    "just -n sync": "",
    "just --list": "",
    "just --show sync": "",
    "just -f more.just --version": "",
    "just -f db/mod.just": "db seed",
    "just -f Justfile -d web check": "web check qa",
    "just --set remote last sync": "p check qa; p push last main",
    "just -c git given": "p given",
    "just tight": "p check qa",
    "just grouped": "web grouped",
    "just chosen": "p chosen a b; p last",
    "cd db/below && just own": "below own",
    "cd db/below && just check": "p check qa",
    "just ./check": "p check qa",
}

MISE_TOML = """[vars]
remote = "origin"
[env]
STAGE = "qa"
PORT = 3000
[tasks]
default = "git default"
sync = "git sync"
both = ["git one", "cd web", "git two"]
shadowed = "git shadowed"
release-prep = "echo 'now git push'"
[tasks.send]
alias = "s"
depends = ["lint:go"]
depends_post = "default"
run = "git push {{ vars.remote }} $STAGE"
[tasks.all]
depends = ["lint:*", "sync --all"]
[tasks.there]
dir = "{{config_root}}/web"
env = { STAGE = "live" }
run = '''
git there $STAGE
'''
[tasks.steps]
run = [{ task = "sync" }, { tasks = ["there"] }, "git steps"]
[tasks.named]
usage = 'flag "--dry-run"'
run = "git named"
[tasks.outside]
file = "web/outside.sh"
[tasks.forms]
depends = [{ task = "sync", args = ["a"] }, ["sync", "b"], "X=1 sync c"]
[tasks.script]
dir = "{{cwd}}"
run = '''
#!/bin/sh
git script
'''
[tasks.hidden]
description = "A table that only describes a file task"
"""
MISE_FILES = {
    "mise.toml": MISE_TOML,
    "mise.local.toml": '[tasks.shadowed]\nrun = "git local"\n',
    "mise.ci.toml": '[tasks.shadowed]\nrun = "git ci"\n',
    "web/.mise.toml": '[task_config]\nincludes = ["t.toml", "jobs"]\n[tasks]\nweb = "git web"\n',
    ".config/mise/conf.d/a.toml": '[tasks]\npiece = "git piece"\n',
    "web/t.toml": 'listed = "git listed"\n',
    "web/jobs/job": "#!/bin/sh\ngit job\n",
    "web/outside.sh": '#!/bin/sh\ngit outside "$@"\n',
    "mise-tasks/lint/go.sh": '#!/bin/sh\n#MISE alias="g"\ngit go "$@"\n',
    "mise-tasks/lint/_default": '#!/bin/bash\n# [MISE] depends=["sync"]\ngit lint\n',
    ".config/mise/tasks/hidden": "#!/bin/sh\ngit hidden\n",
}
# The same for the real mise. Tasks that it ran at the same time are in the order of the call.
MISE_RAN = {
    "mise run": "p default",
    "mise": "",
    "mise run sync": "p sync",
    "mise sync": "",
    "mise both x": "p one; p two x",
    "mise r s": "p go; p push origin qa; p default",
    "mise tasks run send": "p go; p push origin qa; p default",
    "mise run all": "p go; p sync --all",
    "mise run there": "web there live",
    "mise run steps": "p sync; web there live; p steps",
    "mise run named --dry-run": "p named",
    "mise run outside a": "p outside a",
    "mise run shadowed": "p local",
    "mise -E ci run shadowed": "p ci",
    "mise run lint": "p sync; p lint",
    "mise run g": "p go",
    "mise lint:go -- -v": "p go -v",
    "mise run hidden ::: both": "p hidden; p one; p two",
    "mise -C web run web": "web web",
    "cd web && mise run sync": "p sync",
    "cd web && mise listed": "web listed",
    "cd web && mise job": "web job",
    "mise run release-prep": "",
    "mise t r sync": "p sync",
    "mise x -c 'git given'": "p given",
    "mise run forms": "p sync a; p sync b; p sync c",
    "cd web && mise run script --dry-run": "web script",
    "mise run piece -- --help": "p piece --help",
    "mise run -n send": "",
    "mise run send --help": "",
}


def git_steps(folder, command):
    walker = gate.Walker(gate.follow, gate.TOOLS, str(folder), gate.Git(seconds=0))
    steps = [step for step in walker.walk(command) if step.program == "git"]
    return "; ".join(" ".join([gate.base_name(step.folder), *step.args]) for step in steps)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(("files", "ran"), [(JUST_FILES, JUST_RAN), (MISE_FILES, MISE_RAN)])
def test_finds_what_the_real_program_ran(home, files, ran, newline):
    write(
        home / "p", {name: "\ufeff" + text.replace("\n", newline) for name, text in files.items()}
    )
    assert {command: git_steps(home / "p", command) for command in ran} == ran


@pytest.mark.parametrize(("name", "ran"), [("Justfile", JUST_RAN), ("mise.toml", MISE_RAN)])
def test_a_damaged_file_raises_nothing(home, name, ran):
    files, rng = JUST_FILES | MISE_FILES, random.Random(1)
    write(home, files)
    for _ in range(300):
        pieces = files[name].split(" ")
        for _ in range(rng.choice([1, 20])):
            pieces[rng.randrange(len(pieces))] = rng.choice([*"=:()[]'\"`{}*$\n\0", "", "&&", "{{"])
        write(home, {name: " ".join(pieces)})
        assert git_steps(home, f"({rng.choice(list(ran))}); git end").endswith("home end")


PYTHON_PUSH = "  #!/usr/bin/env python3\n  import os\n  os.system('git push')\n"


@pytest.mark.parametrize(
    ("justfile", "command", "verdict"),
    [
        ("sync:\n  git push\n", "just sync", "review"),
        ("sync:\n  git reset --hard\n", "just sync", "review"),
        ("release-prep:\n  cargo fmt\n", "just release-prep", "pass"),
        ("a:\n  true\n", "just deploy", "review"),
        ("a: deploy\n", "just a", "review"),
        ("deploy:\n  true\n", "ssh web-1 just deploy", "review"),
        ("a *flags:\n  git push {{flags}}\n", "just a --dry-run", "pass"),
        ("a:\n" + PYTHON_PUSH, "just a", "review"),
        ("deploy:\n  #!/usr/bin/env ruby\n  go\n", "just deploy", "review"),
        ("[script('python3')]\na:\n  import os; os.system('git push')\n", "just a", "review"),
        ("[windows]\na:\n  true\n[unix]\na:\n  git push\n", "just a", "review"),
        ('a:\n  {{ if os() == "linux" { "git push" } else { "" } }}\n', "just a", "review"),
        ('d := env("DOCKER", "docker")\na:\n  {{d}} push app\n', "just a", "review"),
        ("v := `git describe`\na:\n  echo {{v}} git push\n", "just a", "pass"),
        ("import 'justfile'\nmod m 'justfile'\na: b m\nb: a (a '1') ()\n  {{\n", "just a", "pass"),
        ("", "printf 'a:\\n  git push' >justfile && just a", "review"),
    ],
)
def test_just_verdicts(scene, justfile, command, verdict):
    write(scene.repo, {"justfile": justfile})
    assert scene.verdict(command) == verdict


@pytest.mark.parametrize(
    ("config", "command", "verdict"),
    [
        ('[tasks]\nup = "git push"', "mise run up", "review"),
        ('[tasks]\nup = "git push"', "mise up", "pass"),
        ('[tasks]\nup = "git push"', "mise run up -- --dry-run", "pass"),
        ('[tasks]\nrelease = "cargo fmt"', "mise run release", "pass"),
        ("[tasks\nrelease =", "mise run release", "review"),
        ('[tasks.release]\nfile = "gone.sh"', "mise run release", "review"),
        ('[tasks.a]\ndepends = ["a", "deploy", 7]\nrun = [1.5]\ndir = true', "mise a", "review"),
        ("tasks = true", "mise exec node@26 -- git push", "review"),
    ],
)
def test_mise_verdicts(scene, config, command, verdict):
    write(scene.repo, {"mise.toml": config})
    assert scene.verdict(command) == verdict


def test_the_users_own_mise_tasks_count_in_any_folder(home, tmp_path):
    write(home, {".config/mise/config.toml": '[tasks]\na = "git a"'})
    assert git_steps(tmp_path, "mise run a").endswith(" a")


def test_the_reason_shows_the_chain(scene):
    write(scene.repo, {"justfile": "a: b\nb:\n  git push\n"})
    assert "just a → just b → git push" in scene.call("just a").reason


def test_a_task_that_passes_loads_no_regular_expressions(scene):
    write(scene.repo, {**JUST_FILES, **MISE_FILES})
    process = scene.start([sys.executable, "-IS", "-X", "importtime", gate.__file__])
    payload = scene.payload("just check && mise run all")
    output, imports = process.communicate(json.dumps(payload).encode())
    assert output == b"" and b" tomllib\n" in imports and b" re\n" not in imports
