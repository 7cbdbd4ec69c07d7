"""What checkpoints cost: the hooks before and after a call together, beside CC Safety Net.

python benchmarks/checkpoints.py [FILES ...]

The last line is the first call in a project with 5 GB of ignored data.
"""

import json
import os
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial

from handrail.testing import Project
from harness import hook_argv, in_turn, payload, peer_argv, run, scratch_project

SIZES = [int(word) for word in sys.argv[1:]] or [200, 48_000]
ROUNDS = 30
THINKING_SECONDS = 1.5
"""The pause before the call in the rows that begin with "after", in which a model would answer."""
CHANGED = "src/part0/module0.py"
DATA = {"films": (4, 1 << 30), "images": (10_000, 100 << 10)}


def hooks(project: Project, command: str, changed: str = "", **env: str) -> None:
    before = payload(project, "Bash", command=command)
    after = json.loads(before) | {"hook_event_name": "PostToolUse", "tool_response": {}}
    assert run(hook_argv(), project, before, **env).strip() in (b"", b"{}")
    if changed:
        with open(project.root / changed, "a") as file:
            file.write("# More\n")
    assert run(hook_argv("PostToolUse"), project, json.dumps(after).encode(), **env).strip() in (
        b"",
        b"{}",
    )


def seconds(action: partial[object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def after(step: Callable[[], object], project: Project) -> float:
    """The median milliseconds of a call that changes nothing, and that follows `step`."""
    times = []
    for _ in range(ROUNDS // 6):
        step()
        time.sleep(THINKING_SECONDS)
        times.append(seconds(partial(hooks, project, "npm test")))
    return statistics.median(times) * 1000


def prompt(project: Project) -> None:
    sent = json.loads(payload(project, "", "UserPromptSubmit")) | {"prompt": "Go on."}
    run(hook_argv("UserPromptSubmit"), project, json.dumps(sent).encode())


def stage(project: Project) -> None:
    hooks(project, "npm test", CHANGED)
    run(hook_argv(), project, payload(project, "Bash", command=f"git add {CHANGED}"))
    project.git("add", CHANGED)
    done = payload(project, "Bash", "PostToolUse", command=f"git add {CHANGED}")
    run(hook_argv("PostToolUse"), project, done)


def by_size(files: int) -> None:
    with scratch_project(files) as project:
        hooks(project, "git status")  # This starts the engine, and takes no checkpoint.
        first = seconds(partial(hooks, project, "make"))
        npm_test = payload(project, "Bash", command="npm test")
        calls = {
            "git status": partial(project.git, "status", "--porcelain"),
            "peer": partial(run, peer_argv(), project, npm_test),
            "harmless": partial(hooks, project, "git status"),
            "no change": partial(hooks, project, "npm test"),
            "one change": partial(hooks, project, "npm test", CHANGED),
        }
        times = in_turn(calls, ROUNDS)
        times["after a prompt"] = after(partial(prompt, project), project)
        times["after git add"] = after(partial(stage, project), project)
        no_engine = partial(hooks, project, "npm test", HANDRAIL_ENGINE="off")
        times |= in_turn({"no engine": no_engine}, ROUNDS // 6)
        print(f"{files:,} files: first call {first:.2f} s")
        for name, taken in times.items():
            print(f"  {name:14} {taken:7.1f} ms  {times['peer'] / taken:5.2f}x the peer's speed")


def with_ignored_data() -> None:
    with scratch_project() as project:
        project.write(".git/info/exclude", "data/\n")
        for folder, (count, size) in DATA.items():
            for number in range(count):
                path = project.write(f"data/{folder}/{number}.bin", os.urandom(4096))
                os.truncate(path, size)
        hooks(project, "git status")
        first = seconds(
            partial(run, hook_argv(), project, payload(project, "Bash", command="make"))
        )
        (newest,) = project.cli("checkpoints", "--json").data["checkpoints"]
        assert not newest["skipped"]
        print(
            f"{newest['bytes'] / 1e9:.1f} GB in {newest['files']:,} files: first call {first:.2f} s"
        )


if __name__ == "__main__":
    for size in SIZES:
        by_size(size)
    with_ignored_data()
