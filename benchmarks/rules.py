"""What 1,000 more rules cost a harmless call: in the gate, in the hook and at a cold start."""

import sys
from functools import partial

from handrail import Event
from handrail.testing import Project
from handrail_kit.tool_calls import is_read_only
from handrail_rules.gate import check_call
from harness import HANDRAIL, hook_argv, in_turn, payload, run, scratch_project

ROUNDS = int(sys.argv[1]) if sys.argv[1:] else 30
PROGRAMS = ("git", "npm", "docker", "acme")
PACK = "".join(
    f'[[rule]]\nid = "team.{n}"\nreason = "No."\nrun = "{PROGRAMS[n % 4]} step{n} +re:a{n}.*"\n'
    for n in range(1000)
)


def gate_microseconds(project: Project) -> float:
    contexts = [project.context(Event.for_command("git status", project.root)) for _ in range(999)]
    for context in contexts:
        _ = context.effects, context.policy, is_read_only(context)
    return 1000 * in_turn({"gate": lambda: check_call(contexts.pop())}, 998)["gate"]


def main() -> None:
    with scratch_project() as plain:
        loaded = Project.create(plain.root.with_name("loaded"))
        loaded.write("team.toml", PACK)
        loaded.policy('enrolled = true\n[rules]\npacks = ["team.toml"]\n')
        assert loaded.shell("acme step3 a3").rules == ["team.3"]

        def hook(project: Project, **env: str) -> bytes:
            return run(hook_argv(), project, payload(project, "Bash", command="git status"), **env)

        ways = {
            "hook": hook,
            "hook, no engine": partial(hook, HANDRAIL_ENGINE="off"),
            "handrail check": partial(run, [HANDRAIL, "check", "git status"]),
        }
        print(f"{'':16} {'default':>10} {'+1,000':>10}  ratio")
        for name, way in ways.items():
            both = {"plain": partial(way, plain), "loaded": partial(way, loaded)}
            few, many = in_turn(both, ROUNDS).values()
            print(f"{name:16} {few:7.1f} ms {many:7.1f} ms  {many / few:4.2f}x")
        few, many = gate_microseconds(plain), gate_microseconds(loaded)
        print(f"{'the gate':16} {few:7.1f} µs {many:7.1f} µs  {many / few:4.2f}x")


if __name__ == "__main__":
    main()
