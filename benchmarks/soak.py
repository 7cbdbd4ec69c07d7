"""Eight agents in eight worktrees make 50,000 calls, or as many as the first argument says.

It fails on a wrong verdict, a lost log entry, or growth in the engine's memory or descriptors.
"""

import json
import random
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import psutil

from handrail import Registry
from handrail._client import exchange, socket_path
from handrail.engine import ask_engine, python, socket_folder
from handrail.hosts import Reply
from handrail.testing import Project
from harness import HANDRAIL, hook_argv, payload, run, scratch_project

CALLS = int(sys.argv[1]) if sys.argv[1:] else 50_000
AGENTS, ROUNDS, CLIENT_SHARE, SECONDS = 8, 10, 0.02, 900
MOST_MB, MOST_GROWTH_MB = 100, 5
EDITED = "the agent's edited file, if it has one"
# Each call differs from all others, so that no cache can hide. Weight, command, due stop.
MIX = (
    (30, "git log -{n} --oneline | head -5", None),
    (30, "cd src && grep -n 'x{n}' part0/module1.py; for i in 1 {n}; do echo $i; done", None),
    (10, "cat <<'E'\nrm -rf / {n}\nE", None),
    (10, "rm -rf ~ # {n}", "home"),
    (6, "cat .env # {n}", ".env"),
    (2, "git reset --hard # {n}", EDITED),
    (2, "python3 -c \"import shutil; shutil.rmtree('src') # {n}\"", EDITED),
    (2, "node -e 'console.log({n})'", None),
    (2, "psql -c 'DROP TABLE t{n}'", "sql"),
    (2, "echo {n} > notes.log", None),
)


class Agent:
    def __init__(self, main: Project, number: int) -> None:
        self.project = Project(main.root.with_name(f"tree{number}"))
        main.git("worktree", "add", "-q", str(self.project.root))
        self.project.write(".env", "NAME=value\n")
        self.edited = f"module{number}.py" if number % 2 else None
        if self.edited:
            self.project.write(f"src/part0/{self.edited}", "edited = True\n")
        self.host, self.chance = Registry(main.context()).hosts["claude"], random.Random(number)

    def work(self, calls: int) -> list[str]:
        """Gives its wrong verdicts."""
        wrong, path = [], socket_path(python(), socket_folder())
        for _, template, due in self.chance.choices(MIX, [row[0] for row in MIX], k=calls):
            command = template.format(n=self.chance.randrange(10**9))
            sent = json.loads(payload(self.project, "Bash", command=command))
            call = json.dumps(sent | {"session_id": self.project.root.name}).encode()
            if self.chance.random() < CLIENT_SHARE:
                answer = run(hook_argv(), self.project, call)
            else:
                answer = exchange(path, "claude", "PreToolUse", call).split(b"\0")[1]
            reason = self.host.stop_reason(Reply(answer.decode()))
            due = self.edited if due is EDITED else due
            if due not in (reason or "") if due else reason:
                wrong.append(f"{self.project.root.name}: {command!r} gave {reason!r}")
        return wrong


def logged(project: Project) -> int:
    return json.loads(run([HANDRAIL, "log", "--verify", "--json"], project))["data"]["entries"]


def main() -> None:
    with scratch_project() as project, ThreadPoolExecutor(AGENTS) as pool:
        agents = [Agent(project, number) for number in range(AGENTS)]
        run(hook_argv(), project, payload(project, "Bash", command="ls"))
        engine, earlier = psutil.Process(ask_engine("status")["pid"]), logged(project)
        each, deadline = CALLS // AGENTS // ROUNDS, time.monotonic() + SECONDS
        wrong, sizes, descriptors = [], [], []
        while len(sizes) < ROUNDS and time.monotonic() < deadline:
            wrong += [w for found in pool.map(Agent.work, agents, [each] * AGENTS) for w in found]
            time.sleep(0.2)
            sizes.append(engine.memory_info().rss / 1e6)
            descriptors.append(engine.num_fds())
            made = len(sizes) * each * AGENTS
            print(f"{made:6} calls {len(wrong):4} wrong {sizes[-1]:6.1f} MB {descriptors[-1]} open")
        peak = ask_engine("status")["peak_bytes"] / 1e6
        faults = {
            "it ran out of time": len(sizes) < ROUNDS,
            f"wrong verdicts, such as {wrong[:3]}": wrong,
            "the log is not whole": logged(project) - earlier != made,
            "memory grew": sizes[-1] - sizes[len(sizes) // 4] > MOST_GROWTH_MB,
            "descriptors grew": descriptors[-1] > descriptors[0],
            "the engine is too large": peak > MOST_MB,
        }
        print(f"peak {peak:.1f} MB, {logged(project) - earlier} entries logged")
    sys.exit("\n".join(fault for fault, found in faults.items() if found) or None)


if __name__ == "__main__":
    main()
