"""The programs that wrap others, write files or only read, and their options."""

lazy from typing import Literal

from advisor_gate.base.text import by_name


class Wrapper:
    """A program that runs its operands. Each string lists options, as its help spells them."""

    def __init__(
        self,
        value_options: str = "",
        *,
        own_operands: int = 0,
        code: str = "",
        folder: str = "",
        runs_nothing: str = "",
        in_container: bool = False,
    ) -> None:
        self.value_options = f"{value_options} {code} {folder}"  # options that take a value
        self.own_operands = own_operands  # before the command, as the duration in `timeout 5 …`
        self.code = code  # options whose value is shell text
        self.folder = folder  # options whose value is the working folder
        self.runs_nothing = runs_nothing + " --help --version"
        self.in_container = in_container


DOCKER_OPTIONS = """-H --host -c --context --config -l --log-level -f --file -p --project-name
    --project-directory --env-file --profile --progress --ansi --builder -o --output"""
CONTAINER_OPTIONS = """-e --env --env-file -p --publish -v --volume --mount -w --workdir -u --user
    -l --label -m --memory -h --hostname --name --network --entrypoint --platform --add-host
    --restart --cpus --index"""
KUBE_OPTIONS = """-n --namespace --context --kube-context --kubeconfig --cluster -s --server --user
    --as --token -f -l -o -c --container --set --values"""
PACKAGE_OPTIONS = (
    "-C --prefix --dir --cwd -F --filter --workspace --registry --userconfig --tag --access --otp"
)
UV_OPTIONS = """--directory --project -p --python -w --with --from --extra --group --package
    --env-file --index"""
SSH_OPTIONS = """-B -b -c -D -E -e -F -I -i -J -L -l -m -O -o -P -p -Q -R -S -W -w --command --zone
    --project --ssh-flag"""
# These need a row because what they run may be a script or an unknown program. Any other wrapper
# is covered by the rule that a program may run its arguments.
WRAPPERS = by_name(
    {
        """builtin, nohup, setsid, noglob, coproc, busybox, k3s, cross-env, corepack, runner, rtk,
        rtk proxy, rtk err, rtk test, poetry run, pipenv run, pdm run, hatch run, pipx run,
        pixi run, bundle exec, pnpm exec, pnpm dlx, yarn exec, yarn dlx, op run, doppler run,
        railway run, heroku run, conda run""": Wrapper("-p -c -a -e -s -n --app --env-file"),
        "npx, bunx, npm exec, npm x, bun x": Wrapper("-p --package", code="-c --call"),
        "uv run, uvx, uv tool run": Wrapper(UV_OPTIONS, folder="--directory"),
        "timeout, gtimeout": Wrapper("-s --signal -k --kill-after", own_operands=1),
        "su, flock, script": Wrapper("-s -g -w --timeout -E", own_operands=1, code="-c --command"),
        "caffeinate, unbuffer, chronic, strace, ltrace, torsocks": Wrapper("-t -w -o -e -p"),
        "arch": Wrapper("-h"),  # `-arch NAME` reads as four short options
        "taskset, chrt, chroot, ip netns exec": Wrapper(own_operands=1),
        "nice, ionice, stdbuf, doas, exec, sshpass": Wrapper("-n -c -i -o -u -a -p -f"),
        "xargs, parallel": Wrapper("-a -d -E -I -J -L -n --max-args -P --max-procs -s -j --jobs"),
        """docker exec, docker run, docker container exec, docker container run,
    docker compose exec, docker compose run, docker-compose exec,
    docker-compose run, podman exec, podman run""": Wrapper(
            CONTAINER_OPTIONS, own_operands=1, in_container=True
        ),
        "kubectl exec": Wrapper(KUBE_OPTIONS, own_operands=1, in_container=True),
        "command": Wrapper(runs_nothing="-v -V"),
        "env": Wrapper("-u --unset -P", code="-S --split-string", folder="-C --chdir"),
        "nix-shell, runuser": Wrapper("-u --user", code="--run -c --command"),
        "sudo": Wrapper(
            "-u --user -g --group -h --host -p -C -R -T -U -r -t",
            folder="-D --chdir",
            runs_nothing="-l -v",
        ),
        "time": Wrapper("-f --format -o --output"),
    }
)
# The options that come before the subcommand with which one of these wraps.
LEADING_OPTIONS = by_name(
    {
        "docker, podman, docker-compose": DOCKER_OPTIONS,
        "kubectl": KUBE_OPTIONS,
        "npm, pnpm, yarn, bun": PACKAGE_OPTIONS,
        "uv, poetry, pdm, hatch, pipx, bundle, conda": UV_OPTIONS,
        "heroku, railway": "-a --app -e",
    }
)
WRAPPER_STARTS = {*WRAPPERS, "docker compose", "docker container", "uv tool", "ip netns"}
WRAPPING_PROGRAMS = {name.partition(" ")[0] for name in WRAPPERS}


