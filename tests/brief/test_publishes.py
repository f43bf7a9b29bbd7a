"""What a publish is taken to send, compared with npm's own answer, and what it warns of."""

import io
import json
import os
import shutil
import subprocess
import tarfile
import zipfile
from pathlib import Path

import pytest
from support import environment, token, write

import gate

KEY = token()
NPM = shutil.which("npm")
TREE = """README.md LICENSE index.js cli.js .env .npmrc yarn.lock a.orig debug.log dist/a.js
    dist/.env dist/a.js.map dist/.npmrc dist/deep/b.js dist/deep/b.test.js src/a.ts src/dist/c.js
    lib/a.js lib/b.json Docs/a.md node_modules/x/i.js""".split()
# Each layout is the fields of a manifest, and ignore files.
LAYOUTS = {
    "plain": ({}, {}),
    "built": ({"files": ["dist"]}, {".gitignore": "dist\n.env\n"}),
    "gitignore": ({"main": "index.js"}, {".gitignore": "/dist/\r\n*.log\r\n# a\r\ndocs\r\n*.js"}),
    "npmignore": ({}, {".gitignore": ".env\n", ".npmignore": "src\n**/*.test.js\n"}),
    "nested": ({}, {".npmignore": "*.map\n", "dist/.gitignore": ".env\n/deep\n!*.map\n"}),
    "brought back": ({}, {".npmignore": "*\n!dist/deep/b.js\n!lib/**\n"}),
    "globs": ({"files": ["dist/**/*.js", "!**/*.test.js", "lib/*.{js,json}"]}, {}),
    "named": ({"files": ["./lib/", ".env", "dist/*"], "bin": {"a": "cli.js"}}, {}),
    "excluded": ({"files": ["dist", "!dist/deep", "!dist/.env", "*.js"]}, {".npmignore": "dist"}),
    "ignored within": ({"files": ["dist"]}, {"dist/.npmignore": ".env\n"}),
    "nothing": ({"files": []}, {}),
}


def manifest(name="shop", **fields):
    return json.dumps({"name": name, "version": "1.2.0", **fields})


@pytest.mark.skipif(not NPM, reason="needs npm")
def test_the_packed_files_are_those_that_npm_packs(tmp_path):
    root = tmp_path / "all"
    write(root, {"package.json": manifest(workspaces=["packages/*"]), ".gitignore": "cli.js\n"})
    for name, (fields, ignores) in LAYOUTS.items():
        name = name.replace(" ", "-")
        files = dict.fromkeys(TREE, "") | ignores | {"package.json": manifest(name, **fields)}
        write(root / "packages" / name, files)
    env = environment(tmp_path)
    env["PATH"] += f":{Path(NPM).parent}:{Path(shutil.which('node')).parent}"
    command = [NPM, *"pack --dry-run --json --offline --workspaces --no-update-notifier".split()]
    packages = json.loads(subprocess.check_output(command, cwd=root, env=env))
    assert len(packages) == len(LAYOUTS)
    for package in packages.values() if isinstance(packages, dict) else packages:
        folder = f"{root}/packages/{package['name']}"
        found = {path.removeprefix(folder + "/") for path in gate.packed_files(folder)}
        assert found == {file["path"] for file in package["files"]}, package["name"]


@pytest.mark.parametrize(
    "command", ["npm publish", "pnpm publish", "yarn npm publish", "bun publish"]
)
def test_only_what_is_packed_is_scanned(scene, command):
    fields = manifest(files=["dist", "web"])
    scene.commit({"package.json": fields, ".gitignore": "dist\n", "web/a.js": KEY, "b.js": KEY})
    write(scene.repo, {"dist/.env": "A=1", ".env": "A=1"})
    reply = scene.call(command)
    assert sorted(reply.subjects) == ["dist/.env", "web/a.js"]
    assert 'Package: "shop@1.2.0"' in reply.reason and '".env"' not in reply.reason


