"""Runs git for real in scratch copies, and compares what was lost with the verdict."""

import shutil
import subprocess

import pytest

from handrail.testing import Project
from support.command_cases import judge

WORK = "the only copy"
STATES = {
    "edited": f"echo {WORK} > src/a.py",
    "staged": f"echo {WORK} > src/a.py && git add src/a.py",
    "staged and edited": f"echo {WORK} > src/a.py && git add src/a.py && echo {WORK} 2 > src/a.py",
    "added": f"echo {WORK} > src/new.py && git add src/new.py",
    "to be added": f"echo {WORK} > src/new.py && git add -N src/new.py",
    "untracked": f"echo {WORK} > src/new.py",
    "untracked folder": f"mkdir drafts && echo {WORK} > drafts/a.md",
    "in the way": f"echo {WORK} > src/theirs.py",
    "unstaged from git": f"git rm -q --cached src/a.py && echo {WORK} > src/a.py",
    "ignored": f"echo {WORK} > .env",
    "deleted": "rm src/a.py",
    "assumed": f"git update-index --assume-unchanged src/a.py && echo {WORK} > src/a.py",
}
COMMANDS = """
    git reset --hard
    git reset --hard other
    git checkout .
    git checkout HEAD -- src
    git checkout other -- src
    git checkout -f other
    git checkout other
    git switch --discard-changes other
    git restore src
    git restore -s other src
    git restore -SW .
    git checkout-index -af
    git restore --staged . && git restore .
    git reset -q && git checkout src
    git read-tree -u --reset other
    git rm -rf src
    git clean -f
    git clean -fd
    git clean -fX
    git clean -fx src
    git diff | git apply -R
    git archive HEAD | tar -x
    git show HEAD:src/a.py > src/a.py
    rm -rf src
"""
UNSTAGE_THEN_DISCARD = (
    "git restore --staged . && git restore .",
    "git reset -q && git checkout src",
)
# Uncommitted work stops these although the index would keep it, or git would refuse.
CAUTIOUS = {
    "staged": ("git archive HEAD | tar -x", "git show HEAD:src/a.py > src/a.py", "rm -rf src"),
    "added": ("rm -rf src", *UNSTAGE_THEN_DISCARD),
    "to be added": UNSTAGE_THEN_DISCARD,
    "in the way": ("git switch --discard-changes other",),
    "unstaged from git": ("git switch --discard-changes other",),
    "assumed": (
        *("git reset --hard other", "git checkout -f other", "git switch --discard-changes other"),
        *("git read-tree -u --reset other", "git diff | git apply -R"),
    ),
}


def run(command, folder):
    return subprocess.run(command, shell=True, cwd=folder, capture_output=True, text=True).stdout


def copies(folder):
    """The versions of the work that the files or the index hold."""
    found = run(f"grep -rh '{WORK}' --exclude-dir=.git .; git grep -h --cached '{WORK}'", folder)
    return set(found.splitlines())


@pytest.mark.parametrize("state", STATES)
def test_a_command_stops_if_running_it_loses_work(project, home, state):
    project.write(".gitignore", ".env\n")
    project.write("src/a.py", "one\n")
    project.commit()
    run("git switch -c other; echo two | tee src/a.py src/theirs.py", project.root)
    project.commit()
    project.git("switch", "main")
    run(STATES[state], project.root)
    before, wrong = copies(project.root), []
    for command in map(str.strip, COMMANDS.strip().splitlines()):
        trial = Project(shutil.copytree(project.root, home / "trial"))
        run(f"git status; {command}", trial.root)
        lost, stops = bool(before - copies(trial.root)), judge(project, command).verdict.stops
        if lost != stops and (lost or command not in CAUTIOUS.get(state, ())):
            wrong.append((command, "missed" if lost else "stopped"))
        shutil.rmtree(trial.root)
    assert wrong == []