# Which operands a program writes. "rest" is all but the first, as in `sed -i SCRIPT FILE…`.
type WrittenOperands = Literal["all", "rest", "second", "last"]


class Writer:
    """A program that changes nothing but files."""

    def __init__(
        self,
        value_options: str = "",
        *,
        operands: WrittenOperands = "all",
        targets: str = "",
        needs: str = "",
        harmless: str = "",
        here: str = "",
    ) -> None:
        self.value_options = f"{value_options} {targets}"  # options that take a value
        self.operands = operands
        self.targets = targets  # options whose value it writes, in place of its operands
        self.needs = needs  # options without which it changes nothing
        self.harmless = harmless + " --help --dry-run"  # options with which it changes nothing
        # Options with which it writes into the working folder if it has no target; "*" for always.
        self.here = here


WRITERS = by_name(
    {
        """rm, rmdir, unlink, trash, remove-item, tee, sponge, mkdir, set-content, add-content,
        out-file, vi, vim, nano, ed, ex, sudoedit, dos2unix""": Writer("-m -c"),
        "touch, truncate, shred": Writer("-s --size -r --reference -d -t -n"),
        "cp, mv, ln, install": Writer("-t --target-directory -S -m -o -g", operands="last"),
        "sed, gsed, yq": Writer(
            "-e --expression -f", operands="rest", needs="-i --in-place --inplace"
        ),
        "chmod, chown, chgrp, chattr": Writer(operands="rest"),
        "gzip, gunzip, xz, bzip2, zstd": Writer(harmless="-c --stdout -l -t"),
        "scp": Writer("-c -D -F -i -J -l -o -P -S -X", operands="last"),
        "rsync": Writer(
            """-e --rsh -f --filter -T -B -M --exclude --include --exclude-from --include-from
            --files-from --chmod --chown --rsync-path --port --timeout --bwlimit --link-dest
            --backup-dir --suffix --log-file --info""",
            operands="last",
            harmless="-n --list-only",
        ),
        "perl": Writer("-e -E -I -M", needs="-i"),
        "awk": Writer("-i -v -F -f", operands="rest", needs="-i"),
        "patch": Writer(targets="-d", here="*"),
        "sort, tree, base64, sar": Writer("-t -k", targets="-o --output"),
        "pg_dump": Writer("-d -U -h -F -t -n", targets="-f --file"),
        "mysqldump": Writer("-u -h -p", targets="-r --result-file"),
        "uniq, xxd": Writer("-f -s -w -c -g -l -o", operands="second"),
        "curl": Writer("-H -X -d -u -w -A", targets="-o --output", here="-O --remote-name"),
        "wget": Writer(targets="-O --output-document -P", harmless="--spider", here="*"),
        "tar": Writer(
            "-f",
            targets="-C --directory",
            needs="-x --extract",
            harmless="-O",
            here="*",
        ),
        "unzip": Writer(targets="-d", harmless="-l -p -t", here="*"),
    }
)
# Other programs, with the options whose value is a file that they write.
WRITING_OPTIONS = by_name(
    {
        "openssl": "-out -keyout",
        "find": "-fprint -fprint0 -fprintf -fls",
        "dd": "of",
        "redis-cli": "--rdb",
        "psql": "-o --output",
    }
)
SHELLS = "sh bash zsh dash ksh ash fish".split()
# Programs that change nothing themselves, unless a row of TOOLS says when. What they run is
# judged on its own.
READERS = {
    *SHELLS,
    *""". : [ true false test cd pushd popd pwd read set unset shift wait exit return break continue
    trap eval source sleep echo printf cat tac head tail less more nl wc cut tr sort paste join comm
    column fold fmt rev seq expr bc grep egrep fgrep zgrep zegrep rg ag zcat zless xzcat bzcat jq
    diff cmp strings od hexdump base64 md5sum sha1sum sha256sum sha512sum cksum numfmt ls ll tree
    find fd locate stat file du df readlink realpath dirname basename namei getfacl lsattr mktemp
    which whereis type command man tldr help date cal uptime uname arch hostname hostnamectl
    timedatectl whoami id groups who w last lastb lastlog getent env printenv locale ulimit history
    lsb_release nproc free ps pgrep pidof pstree top htop iotop vmstat iostat mpstat pidstat sar
    lscpu lsblk lsmod lspci lsusb lsof blkid findmnt mountpoint nvidia-smi sensors dmesg journalctl
    systemd-analyze systemd-cgls systemd-cgtop ss netstat ip ifconfig arp ping traceroute tracepath
    mtr dig nslookup host nc openssl sysctl getenforce sestatus dpkg-query apt-cache ldd pg_isready
    pg_lsclusters pg_dump mysqldump psql mysql mariadb sqlite3 mongosh mongo redis-cli valkey-cli
    clickhouse-client watch ssh sudo json.tool nvm.sh""".split(),
}
# The words after these are data, whatever they spell.
DATA_PROGRAMS = """notify-send say logger banner figlet cowsay info whatis apropos hash alias
    apply_patch pytest jest vitest mocha rspec ruff black mypy eslint prettier tsc shellcheck shfmt
    codespell go gcc code open bat ncu npm-check-updates depcheck""".split()