@pytest.mark.parametrize(
    ("command", "names"),
    [
        ("npm publish -w @shop/a", "a"),
        ("npm publish --workspace packages/b", "b"),
        ("npm publish ./packages/a", "a"),
        ("cd packages/b && npm publish", "b"),
        ("pnpm --filter '@shop/*' publish", "ab"),
        ("pnpm -r publish", "ab"),
        ("yarn workspace @shop/b npm publish", "b"),
        ("npx changeset publish", "ab"),
    ],
)
def test_the_members_of_a_workspace(scene, command, names):
    write(scene.repo, {"package.json": manifest(workspaces=["packages/*"], private=True)})
    for name in "abc":
        files = {"package.json": manifest("@shop/" + name, private=name == "c"), name + ".js": KEY}
        write(scene.repo / "packages" / name, files)
    assert sorted(path[-4] for path in scene.call(command).subjects) == list(names)


def tarball(name, data):
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w:gz") as archive:
        entry = tarfile.TarInfo(name)
        entry.size = len(data)
        archive.addfile(entry, io.BytesIO(data))
    return stream.getvalue()


@pytest.mark.parametrize(
    ("command", "subject"),
    [
        ("npm publish a.tgz", "a.tgz/package/.env"),
        ("gem push a.gem", "a.gem/data.tar.gz/lib/a.rb"),
        ("twine upload --skip-existing dist/*", "dist/a.whl/a/keys.py"),
        ("uv publish", "dist/a.whl/a/keys.py"),
        ("gh release upload v1 dist/a.whl", "dist/a.whl/a/keys.py"),
        ("npm publish huge.tgz", "huge.tgz"),
        ("npx gh-pages -d site", "site/app.js"),
        ("cd web && cargo publish", "lib.rs"),
    ],
)
def test_what_other_calls_send(scene, command, subject):
    scene.commit({"web/lib.rs": KEY, ".gitignore": "site\ndist\ntarget\n"})
    files = {
        "a.tgz": tarball("package/.env", b"A=1"),
        "a.gem": tarball("data.tar.gz", tarball("lib/a.rb", KEY.encode())),
        "huge.tgz": tarball("a.txt", b"a" * 9_000_000),
        "site/app.js": KEY,
        "web/target/a.rs": KEY,
        "dist/empty": "",
    }
    write(scene.repo, files)
    with zipfile.ZipFile(scene.repo / "dist/a.whl", "w", zipfile.ZIP_DEFLATED) as wheel:
        wheel.writestr("a/keys.py", KEY)
    assert scene.call(command).subjects == [subject]


@pytest.mark.parametrize(
    ("command", "warns"),
    [
        ("npm run build && npm publish", True),
        ("tsc && npm publish", True),
        ("cp ../a web/ && npm publish", True),
        ("git pull && npm publish", True),
        ("python3 -m build && twine upload dist/*", True),
        ("cd $DIR && npm publish", True),
        ('npm publish "$TARBALL"', True),
        ("tar cz web > app.py && npm publish app.py", True),
        ("docker buildx build --push -t $REGISTRY/shop .", False),
        ("npm ci && npm test && npm version patch && npm publish", False),
        ("echo registry=a > .npmrc && npm publish", False),
        ("npm run build && npm dist-tag add shop@1 next", False),
    ],
)
def test_what_the_line_has_yet_to_write(scene, command, warns):
    reply = scene.call(command)
    assert ["UNREAD" in line for line in reply.warnings] == [True] * warns


def test_a_build_during_the_publish_counts_until_its_output_is_up_to_date(scene):
    scripts = {"prepack": "tsup", "prepublishOnly": "npm test", "prepare": "husky"}
    scene.commit({"package.json": manifest(files=["dist"], scripts=scripts), ".gitignore": "dist"})
    assert scene.call("npm publish").subjects == ["prepack of shop"]
    assert scene.call("npm publish --ignore-scripts").warnings == []
    scene.sh("mkdir dist; touch dist/a.js; sleep 0.02; touch package.json README.md")
    assert scene.call("npm publish --tag a").warnings == []
    os.utime(scene.repo / "app.py")
    assert scene.call("npm publish --tag b").subjects == ["prepack of shop"]


