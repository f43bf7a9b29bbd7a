"""The table of commands that each rule gates, and of those that are known to only read."""

from advisor_gate.base.text import UNKNOWN, by_name
from advisor_gate.shell.programs import DOCKER_OPTIONS, KUBE_OPTIONS, PACKAGE_OPTIONS, UV_OPTIONS


class Tool:
    """A program with subcommands. Each further keyword is a rule with its patterns, or one of:

    quiet    changes something, but needs no review, whatever the other patterns say
    reads    changes nothing
    local    its verb changes only this machine, or makes a preview

    Commas separate the patterns. A pattern lists the first operands as globs, with `|` between
    choices, and may go on in the next line after a `|`. A word that starts with `-` is an option
    that must be there, as in `--push` or `-X=PUT`, and `$` means that no operand follows.
    """

    def __init__(
        self,
        /,
        value_options: str = "",
        *,
        harmless: str = "",
        always: str = "",
        any_order: bool = False,
        groups: str = "",
        **patterns: str,
    ) -> None:
        self.value_options = value_options  # options that take a value
        self.harmless = harmless + " --help"  # options with which it changes nothing
        self.always = always  # the rule for a program that needs no subcommand
        self.any_order = any_order  # each operand is a task of its own, as in `mvn clean deploy`
        self.groups = groups.split()  # optional first words, as in `docker container stop`
        self.patterns = patterns


class Cloud(Tool):
    """A tool whose changes are deploys, known by their verb. Its patterns are the exceptions."""

    def __init__(self, skips_first: bool = False, **patterns: str) -> None:
        super().__init__(
            """--profile --project --region -a --app -c --config -e --env -s --stack --stage --token
                --scope --cwd --target --endpoint --endpoint-url --db-url --output --format --query
                --exclude --include --name""",
            harmless="""--local --dry-run --dryrun --what-if --preview-only --build-only --export
                --no-execute-changeset --validate-only --generate-cli-skeleton""",
            groups="alpha beta",
        )
        self.skips_first = skips_first  # its first word is a service, as in `gcloud deploy`
        self.patterns = patterns


