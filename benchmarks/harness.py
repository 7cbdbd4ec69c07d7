"""A scratch home with Handrail installed, and a way to time commands in turn."""

import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from handrail.testing import Project, scratch_environment

HANDRAIL = str(Path(sys.executable).with_name("handrail"))


@contextmanager
def scratch_project(files: int = 200) -> Iterator[Project]:
    """An enrolled project with one edited file, and the hooks in its scratch home."""
    with TemporaryDirectory(dir="/var/tmp") as folder:
        outer = dict(os.environ)
        scratch = scratch_environment(Path(folder))
        os.environ.clear()
        os.environ.update(scratch)
        project = Project.create(Path(folder, "project"))
        for number in range(files):
            project.write(f"src/part{number // 100}/module{number}.py", f"VALUE = {number}\n")
        run([HANDRAIL, "init"], project)
        project.commit()
        project.write("README.md", "# Edited\n")
        run([HANDRAIL, "install", "--host", "claude"], project)
        try:
            yield project
        finally:
            run([HANDRAIL, "engine", "stop"], project)
            os.environ.clear()
            os.environ.update(outer)


def run(argv: list[str], project: Project, stdin: bytes = b"", **env: str) -> bytes:
    options = {"cwd": project.root, "env": os.environ | env, "input": stdin}
    return subprocess.run(argv, capture_output=True, check=False, **options).stdout


def hook_argv(event: str = "PreToolUse") -> list[str]:
    settings = json.loads(Path.home().joinpath(".claude/settings.json").read_text())
    return ["/bin/sh", "-c", settings["hooks"][event][0]["hooks"][0]["command"]]


def peer_argv() -> list[str]:
    """Through the same shell as our hook, as a host starts both."""
    peer = shutil.which("cc-safety-net") or sys.exit("Put cc-safety-net 2.4.5 (npm) on PATH.")
    return ["/bin/sh", "-c", f"{peer} hook --coding-cli"]


def payload(project: Project, tool: str, event: str = "PreToolUse", **arguments: str) -> bytes:
    call = {"tool_name": tool, "tool_input": arguments, "tool_use_id": os.urandom(6).hex()}
    common = {"session_id": "bench", "cwd": str(project.root), "permission_mode": "default"}
    return json.dumps({"hook_event_name": event, **common, **call}).encode()


def in_turn(contenders: Mapping[str, Callable[[], object]], rounds: int) -> dict[str, float]:
    """Each contender's median in milliseconds, after one round to warm up."""
    times: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(rounds + 1):
        for name, contender in contenders.items():
            start = time.perf_counter()
            contender()
            times[name].append((time.perf_counter() - start) * 1000)
    return {name: statistics.median(taken[1:]) for name, taken in times.items()}
