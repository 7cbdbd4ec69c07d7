"""The installed hook as a whole process, in turn with CC Safety Net.

Run it in a namespace without network: `unshare --net python benchmarks/hook.py`.
"""

import json
import sys
from functools import partial

from harness import HANDRAIL, hook_argv, in_turn, payload, peer_argv, run, scratch_project

ROUNDS = int(sys.argv[1]) if sys.argv[1:] else 60
SCRIPT = "python3 - <<'PY' 2>&1 | tail -5\nimport json\nprint(json.load(open('a.json')))\nPY"
COMMANDS = {
    "harmless": "git status",
    "harmless pipeline": "cd src && grep -n VALUE part0/module1.py | sort | head -5; ls -la",
    "checkpointed": "npm test",
    "checkpointed heredoc": SCRIPT,
    "looks, passes": "git checkout -- src/part0/module1.py",
    "looks, stops": "git reset --hard",
}


def main() -> None:
    with scratch_project() as project:
        ours, theirs = hook_argv(), peer_argv()

        def call(argv: list[str], tool: str, arguments: dict[str, str], **env: str) -> bytes:
            return run(argv, project, payload(project, tool, **arguments), **env)

        calls = {name: ("Bash", {"command": command}) for name, command in COMMANDS.items()}
        module = str(project.root / "src/part0/module2.py")
        calls["read"] = ("Read", {"file_path": module})
        calls["edit"] = ("Edit", {"file_path": module, "old_string": "2", "new_string": "3"})
        print(f"{'call':22} {'Handrail':>9} {'peer':>9}  ratio")
        for name, what in calls.items():
            assert (b'"deny"' in call(ours, *what)) == name.endswith("stops"), name
            both = {"ours": partial(call, ours, *what), "theirs": partial(call, theirs, *what)}
            mine, peer = in_turn(both, ROUNDS).values()
            print(f"{name:22} {mine:6.1f} ms {peer:6.1f} ms  {peer / mine:4.1f}x")
        engine = json.loads(run([HANDRAIL, "engine", "status", "--json"], project))["data"]
        print(f"engine's peak memory: {engine['peak_bytes'] / 1e6:.0f} MB")
        others = {
            f"no engine, {name}": partial(call, ours, *calls[name], HANDRAIL_ENGINE="off")
            for name in ("harmless", "looks, stops")
        }
        for words in (["--help"], ["status"], ["check", "git status"]):
            others[f"handrail {words[0]}"] = partial(run, [HANDRAIL, *words], project)
        others["python -IS -c pass"] = partial(run, [sys.executable, "-IS", "-c", "pass"], project)
        for name, taken in in_turn(others, ROUNDS // 4).items():
            print(f"{name:26} {taken:6.1f} ms")


if __name__ == "__main__":
    main()
