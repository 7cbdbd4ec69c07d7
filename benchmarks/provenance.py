"""Each provenance tool beside the git calls that it makes, on a history of 50,000 commits.

Times are processor time. `cold` is (the whole command - start-up) / git alone, where start-up is
the same command with `--help`, or `handrail check true` for a tool that loads the gates to show
content. That leaves in the loading of the redactor. `warm` is a second run in one process / git.
"""

import os
import random
import subprocess
import sys
from pathlib import Path
from resource import RUSAGE_CHILDREN, RUSAGE_SELF, getrusage
from statistics import median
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


def used(*whose):
    return sum(usage.ru_utime + usage.ru_stime for usage in map(getrusage, whose))


def spawned(project, calls):
    before = used(RUSAGE_CHILDREN)
    for argv, env in calls:
        subprocess.run(argv, cwd=project.root, env=env, input=b"", capture_output=True)
    return used(RUSAGE_CHILDREN) - before


def in_process(project, words):
    before = used(RUSAGE_SELF, RUSAGE_CHILDREN)
    project.cli("provenance", *words, "--json")
    return used(RUSAGE_SELF, RUSAGE_CHILDREN) - before


def measure(project, tool):
    handrail, words = [sys.executable, "-m", "handrail"], tool.split()
    shows = "read" in words[0] or "--include-patch" in words
    idle = ["check", "true"] if shows else ["provenance", words[0], "--help"]
    calls = git_calls(project, words)
    sides = [
        lambda: spawned(project, [([*handrail, "provenance", *words, "--json"], None)]),
        lambda: spawned(project, [([*handrail, *idle], None)]),
        lambda: spawned(project, calls),
        lambda: in_process(project, words) - in_process(project, [words[0], "--help"]),
    ]
    rounds = [[side() for side in sides] for _ in range(ROUNDS)]
    whole, start, git, warm = (1000 * median(side) for side in zip(*rounds, strict=True))
    ratios = f"{(whole - start) / git:5.2f} {warm / git:5.2f}"
    print(f"{words[0]:19} {whole:7.0f} {start:8.0f} {git:7.0f} {len(calls):5} {ratios}")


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
            print(f"{'tool (ms)':19} {'whole':>7} {'start-up':>8} {'git':>7} calls  cold  warm")
            for tool in TOOLS:
                measure(project, tool)


if __name__ == "__main__":
    main()
