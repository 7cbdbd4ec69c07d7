"""How long reading a command takes, and how that grows with its size. CPU time."""

import time
from collections.abc import Callable

from handrail import Event
from handrail.testing import Project
from harness import scratch_project

EVERYDAY = (
    "git status --short #{}",
    "cd src && pytest -q tests/test_{}.py 2>&1 | tail -20",
    "python3 - <<'E'\nimport json\nprint(json.load(open('{}.json')))\nE",
)
GROWING: dict[str, Callable[[int], str]] = {
    "&& chain": lambda n: " && ".join(["ls -l"] * n),
    "pipeline": lambda n: " | ".join(["cat"] * n),
    "assignments": lambda n: " && ".join(f"v{i}=$(a)" for i in range(n)),
    "appends": lambda n: "echo a line >> f\n" * n,
    "options": lambda n: "curl " + "-H a " * 10 * n,
    "branches": lambda n: "if a; then cd b; fi\n" * n,
    "heredoc": lambda n: "cat > f <<E\n" + "a line of $HOME text\n" * 9 * n + "E",
    "syntax errors": lambda n: "a ) ( do b; } " * n,
    "python": lambda n: "python3 - <<'E'\n" + "x = f(a.b, 'c') + 1\n" * n + "E",
    "powershell": lambda n: "pwsh -c '" + "$a = ls b # c\n" * n + "'",
}


def seconds(project: Project, commands: list[str]) -> float:
    contexts = [project.context(Event.for_command(c, project.root)) for c in commands]
    start = time.process_time()
    for context in contexts:
        assert context.effects and not context.faults, context.faults
    return (time.process_time() - start) / len(commands)


with scratch_project() as project:
    project.use(only=["shell", "code"])
    print(f"{seconds(project, ['git status']) * 1e3:8.1f} ms  the first command, with imports")
    for form in EVERYDAY:
        seconds(project, [form])
        each = seconds(project, [form.format(number) for number in range(500)])
        print(f"{each * 1e6:8.0f} µs  {form!r}")
    for name, make in GROWING.items():
        small, large = (seconds(project, [make(size)]) for size in (1000, 5000))
        print(f"{large:8.2f} s   {name}: 5 times the size takes {large / small:.1f} times as long")
