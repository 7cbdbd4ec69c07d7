"""Every host's hook in both scopes, in turn with Claude Code's user hook.

OpenCode's rows time the client that its shim falls back to; the last row times the shim in Node.
"""

import json
import sys
from functools import partial
from pathlib import Path

from handrail import EventKind
from handrail.hosts import Setup
from harness import HANDRAIL, in_turn, run, scratch_project

ROUNDS = int(sys.argv[1]) if sys.argv[1:] else 60
SHIM_TIMER = """
import { Handrail } from "./shim.mjs"
const before = (await Handrail({ directory: process.cwd() }))["tool.execute.before"]
const times = []
for (let round = 0; round < 200; round++) {
  const start = performance.now()
  await before({ tool: "bash", callID: `${round}` }, { args: { command: "git status" } })
  times.push(performance.now() - start)
}
console.log(times.sort((a, b) => a - b)[100])
"""


def main() -> None:
    with scratch_project() as project:
        context, calls = project.context(), {}
        for scope in ("user", "project"):
            for name, host in context.hosts.items():
                run([HANDRAIL, "install", "--host", name, "--scope", scope], project)
                commands = host.hook_commands(Setup.of(context, host, scope))
                event = next(e for e in commands if host.events[e] is EventKind.BEFORE_TOOL)
                call = partial(run, ["/bin/sh", "-c", commands[event]], project)
                harmful = json.dumps(host.sample_payload("git reset --hard", project.root))
                assert b"README.md" in call(harmful.encode()), name
                # Each scope has its own command, or the second would share the first's answer.
                harmless = host.sample_payload(f"git status {scope}", project.root)
                calls[f"{name}, {scope}"] = partial(call, json.dumps(harmless).encode())
        times = in_turn(calls, ROUNDS)
        shim = Path.home() / ".config/opencode/plugins/handrail.js"
        project.write(Path.home() / "shim.mjs", shim.read_text())
        timer = project.write(Path.home() / "timer.mjs", SHIM_TIMER)
        times["opencode, shim"] = float(run(["node", str(timer)], project))
        for name, taken in times.items():
            print(
                f"{name:20} {taken:6.1f} ms  {taken / times['claude, user']:4.2f} of Claude Code's"
            )


if __name__ == "__main__":
    main()
