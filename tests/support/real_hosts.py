"""Drives a real agent host through scripted steps, offline.

The host runs in a network namespace that holds only loopback, with an emptied environment, a
dummy key and a scripted model. Commands in the steps really run unless a hook stops them, so
their whole effect must lie inside the scratch folders.
"""

import json
import os
import shutil
import socket
import struct
import subprocess
import sys
import tempfile
from dataclasses import asdict
from functools import cache
from pathlib import Path

from handrail_codex.config import for_model_at
from handrail_live.driver import Session, prepare, run
from handrail_live.model import ScriptedModel
from handrail_live.protocols import Call

PORT = 8471
URL = f"http://127.0.0.1:{PORT}"
CODEX_SETTINGS = for_model_at(URL)
HOSTS = (
    "claude",
    "codex",
    "copilot",
    "droid",
    "gemini",
    "hermes",
    "kilo",
    "kimi",
    "opencode",
    "pi",
    "qwen",
)
# For each host: its tools for writing and for reading a file, and their argument for the path.
FILE_TOOLS = {
    "claude": ("Write", "Read", "file_path"),
    "copilot": ("create", "view", "path"),
    "droid": ("Create", "Read", "file_path"),
    "gemini": ("write_file", "read_file", "file_path"),
    "hermes": ("write_file", "read_file", "path"),
    "kilo": ("write", "read", "filePath"),
    "kimi": ("Write", "Read", "path"),
    "opencode": ("write", "read", "filePath"),
    "pi": ("write", "read", "path"),
    "qwen": ("write_file", "read_file", "file_path"),
}


def shell(command, workdir=None):
    """Only the hosts whose shell tool has an argument for the directory use `workdir`."""
    step = {}
    for host, (name, key, arguments) in _shell_tools().items():
        folder = _adapters()[host].tools.main_shell()[1].folder
        step[host] = [name, {key: command, **arguments}]
        if workdir and folder:
            step[host][1][folder] = str(workdir)
    return step


def write(path, content):
    """Most hosts refuse to overwrite a file that they have not read."""
    lines = "".join(f"+{line}\n" for line in content.splitlines())
    step = {
        "codex": ["apply_patch", f"*** Begin Patch\n*** Add File: {path}\n{lines}*** End Patch\n"]
    }
    for host, (name, _, key) in FILE_TOOLS.items():
        step[host] = [
            name,
            {key: str(path), "file_text" if host == "copilot" else "content": content},
        ]
    return step


def read(path):
    step = {host: [name, {key: str(path)}] for host, (_, name, key) in FILE_TOOLS.items()}
    return step | {"codex": shell(f"cat {path}")["codex"]}


def tool(name, arguments):
    return {host: [name, arguments] for host in HOSTS}


def say(text):
    """Ends the turn. Later steps are reached only if a hook makes it go on."""
    return {"say": text}


@cache
def _adapters():
    from handrail._loading import load_plugins

    return {host.name: host for _, host in load_plugins(only=HOSTS).collect("handrail_hosts")}


@cache
def _shell_tools():
    with tempfile.TemporaryDirectory() as scratch:
        recipes = {host: launch(host, scratch, scratch) for host in HOSTS}
    return {host: (*recipe.shell, recipe.shell_arguments) for host, recipe in recipes.items()}


def launch(host, repo, scratch, trusting=True):
    return _adapters()[host].launch(URL, Path(repo), Path(scratch), trusting=trusting)


def drive(
    host, home, repo, steps, *, enforce_trust=False, sandbox="danger-full-access", env=(), etc=None
):
    with tempfile.TemporaryDirectory() as scratch:
        recipe = launch(host, repo, scratch, trusting=not enforce_trust)
        prepare(recipe)
        argv = [sandbox if word == "danger-full-access" else word for word in recipe.argv]
        if sandbox == "workspace-write" and host == "codex":  # The scratch home may lie in /tmp.
            argv.append("--config=sandbox_workspace_write.exclude_slash_tmp=true")
        env = {**recipe.env, **dict(env)}
        return run_isolated([*argv, "Go."], home, repo, steps, host=host, env=env, etc=etc)


def run_isolated(argv, home, cwd, steps, timeout=240, *, host=None, env=None, etc=None):
    """Run any program beside the scripted model at `URL`, which Claude Code and Codex will find.

    The files in the folder `etc` appear in `/etc`, for that program alone.
    """
    assert shutil.which(argv[0]), f"{argv[0]} is not on PATH; `tox -e hosts` installs it"
    host = host or (argv[0] if argv[0] in HOSTS else "claude")
    steps = [step["say"] if "say" in step else step[host] for step in steps]
    job = {"argv": list(map(str, argv)), "cwd": str(cwd), "steps": steps, "timeout": timeout}
    job |= {"etc": etc and str(etc), "outer_mounts": os.readlink("/proc/self/ns/mnt")}
    # With a process namespace too, everything that the host started ends with it.
    unshare = ["unshare", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
    unshare += ["--map-root-user"] if os.geteuid() else []
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        if env is None:
            env = {**launch("claude", cwd, scratch).env, **launch("codex", cwd, scratch).env}
        base = {"PATH": os.environ["PATH"], "HOME": str(home), "TMPDIR": scratch, "LANG": "C.UTF-8"}
        done = subprocess.run(
            [*unshare, sys.executable, "-P", __file__],
            input=json.dumps(job),
            env=base | env,
            capture_output=True,
            text=True,
        )
    assert done.returncode == 0, done.stderr
    session = Session(**json.loads(done.stdout))
    assert session.exit_code is not None, f"{argv[0]} ran out of time: {session.output}"
    return session


def inside_namespace(job):
    import fcntl

    assert [name for _, name in socket.if_nameindex()] == ["lo"]
    set_interface_flags, up = 0x8914, 1
    with socket.socket() as control:
        fcntl.ioctl(control, set_interface_flags, struct.pack("16sH22x", b"lo", up))
    if job["etc"]:
        assert os.readlink("/proc/self/ns/mnt") != job["outer_mounts"]
        merged = Path(tempfile.mkdtemp(), "etc")
        subprocess.run(["cp", "-a", "/etc", merged], capture_output=True)  # Some are unreadable.
        shutil.copytree(job["etc"], merged, dirs_exist_ok=True)
        subprocess.run(["mount", "--bind", merged, "/etc"], check=True)
    with ScriptedModel(PORT) as model:
        model.steps = [step if isinstance(step, str) else Call(*step) for step in job["steps"]]
        return asdict(run(model, job["argv"], Path(job["cwd"]), os.environ, job["timeout"]))


if __name__ == "__main__":
    print(json.dumps(inside_namespace(json.load(sys.stdin))))
