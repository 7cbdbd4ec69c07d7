"""What `handrail policy check` costs for a log in which every call is different.

python benchmarks/policy_replay.py [CALLS]
"""

import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from handrail import Decision, Event
from handrail.testing import Project, scratch_environment
from handrail_audit.record import record

COMMANDS = (
    "pytest -q tests/test_{n}.py",
    "rg -n name{n} src | head -20",
    "git diff HEAD -- src/m{m}.py | head -{n}",
    "sed -n 1,{n}p src/m{m}.py",
    "rm -rf build/x{n}",
    "git add src/m{m}.py && git commit -m 'Fix {n}'",
    "python -c 'print({n})'",
    "echo {n} > out{n}.txt",
    "npm run build -- --shard {n}",
    "git checkout -- src/m{m}.py # {n}",
)
PROPOSALS = {
    "an override": '[policy.overrides]\n"git.discard" = "ask"',
    "a protected path": '[policy]\nprotected_paths = ["out1*"]',
    "a level": 'level = "strict"',
}
FILES = 300


def cpu_seconds() -> float:
    """The CPU time of this process and of the git processes that it started."""
    return sum(os.times()[:4])


def main() -> None:
    calls = int(sys.argv[1]) if sys.argv[1:] else 8000
    with TemporaryDirectory() as folder:
        environment = scratch_environment(Path(folder))
        os.environ.clear()
        os.environ.update(environment)
        project = Project.create(Path(folder, "project"))
        for number in range(FILES):
            project.write(f"src/m{number}.py", "x = 1\n")
        project.commit()
        for number in range(calls):
            command = COMMANDS[number % len(COMMANDS)].format(n=number, m=number % FILES)
            context = project.context(Event.for_command(command, project.root))
            record(context, Decision(id=f"{number:08x}"))
        for name, proposal in PROPOSALS.items():
            start = cpu_seconds()
            assert project.cli("policy", "check", "-", stdin=proposal).exit_code == 0
            print(f"{cpu_seconds() - start:6.1f} s of CPU for {calls:,} calls and {name}")


if __name__ == "__main__":
    main()
