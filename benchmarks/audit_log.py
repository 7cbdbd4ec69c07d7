"""The audit log's cost: one entry, and filtered queries of a large log.

python benchmarks/audit_log.py [ENTRIES]
"""

import json
import os
import random
import subprocess
import sys
import time
import uuid
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from handrail import Decision, Event, EventKind
from handrail.testing import Project
from handrail_audit import chain
from handrail_audit.record import record

COMMANDS = ("git status --short", "pytest -q tests/test_cart.py", "rg -n total src", "npm run lint")
SESSION_CALLS = 500
QUERIES = (
    "--stops",
    "--rule git.force-push --host codex",
    "--grep no-such-text",
    "--path /home/dev/shop/src/rare.py",
    "--host claude --project /home/dev/site",  # Each is common, and no entry has both.
    "--activity",
    "--suspect",
)


def fill(count: int) -> None:
    """Thirty days of sound chain, written in bulk."""
    chance, link = random.Random(1), chain.Link()
    chain.folder().mkdir(parents=True)
    for ago in reversed(range(30)):
        day, session = str(datetime.now(UTC).date() - timedelta(ago)), str(uuid.uuid4())
        with open(chain.folder() / f"{day}.jsonl", "wb") as file:
            for number in range(-(-count // 30)):
                host, folder = (("claude", "shop"), ("codex", "site"))[number % 2]
                stop = chance.random() < 0.005
                entry = {
                    "v": 1,
                    "time": f"{day}T00:00:00.000Z",
                    "id": chance.randbytes(4).hex(),
                    "verdict": "deny" if stop else "pass",
                    "event": "before_tool",
                    "host": host,
                    "session": session,
                    "cwd": f"/home/dev/{folder}",
                    "project": f"/home/dev/{folder}",
                    **({"rules": ["git.discard"]} if stop else {}),
                    "tool": "Bash",
                    "kind": "shell",
                    "call": f"call_{chance.randbytes(12).hex()}",
                    "command": chance.choice(COMMANDS),
                }
                body = json.dumps(entry, separators=(",", ":"))[:-1].encode()
                link = link.follow(body)
                file.write(chain.seal(body, link))
            head = chain.Head(link, chain.Link(), day, file.tell())
    (chain.folder() / "head").write_bytes(head.stored())


def add_session(project: Path) -> None:
    """A night's work, for the summary."""
    for number in range(SESSION_CALLS):
        event = Event.for_command(COMMANDS[number % len(COMMANDS)], project)
        for kind in (EventKind.BEFORE_TOOL, EventKind.AFTER_TOOL):
            record(Project(project).context(replace(event, kind=kind)), Decision(id="00000000"))


def seconds(*argv: str) -> float:
    """The best of three whole runs."""
    times = []
    for _ in range(3):
        start = time.perf_counter()
        subprocess.run(argv, stdout=subprocess.DEVNULL, check=True)
        times.append(time.perf_counter() - start)
    return min(times)


def entry_microseconds(home: Path) -> tuple[float, float]:
    """Recording a decision, and appending a bare line to a file."""
    context = Project(home).context(Event.for_command(COMMANDS[1], home))
    record(context, decision := Decision(id="00000000"))
    start = time.process_time()
    for _ in range(2000):
        record(context, decision)
    middle = time.process_time()
    for _ in range(2000):
        with open(home / "bare", "a") as file:
            file.write(json.dumps({"command": COMMANDS[1]}) + "\n")
    return (middle - start) * 500, (time.process_time() - middle) * 500


def main() -> None:
    count = int(sys.argv[1]) if sys.argv[1:] else 1_000_000
    with TemporaryDirectory() as home:
        folders = dict.fromkeys(("HOME", "XDG_STATE_HOME", "XDG_CONFIG_HOME"), home)
        os.environ.update(folders)
        fill(count)
        log = (sys.executable, "-m", "handrail", "log")
        add_session(Path(home))
        idle = seconds(*log, "--help")
        print(f"{count:,} entries; start-up alone takes {idle:.2f} s")
        for query in QUERIES:
            took = seconds(*log, *query.split())
            print(f"{took:5.2f} s  {took / idle:4.1f}x start-up  log {query}")
        took = seconds(*log[:-1], "--cwd", home, "summary")
        print(f"{took:5.2f} s  {took / idle:4.1f}x start-up  summary")
        entry, bare = entry_microseconds(Path(home))
        print(f"One entry: {entry:.0f} µs of CPU, {entry / bare:.1f}x a bare appended line")


if __name__ == "__main__":
    main()
