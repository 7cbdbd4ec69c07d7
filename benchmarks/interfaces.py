"""Each hook event, the engine alone, the library, the dashboard and MCP.

Each is timed in a small and a large enrolled project, beside one plain `git status` there.
"""

import asyncio
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from urllib.request import urlopen

import handrail
from handrail import _client, engine
from handrail.testing import Project
from harness import HANDRAIL, hook_argv, in_turn, payload, run, scratch_project

SIZES = (200, 20_000)
ROUNDS = int(sys.argv[1]) if sys.argv[1:] else 9
Timings = Iterator[tuple[str, float]]


def median(action: Callable[[], object]) -> float:
    return in_turn({"one": action}, ROUNDS)["one"]


def events(project: Project) -> Timings:
    def send(event: str, tool: str, **arguments: str) -> None:
        extra = {"source": "startup", "prompt": "Go on.", "tool_response": {"stdout": "ok"}}
        body = json.loads(payload(project, tool, event, **arguments)) | extra
        run(hook_argv(event), project, json.dumps(body).encode())

    text = "".join(f"total_{n} = compute(width={n}, name='part {n}')\n" for n in range(2200))
    large = {"file_path": str(project.root / "dist/data.txt"), "content": text}
    for event in ("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop"):
        yield f"hook: {event}", median(partial(send, event, "Bash", command="ls"))
    yield "hook: npm test", median(partial(send, "PreToolUse", "Bash", command="npm test"))
    yield "hook: 100 kB write", median(partial(send, "PreToolUse", "Write", **large))


def engine_share(project: Project) -> Timings:
    """From connecting to the whole reply, with no process to start."""
    path = _client.socket_path(engine.python(), engine.socket_folder())
    taken = []
    for number in range(3000):
        body = payload(project, "Bash", command=f"git log --oneline -{number}")
        start = time.perf_counter()
        _client.exchange(path, "claude", "PreToolUse", body)
        taken.append((time.perf_counter() - start) * 1000)
    yield "engine: median", statistics.median(taken)
    yield "engine: 99th percentile", statistics.quantiles(taken, n=100)[98]


def library(project: Project) -> Timings:
    for command in ("ls", "git reset --hard"):
        yield f"library: {command}", median(partial(handrail.check, command, project.root))


def dashboard(project: Project) -> Timings:
    argv = [HANDRAIL, "dashboard", "--json"]
    with subprocess.Popen(argv, cwd=project.root, stdout=subprocess.PIPE) as server:
        try:
            url = json.loads(server.stdout.readline())["data"]["url"]
            for page in ("", "activity", "checkpoints", "policy"):
                yield f"dashboard: /{page}", median(lambda at=url + page: urlopen(at).read())
        finally:
            server.terminate()


def mcp_server(project: Project) -> Timings:
    from mcp import Client, StdioServerParameters

    async def talk() -> float:
        where = {"cwd": project.root, "env": dict(os.environ)}
        async with Client(StdioServerParameters(command=HANDRAIL, args=["mcp"], **where)) as client:
            taken = []
            for _ in range(ROUNDS):
                start = time.perf_counter()
                await client.call_tool("check", {"command": "ls"})
                taken.append((time.perf_counter() - start) * 1000)
        return statistics.median(taken)

    yield "mcp: check", asyncio.run(talk())


def main() -> None:
    parts = [events, engine_share, library, dashboard]
    parts += [mcp_server] if find_spec("handrail_mcp") else []
    rows: dict[str, list[float]] = {}
    for files in SIZES:
        with scratch_project(files) as project:
            status = median(partial(run, ["git", "status"], project))
            for name, taken in [("git status", status), *(r for p in parts for r in p(project))]:
                rows.setdefault(name, []).append(taken)
    print(f"{'ms':34}" + "".join(f"{files:>8,} files" for files in SIZES))
    for name, times in rows.items():
        print(f"{name:34}" + "".join(f"{taken:14.1f}" for taken in times))


if __name__ == "__main__":
    main()
