"""Each provenance tool beside the git calls that it makes, on a history of 50,000 commits.

The ratio is (the whole command - start-up) / git alone. Start-up is the same command line with
`--help`; for a tool that shows content it is `handrail check true`, as both load the gates.
"""

import os
import random
import subprocess
import sys
from pathlib import Path
from resource import RUSAGE_CHILDREN, getrusage
from tempfile import TemporaryDirectory
from unittest import mock

from handrail.git import Repository
from handrail.testing import Project, scratch_environment

COMMITS, FILES, LINES, ROUNDS = 50_000, 400, 40, 7
FILE = "src/part1/file1.py"
TOOLS = (
    "repo-state",
    f"file-state {FILE}",
    f"span-history {FILE}:10-20",
    f"read {FILE}",
    f"block-read {FILE}:10-20",
    f"diff-expand {FILE} --include-patch",
    "commit-materialize HEAD~5 --include-patch",
    "commit-expand HEAD~5",
    "pr-materialize --mode local",
    "pr-expand --mode local",
    "tree-expand src",
    "worktree-overview",
    "hotspots",
    f"authority {FILE}",
    "stability-report src",
    f"who-wrote {FILE}:10-20",
)


def history():
    """A `git fast-import` stream. The last hundred commits are on a branch."""
    chance = random.Random(1)
    files = [[f"value_{line} = 0\n" for line in range(LINES)] for _ in range(FILES)]
    for number in range(COMMITS):
        branch = "main" if number < COMMITS - 100 else "topic"
        who = f"Dev {number % 7} <dev{number % 7}@example.invalid> {1_500_000_000 + number * 3600}"
        yield f"commit refs/heads/{branch}\ncommitter {who} +0000\ndata 6\nChange\n"
        if number == COMMITS - 100:
            yield "from refs/heads/main\n"
        for index in [chance.randrange(FILES)] if number else range(FILES):
            files[index][chance.randrange(LINES)] = f"value = {number}\n"
            text = "".join(files[index])
            yield f"M 644 inline src/part{index % 20}/file{index}.py\ndata {len(text)}\n{text}\n"


def git_calls(project, words):
    calls, command = [], Repository.command

    def noting(repo, *args):
        calls.append(command(repo, *args))
        return calls[-1]

    with mock.patch.object(Repository, "command", noting):
        assert project.cli("provenance", *words).exit_code == 0
    return calls


def seconds(project, calls):
    """The processor time of these programs and of all that they start."""
    before = getrusage(RUSAGE_CHILDREN)
    for argv, env in calls:
        subprocess.run(argv, cwd=project.root, env=env, input=b"", capture_output=True)
    after = getrusage(RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def measure(project, tool):
    handrail, words = [sys.executable, "-m", "handrail"], tool.split()
    shows = "read" in words[0] or "--include-patch" in words
    idle = ["check", "true"] if shows else ["provenance", words[0], "--help"]
    sides = [
        [([*handrail, "provenance", *words, "--json"], None)],
        [([*handrail, *idle], None)],
        git_calls(project, words),
    ]
    rounds = [[seconds(project, calls) for calls in sides] for _ in range(ROUNDS)]
    whole, start, git = (1000 * min(side) for side in zip(*rounds, strict=True))
    ratio = (whole - start) / git
    print(f"{words[0]:19} {whole:7.0f} {start:8.0f} {git:7.0f} {len(sides[2]):5} {ratio:6.2f}")


def main():
    with TemporaryDirectory() as folder:
        home = Path(folder).resolve()
        with mock.patch.dict(os.environ, scratch_environment(home), clear=True):
            project = Project(home / "project")
            subprocess.run(["git", "init", "-q", "-b", "topic", project.root], check=True)
            stream = "".join(history()).encode()
            subprocess.run(["git", "fast-import", "--quiet"], cwd=project.root, input=stream)
            project.git("checkout", "-q", "topic", "--", ".")
            project.write(FILE, (project.root / FILE).read_text() + "edited = True\n")
            print(f"{'tool (ms)':19} {'whole':>7} {'start-up':>8} {'git':>7} calls  ratio")
            for tool in TOOLS:
                measure(project, tool)


if __name__ == "__main__":
    main()
