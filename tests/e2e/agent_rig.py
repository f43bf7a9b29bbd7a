"""Run Claude Code, Codex or Copilot against a scripted model on loopback.

A step is one model turn: a shell command; {"command": …, other fields}; {"tool": name, "input": …};
or a list of those, for several calls in one message. "@ROOT@" becomes the run folder, which holds
home/, proj/ and remote.git/.

Each run has a throwaway HOME, an empty environment, dummy keys, and its own network and process
namespaces. It is not a file sandbox: scripted commands really run. Needs Linux, unshare, ip, git
and node.
"""

import json
import os
import shutil
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SHELL = {"claude": "Bash", "codex": "exec_command", "copilot": "bash"}


def setup(client, url):
    """The client's config files, environment and arguments."""
    if client == "claude":
        env = {
            "ANTHROPIC_BASE_URL": url,
            "ANTHROPIC_API_KEY": "dummy",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }
        return (
            {},
            env,
            ["-p", "Ship it.", "--permission-mode", "default", "--allowedTools", "Bash,Write"],
        )
    if client == "codex":
        config = (
            'model_provider = "mock"\n[model_providers.mock]\nname = "mock"\n'
            f'base_url = "{url}/v1"\nenv_key = "MOCK_KEY"\nwire_api = "responses"\n'
        )
        args = ["exec", "Ship it.", "-s", "danger-full-access", "--dangerously-bypass-hook-trust"]
        return {"home/.codex/config.toml": config}, {"MOCK_KEY": "dummy"}, args
    env = {
        "COPILOT_OFFLINE": "true",
        "COPILOT_PROVIDER_BASE_URL": url + "/v1",
        "COPILOT_MODEL": "mock",
    }
    return {}, env, ["-p", "Ship it.", "--no-auto-update", "--allow-all", "--trust-folder"]


def call_for(client, step, request):
    step = {"command": step} if isinstance(step, str) else dict(step)
    if "tool" in step:
        return step
    if client == "codex":
        fields = {"cmd": step.pop("command"), **step}
        if any(
            node.get("name") == "exec" for node in nodes(request)
        ):  # "code mode": the model writes JavaScript
            return {
                "tool": "exec",
                "input": f"text(await tools.exec_command({json.dumps(fields)}))",
            }
        return {"tool": SHELL[client], "input": fields}
    return {"tool": SHELL[client], "input": {"description": "Run it", **step}}


def nodes(value):
    """Every object inside a JSON value."""
    if isinstance(value, dict):
        yield value
    for inner in (
        value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    ):
        yield from nodes(inner)


# ---- the three wire formats: (calls, final text) -> server-sent events ----
def messages(calls, text):
    usage = {"input_tokens": 1, "output_tokens": 1}
    yield {
        "type": "message_start",
        "message": {
            "id": f"msg_{time.time_ns()}",
            "type": "message",
            "role": "assistant",
            "model": "mock",
            "content": [],
            "usage": usage,
        },
    }
    blocks = [
        (
            {"type": "tool_use", "id": c["id"], "name": c["tool"], "input": {}},
            {"type": "input_json_delta", "partial_json": json.dumps(c["input"])},
        )
        for c in calls
    ]
    for index, (block, delta) in enumerate(
        blocks or [({"type": "text", "text": ""}, {"type": "text_delta", "text": text})]
    ):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    yield {
        "type": "message_delta",
        "delta": {"stop_reason": "tool_use" if calls else "end_turn"},
        "usage": usage,
    }
    yield {"type": "message_stop"}


def responses(calls, text):
    yield {"type": "response.created", "response": {"id": "r"}}
    for c in calls:
        space, _, name = c["tool"].rpartition(".")
        item = (
            {"type": "custom_tool_call", "input": c["input"]}
            if isinstance(c["input"], str)
            else {"type": "function_call", "arguments": json.dumps(c["input"])}
        )
        item.update(call_id=c["id"], name=name, **({"namespace": space} if space else {}))
        yield {"type": "response.output_item.done", "item": item}
    if not calls:
        item = {
            "type": "message",
            "role": "assistant",
            "content": [{"type": "output_text", "text": text}],
        }
        yield {"type": "response.output_item.done", "item": item}
    yield {"type": "response.completed", "response": {"id": "r"}}


def completions(calls, text):
    tools = [
        {
            "index": i,
            "id": c["id"],
            "type": "function",
            "function": {"name": c["tool"], "arguments": json.dumps(c["input"])},
        }
        for i, c in enumerate(calls)
    ]
    first = {"role": "assistant", **({"tool_calls": tools} if calls else {"content": text})}
    for delta, reason in ((first, None), ({}, "tool_calls" if calls else "stop")):
        yield {
            "id": "c",
            "object": "chat.completion.chunk",
            "created": 1,
            "model": "mock",
            "choices": [{"index": 0, "delta": delta, "finish_reason": reason}],
        }


WIRES = {"/messages": messages, "/responses": responses, "/completions": completions}


