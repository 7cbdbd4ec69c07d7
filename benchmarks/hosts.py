"""Every host's hook in both scopes, in turn with Claude Code's user hook.

OpenCode's rows time the client that its shim falls back to; the last row times the shim in Node.
Then each host's events are timed, on the payloads that were recorded from it.
"""

import json
import sys
from functools import partial
from pathlib import Path

from handrail import EventKind
from handrail.hosts import Host
from handrail.testing import Project
from handrail_kit.hosts.facts import hosts_with
from handrail_kit.hosts.setups import setup_for
from harness import HANDRAIL, in_turn, run, scratch_project

ROUNDS = int(sys.argv[1]) if sys.argv[1:] else 60
HOSTSPECS = Path(__file__).resolve().parents[1] / "hostspecs"
KINDS = [kind for kind in EventKind if kind is not EventKind.OTHER]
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


def events(project: Project) -> None:
    context = project.context()
    print(f"\n{'ms, slowest payload':20}" + "".join(f"{kind:>16}" for kind in KINDS))
    for name, host in hosts_with(context, Host).items():
        commands, calls = host.hook_commands(setup_for(context, host, "user")), {}
        for file in sorted((HOSTSPECS / name / "payloads").glob("*.json")):
            if (event := file.stem.partition("-")[0]) in commands:
                sent = file.read_text().replace("/home/dev/project", str(project.root)).encode()
                call = partial(run, ["/bin/sh", "-c", commands[event]], project, sent)
                calls[f"{host.events[event]} {file.name}"] = call
        times = in_turn(calls, max(ROUNDS // 6, 1))
        groups = ([t for call, t in times.items() if call.split()[0] == kind] for kind in KINDS)
        print(f"{name:20}" + "".join(f"{max(g):16.1f}" if g else f"{'-':>16}" for g in groups))


def main() -> None:
    with scratch_project() as project:
        context, calls = project.context(), {}
        for scope in ("user", "project"):
            for name, host in hosts_with(context, Host).items():
                run([HANDRAIL, "install", "--host", name, "--scope", scope], project)
                commands = host.hook_commands(setup_for(context, host, scope))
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
        events(project)


if __name__ == "__main__":
    main()
