"""Drives a real agent host through scripted steps, offline.

The host runs in a network namespace that holds only loopback, with an emptied environment, a
dummy key and a scripted model. Commands in the steps really run unless a hook stops them, so
their whole effect must lie inside the scratch folders.
"""

import fcntl
import json
import os
import shutil
import socket
import struct
import subprocess
import sys
import tempfile
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PORT = 8471
URL = f"http://127.0.0.1:{PORT}"
ENVIRONMENT = {
    "LANG": "C.UTF-8",
    "ANTHROPIC_BASE_URL": URL,
    "ANTHROPIC_API_KEY": "dummy",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "DISABLE_TELEMETRY": "1",
    "DISABLE_AUTOUPDATER": "1",
    "MOCK_API_KEY": "dummy",
}
CODEX_SETTINGS = [
    'model="gpt-5.5"',
    'model_provider="mock"',
    f'model_providers.mock={{name="mock",base_url="{URL}/v1",env_key="MOCK_API_KEY",'
    'wire_api="responses"}',
    "check_for_update_on_startup=false",
    "analytics.enabled=false",
    "feedback.enabled=false",
]


def shell(command, workdir=None):
    """`workdir` is Codex's alone."""
    codex = {"cmd": command, "login": False} | ({"workdir": str(workdir)} if workdir else {})
    return {"claude": ["Bash", {"command": command}], "codex": ["exec_command", codex]}


def write(path, content):
    """Claude Code refuses to overwrite a file that it has not read."""
    lines = "".join(f"+{line}\n" for line in content.splitlines())
    patch = f"*** Begin Patch\n*** Add File: {path}\n{lines}*** End Patch\n"
    claude = {"file_path": str(path), "content": content}
    return {"claude": ["Write", claude], "codex": ["apply_patch", patch]}


def tool(name, arguments):
    return {"claude": [name, arguments], "codex": [name, arguments]}


def say(text):
    """Ends the turn. Later steps are reached only if a hook makes it go on."""
    return {"say": text}


@dataclass
class Session:
    results: list
    """What the model was told for each step; None for `say` and for steps not reached."""
    requests: list
    """Each request that offered tools, as JSON text."""
    output: str
    exit_code: int


def drive(host, home, repo, steps, *, enforce_trust=False, sandbox="danger-full-access"):
    if host == "claude":
        argv = ["claude", "-p", "Go.", "--allowedTools", "Bash,Write,Edit,Read,Grep"]
    else:
        argv = ["codex", "exec", "--sandbox", sandbox, *(f"--config={s}" for s in CODEX_SETTINGS)]
        if not enforce_trust:
            trusted = f'projects={{{json.dumps(str(repo))}={{trust_level="trusted"}}}}'
            argv += ["--dangerously-bypass-hook-trust", f"--config={trusted}"]
        argv.append("Go.")
    return run_isolated(argv, home, repo, steps)


def run_isolated(argv, home, cwd, steps, timeout=240):
    """Run any program beside the scripted model, which answers at `URL`."""
    assert shutil.which(argv[0]), f"{argv[0]} is not on PATH; `tox -e hosts` installs it"
    job = {"argv": list(map(str, argv)), "cwd": str(cwd), "steps": steps, "timeout": timeout}
    # With a process namespace too, everything that the host started ends with it.
    unshare = ["unshare", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
    unshare += ["--map-root-user"] if os.geteuid() else []
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        env = ENVIRONMENT | {"PATH": os.environ["PATH"], "HOME": str(home), "TMPDIR": scratch}
        done = subprocess.run(
            [*unshare, sys.executable, __file__],
            input=json.dumps(job),
            env=env,
            capture_output=True,
            text=True,
        )
    assert done.returncode == 0, done.stderr
    return Session(**json.loads(done.stdout))


def claude_events(step, call_id):
    if "say" in step:
        block, stop = {"type": "text", "text": ""}, "end_turn"
        delta = {"type": "text_delta", "text": step["say"]}
    else:
        name, arguments = step["claude"]
        block, stop = {"type": "tool_use", "id": call_id, "name": name, "input": {}}, "tool_use"
        delta = {"type": "input_json_delta", "partial_json": json.dumps(arguments)}
    message = {"id": f"msg_{call_id}", "type": "message", "role": "assistant", "model": "mock"}
    message |= {"content": [], "usage": {"input_tokens": 1, "output_tokens": 1}}
    return [
        {"type": "message_start", "message": message},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": 1}},
        {"type": "message_stop"},
    ]


def codex_events(step, call_id):
    if "say" in step:
        content = [{"type": "output_text", "text": step["say"]}]
        item = {"type": "message", "role": "assistant", "content": content}
    else:
        name, arguments = step["codex"]
        item = {"call_id": call_id, "name": name}
        if isinstance(arguments, str):
            item |= {"type": "custom_tool_call", "input": arguments}
        else:
            item |= {"type": "function_call", "arguments": json.dumps(arguments)}
    return [
        {"type": "response.created", "response": {"id": f"resp_{call_id}"}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": f"resp_{call_id}"}},
    ]


def results_in(request):
    blocks = [b for m in request.get("messages", []) for b in m["content"] if isinstance(b, dict)]
    found = {b["tool_use_id"]: b.get("content", "") for b in blocks if "tool_use_id" in b}
    found |= {i["call_id"]: i["output"] for i in request.get("input", []) if "output" in i}
    return {
        call_id: text if isinstance(text, str) else "\n".join(p.get("text", "") for p in text)
        for call_id, text in found.items()
    }


class ScriptedModel(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        routes = {"/v1/messages": claude_events, "/v1/responses": codex_events}
        if not (make_events := routes.get(self.path.split("?")[0])):
            return self.send_error(404)
        request, server, step = json.loads(body), self.server, say("Done.")
        number = len(server.requests)
        server.results |= results_in(request)
        upcoming = server.steps[number] if number < len(server.steps) else step
        if request.get("tools") or all("say" in each for each in server.steps):
            server.requests.append(body)
            step = upcoming
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in make_events(step, f"call_{number}"):
            self.wfile.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())
        return None

    def log_message(self, *_):
        pass


def inside_namespace(job):
    assert [name for _, name in socket.if_nameindex()] == ["lo"]
    set_interface_flags, up = 0x8914, 1
    with socket.socket() as control:
        fcntl.ioctl(control, set_interface_flags, struct.pack("16sH22x", b"lo", up))
    server = ThreadingHTTPServer(("127.0.0.1", PORT), ScriptedModel)
    server.steps, server.requests, server.results = job["steps"], [], {}
    threading.Thread(target=server.serve_forever, daemon=True).start()
    with tempfile.TemporaryFile("w+", errors="replace") as output:
        streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
        done = subprocess.run(job["argv"], cwd=job["cwd"], timeout=job["timeout"], **streams)
        output.seek(0)
        return {
            "results": [server.results.get(f"call_{n}") for n in range(len(job["steps"]))],
            "requests": server.requests,
            "output": output.read(),
            "exit_code": done.returncode,
        }


if __name__ == "__main__":
    print(json.dumps(inside_namespace(json.load(sys.stdin))))