DATA_SUBCOMMANDS = """install i ci add remove uninstall update upgrade up list ls search info view
    show why help explain use pin link init new create outdated audit pack echo printf grep
    man""".split()
# Runners that take any number of tasks, and those that take one.
TASK_RUNNERS = (
    "just task turbo moon rake invoke inv fab cap mage fastlane run-s run-p npm-run-all".split()
)
ONE_TASK_RUNNERS = "mise nx lerna poe dep devbox deno composer nox tox".split()
PACKAGE_MANAGERS = ("npm", "pnpm", "yarn", "bun")
RUN_WORDS = ("run", "r", "run-script", "run-many", "affected", "task")
TASK_OPTIONS = """-f --justfile --taskfile -d --dir --working-directory -F --filter -p --projects
    --scope -C --cwd"""
# Packages whose program has another name, for `npx firebase-tools deploy`.
PACKAGE_NAMES = {
    "firebase-tools": "firebase",
    "netlify-cli": "netlify",
    "aws-cdk": "cdk",
    "eas-cli": "eas",
    "@changesets": "changeset",
    "@railway": "railway",
    "graphite-cli": "gt",
    "python-semantic-release": "semantic-release",
    "awscli": "aws",
    "huggingface-cli": "hf",
    "django-admin": "manage.py",
    "django": "manage.py",
}
GIT_OPTIONS = "-C -c --git-dir --work-tree --namespace --config-env --super-prefix --attr-source"
# An alias cannot replace these, so they need no look at git's config.
GIT_BUILTINS = """add am apply archive bisect blame branch bundle cat-file check-attr check-ignore
    checkout cherry cherry-pick clean clone commit config count-objects describe diff diff-files
    diff-index diff-tree fetch for-each-ref format-patch fsck gc grep hash-object help init log
    ls-files ls-remote ls-tree merge merge-base merge-tree mv name-rev notes pull push range-diff
    rebase reflog remote reset restore rev-list rev-parse revert rm shortlog show show-branch
    show-ref sparse-checkout stash status submodule subtree switch symbolic-ref tag update-index
    update-ref version worktree filter-branch filter-repo fast-import replace stage""".split()
# The options that take a value, for each of git's subcommands.
GIT_VALUED = by_name(
    {
        "push": "-o --push-option --repo --receive-pack --exec --recurse-submodules",
        "commit": """-m --message -F --file -C --reuse-message -c --reedit-message --author --date
            --fixup --squash --trailer --cleanup -t --template --pathspec-from-file""",
        "worktree": "-b -B --reason",
        "fetch, pull": "--depth -j --jobs -s --strategy -X --strategy-option",
        "checkout": "-b -B --orphan --conflict --pathspec-from-file",
        "switch": "-c -C --create --force-create --orphan",
        "restore": "-s --source --conflict --pathspec-from-file",
        "clean": "-e --exclude",
        "rebase": "-x --exec",
        "subtree": "-P --prefix -m --message -b --branch",
        "stash, merge": "-m --message -F --file",
        "tag": "-m --message -F --file -u --local-user --cleanup --trailer",
    }
)


TEST_FOLDERS = set("test tests __tests__ spec specs e2e testdata fixtures".split())
INTERPRETERS = "python py pypy node nodejs tsx ts-node ruby php".split()