@pytest.mark.parametrize(
    ("script", "is_built", "warns"),
    [
        ("npm run build-and-test", False, True),
        ("tsup src/latest.ts src/hooks.ts", False, True),
        ("tsup && cp .env dist/", True, True),
        ("npm run lint && tsup", True, False),
        ("pnpm run test:unit; tsc -p . --noEmit && npx publint && echo ok", False, False),
    ],
)
def test_which_scripts_may_write_into_the_package(scene, script, is_built, warns):
    fields = manifest(files=["dist"], scripts={"prepack": script})
    scene.commit({"package.json": fields, ".gitignore": "dist"})
    write(scene.repo, {"dist/a.js": "1"} if is_built else {})
    assert scene.call("npm publish").subjects == ["prepack of shop"] * warns


@pytest.mark.parametrize(
    ("fields", "command", "subjects"),
    [
        ({"files": ["dist"]}, "npm publish --globalconfig ./.npmrc", ["dist/a.js"]),
        ({}, "twine upload --config-file .pypirc dist/*.js", ["dist/a.js"]),
        ({}, "npm publish --provenance dist", ["dist/a.js"]),
        ({"files": ["dist/**/!(*.test).js"]}, "npm publish", ["dist/a.js"]),
        ({"publishConfig": {"directory": "dist"}}, "pnpm publish", ["dist/a.js"]),
        ({"publishConfig": {"directory": "dist"}}, "yarn publish", []),
        ({"files": ["dist"]}, "npx np patch", ["dist/a.js"]),
        ({"files": ["dist"]}, "npx release-it --ci", ["dist/a.js"]),
        ({"bundleDependencies": ["a"]}, "npm publish", ["bundled dependencies"]),
        ({"files": ["dist"], "private": True}, "npx semantic-release", []),
    ],
)
def test_options_and_fields_that_decide_what_is_sent(scene, fields, command, subjects):
    scene.commit({"package.json": manifest(**fields), ".gitignore": "dist\n.*rc\n"})
    files = {"dist/a.js": KEY, "dist/package.json": manifest(), ".npmrc": "a", ".pypirc": "a"}
    write(scene.repo, files)
    assert scene.call(command).subjects == subjects


@pytest.mark.parametrize(
    ("command", "name", "text"),
    [
        ("fly deploy", "fly.toml", "# fly.toml app configuration file\r\napp = 'live'\r\n"),
        ("wrangler deploy", "wrangler.jsonc", '// The name comes first\n{"name": "live"}'),
        ("firebase deploy", ".firebaserc", '{"projects": {"default": "live"}}'),
    ],
)
def test_a_deploys_target_is_read_from_a_setting_and_not_a_comment(scene, command, name, text):
    write(scene.repo, {name: text})
    assert f'"live, from {name}"' in scene.call(command).reason


def test_an_archive_that_cannot_be_opened_within_another(scene):
    write(scene.repo, {"a.tgz": tarball("package/data.xz", b"1")})
    assert "cannot open" in scene.call("npm publish a.tgz").warnings[0]


def test_a_package_outside_a_repository(scene):
    scene.cwd = scene.home / "loose"
    write(scene.cwd, {"package.json": manifest(), "a.js": KEY})
    assert scene.call("npm publish").subjects == ["a.js"]


@pytest.mark.parametrize(("files", "log"), [(["web"], "out.txt"), (None, "server.log")])
def test_a_growing_log_does_not_void_the_review(scene, files, log):
    write(scene.repo, {"package.json": manifest(files=files), log: "1"})
    scene.call("npm publish")
    scene.echo()
    scene.sh(f"sleep 0.02; echo 2 >> {log}")
    assert scene.call("npm publish").passed