TOOLS = by_name(
    {
        # ---- Version control and forges. Pushes, resets and discards have modules of their own
        "git": Tool(
            "-P --prefix -m --to --cc --bcc --from --subject",
            harmless="--dry-run",
            push="""send-pack,
                subtree|lfs push,
                svn dcommit,
                town sync|ship|propose,
                flow * publish,
                flow * finish -p|--push,
                stack --push,
                review|spr,
                branchless submit""",
            message="send-email",
            quiet="config --unset, branch --set-upstream-to|--unset-upstream",
            prod="""pull|checkout|switch|restore|reset|merge|rebase|revert|cherry-pick|am|apply|
                    clean|clone|commit|rm|mv,
                submodule update,
                stash $,
                stash push|save|pop|apply""",
            reads="""status|log|diff|diff-*|show|show-*|blame|grep|describe|shortlog|fetch|
                    rev-*|ls-*|cat-file|merge-base,
                for-each-ref|fsck|merge-tree|name-rev|check-*|count-objects|cherry|range-diff|
                    version|help,
                branch|tag|remote|reflog $,
                branch|tag|config -l|--list|--contains|--merged|--no-merged|--points-at|--get|
                    --get-all|--get-regexp,
                stash|worktree|remote|reflog|submodule list|show|get-url|status,
                config|symbolic-ref * $""",
        ),
        "gh": Tool(
            """-R --repo -b --body -t --title -F --body-file --notes --notes-file -c --comment
                -l --label --add-label --remove-label -B --base -H --head --visibility --target
                --env-file --source --desc --filename --add -n --subject --match-head-commit
                --attach""",
            harmless="--dry-run --undo",
            forge="""pr|issue create|new|merge|comment|review|close|reopen|delete|ready|revert|
                    transfer|update-branch|lock,
                pr|issue edit -t|--title|-b|--body|-F|--body-file|--add-reviewer|-B|--base|
                    --attach,
                discussion create|comment|edit,
                release|gist create|new|edit|upload|rename|delete|delete-asset,
                repo create|new|edit|rename|delete|archive|unarchive|fork,
                repo sync *,
                repo sync --force,
                repo deploy-key|autolink add|create|new|delete,
                secret|variable set|delete|remove,
                ssh-key|gpg-key add|delete,
                label|run|codespace|cs delete,
                project delete|field-delete|item-delete,
                workflow run|disable,
                agent-task|agent-tasks|agent|agents create,
                stack push|submit|sync""",
            publish="skill|skills publish",
            reads="* view|list|ls|status|diff|checks|watch|get, search|status",
        ),
        "glab": Tool(
            """-R --repo -t --title -F --notes-file --notes -m --message -d --description -v
                --value -b --target-branch --attach""",
            forge="""mr|issue|incident create|new|for|merge|accept|approve|revoke|rebase|close|
                    reopen|open|delete|del,
                mr|issue|incident note|comment -m|--message|--attach,
                mr note create|update,
                mr|issue update -t|--title|-d|--description|--reviewer|--ready|-r|-f|--fill|
                    --attach|--target-branch,
                work-items create|update|delete,
                release|snippet create|new|upload|delete,
                ci|pipe|pipeline run|create|run-trig|trigger|delete,
                repo|project create|delete|fork|mirror|transfer|update|publish,
                repo|project members add|remove,
                variable|var set|new|create|update|delete|remove,
                *-key|securefile|token|schedule add|create|run|update|delete|remove|revoke|
                    rotate,
                label|milestone|runner delete,
                opentofu state delete""",
            push="stack sync",
            reads="* view|list|ls|status|diff|trace|get",
        ),
        "jj": Tool("-R --repository", harmless="--dry-run", push="git push, gerrit upload"),
        "gt": Tool(
            "--cwd",
            harmless="--dry-run",
            push="submit|s|ss|merge, stack|branch|downstack|upstack submit",
        ),
        "hub, spr, gs, git-spice": Tool(
            harmless="--dry-run", push="push|pull-request|submit|ship|propose|land, * submit"
        ),
        # ---- Mail
        "mail, mailx, s-nail, mutt, neomutt": Tool(
            "-s --subject -c -b -r -a -A -S -f -F -e -u", message=f"*@*|{UNKNOWN}*, -s|--subject|-t"
        ),
        "sendmail, msmtp, ssmtp": Tool(
            "-f -F -C -a --account --from --file",
            harmless="-b -P -S --pretend --serverinfo --configure",
            message="*, -t|--read-recipients",
        ),
        "gog, gws, himalaya, swaks": Tool(
            """--account -s --subject --body --body-file --body-html --to --cc --bcc --from --attach
                --params --auth-user""",
            harmless="--dry-run --draft --dump-mail --quit-after",
            groups="gmail mail email chat",
            quiet="drafts|draft create|update|reply*|forward, search|list|get|+triage",
            message="""send|reply*|forward|fwd|+send|+reply*|+forward,
                message|messages|template|draft|drafts|dm send,
                message reply|forward,
                users messages|drafts send,
                --to $""",
        ),
        # ---- Releases and registries
        "bumpp, release-it, np, ghstack, gh-pages": Tool(
            harmless="--dry-run --dry --no-push --preview --changelog --release-version",
            always="push",
        ),
        "semantic-release": Tool(
            harmless="-d --dry-run --noop --print --no-push", publish="version|publish, $"
        ),
        "goreleaser": Tool(
            "-f --config --skip",
            harmless="--snapshot",
            quiet="--skip=*publish*",
            publish="release|publish, $",
        ),
        "npm, pnpm, yarn, bun": Tool(
            PACKAGE_OPTIONS,
            harmless="--dry-run",
            publish="""publish|pub|unpublish|deprecate,
                npm|recursive|stage publish|approve,
                dist-tag|dist-tags|owner|access add|set|rm|remove|del|grant|revoke""",
            prod="""install|i|ci|add|remove|rm|uninstall|update|upgrade|prune|rebuild|build,
                run build,
                $""",
            reads="ls|list|view|info|outdated|why",
        ),
        "uv, poetry, pdm, hatch, flit, rye, pip, pipx, bundle, composer, conda": Tool(
            UV_OPTIONS,
            harmless="--dry-run",
            publish="publish",
            prod="""install|uninstall|sync|add|remove|update|upgrade|require,
                pip|tool install|uninstall|sync,
                $""",
            reads="list|show|freeze|check|tree, pip list|show|freeze",
        ),
        """changeset, vsce, ovsx, jsr, deno, maturin, twine, dart, flutter, release-plz, hf,
        pod""": Tool(
            harmless="--dry-run",
            publish="publish|unpublish|upload|release|release-pr, pub|trunk publish|push",
        ),
        "auto": Tool(harmless="-d --dry-run", publish="shipit|release|canary|next|latest"),
        "changelogen, ghp-import": Tool(push="-p|--push", publish="--publish"),
        "skopeo, crane, oras": Tool(publish="push|delete, copy|cp|sync * docker://*"),
        "lerna": Tool(harmless="--no-push", publish="publish", push="version"),
        "cargo": Tool(
            "-C -Z --config",
            harmless="-n --dry-run",
            publish="""publish|yank,
                release -x|--execute,
                xtask|make|workspaces release|publish|deploy""",
            prod="install",
        ),
        "gem": Tool(publish="push|yank", prod="install|uninstall|update", reads="list"),
        "dotnet": Tool(
            publish="nuget push|delete", database="ef database drop", prod="ef database update"
        ),
        "mvn, mvnw, gradle, gradlew": Tool(
            "-p -x --tests --projects",
            any_order=True,
            quiet="*MavenLocal",
            publish="deploy|publish|*:publish|publishTo*|release:*",
        ),
        # ---- Servers. `prod` applies only on a production host
        "docker, podman, nerdctl, docker-compose, podman-compose, sail": Tool(
            DOCKER_OPTIONS,
            harmless="--dry-run",
            groups="""container image builder buildx compose manifest volume network system
                service stack secret""",
            publish="""push|publish,
                build|b|bake --push|-o=*push=true*|--output=*push=true*|-o=type=registry*|
                    --output=type=registry*,
                imagetools create""",
            prod="""start|stop|restart|kill|rm|rmi|remove|prune|pause|unpause|update|rename|
                    create|pull|build|load|*connect,
                up|down|scale|rollback|deploy,
                run -d|--detach,
                cp * *:*""",
            # Elsewhere -f names a file, so it takes the word that follows it.
            database="""volume rm|remove|prune,
                down|rm -v|--volumes|-f=-v|-f=v|-f=sv|-f=vs,
                system prune --volumes|-f=--volumes,
                system reset""",
            deploy="deploy, up -c|--compose-file",
            reads="""ps|ls|list|logs|inspect|images|stats|top|port|events|info|version|history|
                    diff|df,
                config $,
                * ls|inspect""",
        ),
        "systemctl": Tool(
            """-H --host -M --machine -t --type -p --property -P -s --signal -n --lines -o
                --output --state""",
            prod="""start|stop|restart|reload|force-reload|try-restart|condrestart|graceful|
                    *reload-or-*|kill|isolate|edit|enable|disable|reenable|mask|unmask|revert|
                    set-*,
                daemon-reload|daemon-reexec|reboot|poweroff|halt""",
            reads="status|show|cat|is-*|list-*|get-*, $",
        ),
        """service, rc-service, init.d, apachectl, apache2ctl, caddy, pg_ctl, supervisorctl,
        pm2""": Tool(
            "-c -n --name",
            prod="""start|stop|restart|reload|force-reload|try-restart|condrestart|graceful|
                    delete|del|kill|scale|resurrect|update|startOr*|sendSignal|signal|shutdown|
                    flush,
                * start|stop|restart|reload|force-reload|try-restart|condrestart|graceful""",
            reads="""ls|list|inspect|show|status|info|l|jlist|describe|logs|tail|env|pid|
                    configtest|validate|version,
                * status,
                $""",
        ),
        "nginx": Tool("-s", prod="-s", reads="-t|-T|-v|-V"),
        "kill, pkill, killall": Tool(harmless="-0 -l", always="prod"),
        """reboot, shutdown, poweroff, halt, useradd, userdel, usermod, passwd, umount,
        swapoff, a2ensite, a2dissite, a2enmod, adduser, mongorestore, createdb, mkfs,
        mkfs.ext4, mkfs.xfs""": Tool(harmless="-l --list -S", always="prod"),
        "apt, apt-get, yum, dnf, apk, zypper, snap, brew": Tool(
            "-o -t",
            harmless="--dry-run --simulate -s",
            prod="install|reinstall|add|remove|del|purge|autoremove|*upgrade|update|refresh",
            reads="ls|list|inspect|show|status|info|search|policy",
        ),
        "dpkg": Tool(
            prod="-i|-r|-P|--install|--remove|--purge", reads="-l|-L|-s|-S|--list|--get-selections"
        ),
        "rpm": Tool(harmless="-q", prod="-i|-U|-e"),
        "ss, nvidia-smi": Tool(prod="-K|--kill|--gpu-reset"),
        "fuser": Tool(prod="-k", reads="*"),
        "date, dmesg": Tool("-d", prod="-s|--set|-C|--clear"),
        "hostname": Tool(prod="*"),
        "ifconfig": Tool(prod="* *"),
        """tmux, wg, rabbitmqctl, resolvectl, loginctl, chronyc, swapon, sshd, postqueue,
        zfs, zpool, tailscale""": Tool(
            "-t",
            harmless="-T -p --show",
            prod="kill-*|destroy|purge_queue",
            reads="ls|list|inspect|show|status|info|list*|capture-pane|tracking",
        ),
        "crontab": Tool(harmless="-l", always="prod"),
        "mount": Tool("-t", prod="*", reads="$"),
        "iptables, ip6tables": Tool(harmless="-L -S -C --list --list-rules", always="prod"),
        "ufw, nft, certbot, fail2ban-client, firewall-cmd, launchctl": Tool(
            harmless="--dry-run",
            prod="""allow|deny|delete|enable|disable|reload|reset|flush|add|set|renew|certonly|
                    revoke,
                load|unload|kickstart|bootout,
                --nginx|--apache|--permanent|--reload""",
            reads="ls|list|inspect|show|status|info|certificates",
        ),
        "journalctl": Tool(prod="--vacuum-size|--vacuum-time|--vacuum-files|--rotate"),
        "sysctl": Tool(prod="-w|-p|--system, *=*"),
        "ip": Tool(prod="* add|del|delete|set|flush|replace"),
        "hostnamectl, timedatectl": Tool(prod="set-*"),
        "python, node, php, ruby, java": Tool(reads="-m|-V|-v"),
        # ---- Deploys
        "terraform, tofu, terragrunt": Tool(
            harmless="--dry-run",
            deploy="""apply|destroy|refresh|import|taint|untaint|force-unlock|apply-all|
                    destroy-all,
                run|run-all|stack apply|destroy,
                stack run apply|destroy,
                state rm|mv|push|replace-provider,
                workspace|backend delete""",
            reads="plan|show|output|validate|version, state list|show",
        ),
        "kubectl, oc": Tool(
            KUBE_OPTIONS,
            harmless="--dry-run --local",
            quiet="apply view-last-applied",
            deploy="""apply|create|delete|patch|replace|scale|autoscale|edit|set|label|annotate|
                    expose|run|drain|cordon|taint,
                uncordon|certificate|debug,
                cp * *:*,
                rollout restart|undo|pause|resume""",
            reads="""get|describe|logs|top|events|diff|version|cluster-info|explain,
                rollout status|history""",
        ),
        "helm, helmfile, skaffold": Tool(
            KUBE_OPTIONS,
            harmless="--dry-run",
            deploy="install|upgrade|uninstall|un|delete|del|rollback|apply|sync|destroy|deploy|run",
            publish="push",
            reads="ls|list|inspect|show|status|info|get|history|template|diff",
        ),
        # ---- Clouds and hosts, which are judged by their verb
        "aws": Cloud(
            skips_first=True,
            local="configure|sso, * update-kubeconfig|start-query|stop-query|start-live-tail",
        ),
        "gcloud, az, doctl": Cloud(
            skips_first=True,
            local="""config|configure|auth|components|extension|emulators|bicep,
                account set|clear,
                * install-cli""",
        ),
        "vercel, vc": Cloud(
            local="deploy|upgrade", deploy="--prod|--target=production, alias *.* *"
        ),
        "netlify, ntl": Cloud(
            local="deploy|functions:*|logs:*|database|clone",
            deploy="deploy --prod|-p|--prod-if-unlocked",
        ),
        "wrangler": Cloud(
            local="versions upload, d1 execute|migrations", deploy="d1 migrations apply --remote"
        ),
        "firebase": Cloud(
            local="hosting:channel:deploy|emulators:*|target:*|use|experiments:*|login:*|setup:*"
        ),
        "heroku": Cloud(
            local="update|plugins*|git:*|local*|accounts:*", database="pg:reset|pg:backups:restore"
        ),
        "supabase": Cloud(
            local="start|stop|migration|seed, db start",
            database="db reset, migration down, stop --no-backup",
            deploy="migration|seed up|buckets --linked|--db-url, migration repair",
        ),
        "pulumi, azd": Cloud(
            local="config|env|plugin|install|extension|template|tool|restore, stack init",
            deploy="dn",
        ),
        "serverless, sls": Cloud(
            local="create|install|uninstall|upgrade|offline|plugin|invoke, deploy list"
        ),
        "gsutil, kamal, flux, argocd": Cloud(),
        "fly, flyctl, railway, cdk, cdktf, sam, sst, eas": Cloud(
            local="""local|plugin|agent|version|upgrade|context|provider|settings|install|
                    uninstall|add|*:configure|shell""",
        ),
        "ansible-playbook": Tool(
            "-e --extra-vars -i --inventory -l --limit -t --tags -u --user",
            harmless="-C --check --syntax-check --list-tasks --list-hosts --list-tags",
            deploy="*",
        ),
        # ---- Databases
        "dropdb": Tool(always="database"),
        "mysqladmin": Tool(
            "-u -h", database="drop", reads="status|ping|processlist|variables|version"
        ),
        "prisma": Tool(
            database="migrate reset, db push --force-reset|--accept-data-loss",
            prod="db push",
            reads="migrate status",
        ),
        "flyway, liquibase, sqlx, diesel, goose, turso, atlas": Tool(
            database="clean|drop-all|reset, database|db|schema drop|reset|destroy|clean",
            prod="up|down|update, * * up|down, schema apply",
        ),
        "pg_restore": Tool(harmless="-l --list", always="prod", database="-c|--clean"),
        "drizzle-kit": Tool(database="push|push:*"),
        """rails, rake, mix, artisan, sequelize, sequelize-cli, typeorm, mikro-orm, knex,
        alembic, dbmate, console""": Tool(
            "-c --config",
            any_order=True,
            database="""db:drop*|db:reset|db:purge*|db:schema:load|db:migrate:reset|
                    db:truncate_all|db:seed:replant|db:wipe,
                db:migrate:undo:all|ecto.drop|ecto.reset|migrate:fresh|migrate:refresh|
                    migrate:reset|schema:drop|drop,
                migrate:rollback --all,
                downgrade base,
                doctrine:*:drop|schema:fresh|migration:fresh""",
            publish="hex.publish",
            prod="""upgrade|downgrade|stamp|db:rollback|db:prepare|db:setup|db:seed|ecto.rollback|
                rollback|up|down""",
            reads="current|history|*:status",
        ),
        "manage.py": Tool(
            database="flush|reset_db|reset_schema, migrate * zero", reads="showmigrations|check"
        ),
        # ---- The gate itself
        "claude, codex, copilot": Tool(
            "-s --scope",
            self="""plugin|plugins disable|uninstall|remove|rm advisor-gate*,
                plugin|plugins disable -a|--all,
                plugin|plugins marketplace remove|rm advisor-gate""",
        ),
        "advisor-gate-install, install.py": Tool(harmless="--dry-run", self="--uninstall"),
    }
)
# The walker takes the arguments of these as data. Laravel's sail runs them, as in `sail artisan`.
KNOWN_TOOLS = TOOLS.keys() - {"sail"}
