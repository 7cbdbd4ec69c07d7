"""An edit's hooks in a project with 1,000 tickets, in turn with CC Safety Net.

Run it in a namespace without network: `unshare --net python benchmarks/workflow.py`.
"""

import sys
import time
from functools import partial

from harness import HANDRAIL, hook_argv, in_turn, payload, peer_argv, run, scratch_project

ROUNDS = int(sys.argv[1]) if sys.argv[1:] else 60
TICKET = "---\nid: T{0}\ntype: task\nphase: implement\nstatus: {1}\n---\n\n# Ticket {0}\n"
TESTS = "".join(f"def test_{n}():\n    assert value({n}) == {n}\n\n\n" for n in range(90))


def main() -> None:
    with scratch_project(201) as project:
        for number in range(1000):
            text = TICKET.format(number, "done" if number % 2 else "in_progress")
            project.write(f".project/tickets/T{number}-work/ticket.md", text)
        project.write("tests/test_values.py", TESTS)
        project.commit()
        new = ["ticket", "new", "fix", "--type", "patch", "--blocked-on", "T1"]
        assert b"Opened" in run([HANDRAIL, *new], project)
        run([HANDRAIL, "scope", "set", "--in", "src/part0/"], project)

        def call(argv: list[str], event: str, name: str) -> bytes:
            edit = {"file_path": str(project.root / name), "old_string": "= 2", "new_string": "= 3"}
            return run(argv, project, payload(project, "Edit", event, **edit))

        def land_an_edit(name: str) -> None:
            """The tool runs, its hook fires, and the model takes a moment to answer."""
            project.write(name, f"VALUE = 2  # {time.time()}\n")
            call(hook_argv("PostToolUse"), "PostToolUse", name)
            time.sleep(0.02)

        print(f"{'edit':22} {'Handrail':>9} {'peer':>9}  ratio")
        for title, event, name in (
            ("code", "PreToolUse", "src/part0/module2.py"),
            ("code, just changed", "PreToolUse", "src/part0/module21.py"),
            ("a long test file", "PreToolUse", "tests/test_values.py"),
            ("out of scope, stops", "PreToolUse", "src/part2/module200.py"),
            ("code, after the tool", "PostToolUse", "src/part0/module2.py"),
        ):
            ours = partial(call, hook_argv(event), event, name)
            assert (b"workflow.scope" in ours()) == title.endswith("stops"), title
            theirs = partial(call, peer_argv(), "PreToolUse", name)
            first = {"edit": partial(land_an_edit, name)} if "changed" in title else {}
            *_, mine, peer = in_turn(first | {"ours": ours, "theirs": theirs}, ROUNDS).values()
            print(f"{title:22} {mine:6.1f} ms {peer:6.1f} ms  {peer / mine:4.1f}x")


if __name__ == "__main__":
    main()