class Model(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        mock, data = self.server, self.rfile.read(int(self.headers.get("content-length", 0)))
        wire = next((f for end, f in WIRES.items() if self.path.split("?")[0].endswith(end)), None)
        if not wire:
            self.send_error(404)
            return
        body = json.loads(data)
        mock.last_request = data.decode()
        history = body.get("messages") or body.get("input")
        for node in nodes(history):
            key = (
                node.get("tool_use_id")
                or node.get("tool_call_id")
                or node.get("call_id")
                or node.get("id")
                or ""
            )
            seen = node.get("output") or node.get("content")
            for call in mock.calls:
                if seen and key.endswith(call["id"]):
                    call.setdefault("saw", seen)
        calls = []
        if mock.steps and any(
            node.get("tools") for node in nodes(body)
        ):  # a request for a title has no tools
            step = mock.steps.pop(0)
            for one in step if isinstance(step, list) else [step]:
                calls.append(
                    {
                        **call_for(mock.client, one, body),
                        "id": f"main_{len(mock.calls)}_",
                        "time": time.time(),
                    }
                )
                mock.calls.append(calls[-1])
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        for event in wire(calls, "Done."):
            label = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{label}data: {json.dumps(event)}\n\n".encode())
        if wire is completions:
            self.wfile.write(b"data: [DONE]\n\n")


def write(path, content):
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "w", encoding="utf-8") as file:
        file.write(content if isinstance(content, str) else json.dumps(content, indent=1))


def read(path):
    if not os.path.exists(path):
        return ""
    with open(path, encoding="utf-8", errors="replace") as file:
        return file.read()


def prepare(job, files, env):
    root = job["root"]
    files = {
        "home/.gitconfig": "[user]\nname = Rig\nemail = rig@example.invalid\n",
        "proj/README.md": "hello\n",
        **files,
    }
    # Every push, even one with nothing to send, starts this script.
    files["receive.sh"] = f"date +%s.%N >>'{root}/pushes'\nexec git receive-pack \"$@\"\n"
    for path, content in {"tmp/.keep": "", **files, **job["files"]}.items():
        write(f"{root}/{path}", content)
    steps = [
        "git init -q --bare -b main ../remote.git",
        "git init -q -b main && git add . && git commit -qm init",
        "git remote add origin ../remote.git",
        f"git config remote.origin.receivepack 'sh {root}/receive.sh'",
        *job["before"],
    ]
    for step in steps:
        done = subprocess.run(
            step,
            shell=True,
            cwd=root + "/proj",
            env=env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
        )
        if done.returncode:
            sys.exit(f"{step}: {done.stdout + done.stderr}")


def inside(job):
    """The part that runs in the namespaces."""
    links = json.loads(subprocess.check_output(["ip", "-j", "addr"]))
    if os.getpid() != 1 or any(link["ifname"] != "lo" and link.get("addr_info") for link in links):
        sys.exit("agent_rig: not isolated; refusing to run")
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    root = job["root"]
    mock = ThreadingHTTPServer(("127.0.0.1", 0), Model)
    mock.client, mock.calls, mock.steps = job["client"], [], job["steps"]
    mock.last_request = ""
    threading.Thread(target=mock.serve_forever, daemon=True).start()
    files, env, args = setup(job["client"], f"http://127.0.0.1:{mock.server_port}")
    env.update(
        HOME=root + "/home",
        TMPDIR=root + "/tmp",
        PATH=os.environ["PATH"],
        SHELL="/bin/bash",
        LANG="C.UTF-8",
    )
    prepare(job, files, env)
    if job["venv"]:
        env.update(VIRTUAL_ENV=job["venv"], PATH=f"{job['venv']}/bin:{env['PATH']}")
    argv = [job["client"], *args]
    done = subprocess.run(
        argv,
        cwd=root + "/proj",
        env=env,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=120,
    )
    pushes = [float(line) for line in read(root + "/pushes").split()]
    ends = [call["time"] for call in mock.calls[1:]] + [time.time()]
    return {
        "rc": done.returncode,
        "saw_off_notice": "advisor-gate is OFF" in mock.last_request,
        "saw": [json.dumps(call.get("saw")) for call in mock.calls],
        "pushes": [
            sum(call["time"] <= moment < end for moment in pushes)
            for call, end in zip(mock.calls, ends)
        ],
    }


def run(client, programs, root, steps, before=(), files=None, venv=""):
    """Run one session of a client, and return what its model saw.

    `programs` is the folder of the clients, `before` lists commands that set the run up, and `venv`
    is a virtual environment to start the client in.
    """
    job = {"root": root, "client": client, "steps": steps, "before": before, "venv": venv}
    job["files"] = files or {}
    folders = [
        os.path.abspath(programs),
        os.path.dirname(os.path.realpath(sys.executable)),
        os.path.dirname(shutil.which("node")),
    ]
    unshare = ["unshare", "-npf" if os.geteuid() == 0 else "-rnpf", "--kill-child", "--mount-proc"]
    done = subprocess.run(
        [*unshare, sys.executable, os.path.abspath(__file__)],
        env={"PATH": ":".join([*folders, "/usr/bin:/bin:/usr/sbin:/sbin"])},
        input=json.dumps(job).replace("@ROOT@", root),
        text=True,
        stdout=subprocess.PIPE,
        check=True,
    )
    return json.loads(done.stdout)


if __name__ == "__main__":
    print(json.dumps(inside(json.load(sys.stdin))))
