"""Runs each push against a scratch remote, and compares what it removed with the verdict."""

import shutil
import subprocess

import pytest

from handrail.testing import Project

LEASE = "git push --force-with-lease"


def run(command, folder):
    subprocess.run(command, shell=True, cwd=folder, capture_output=True)


@pytest.fixture
def amended(project, home):
    """A pushed branch whose last commit has since been amended."""
    project.git("init", "-q", "--bare", "-b", "main", "../origin.git")
    project.git("remote", "add", "origin", "../origin.git")
    project.git("push", "-q", "-u", "origin", "main")
    project.git("switch", "-qc", "topic")
    project.write("mine.py")
    project.commit("mine")
    project.git("push", "-q", "-u", "origin", "topic")
    project.git("commit", "-q", "--amend", "-m", "mine, amended")
    return project


def teammate_pushes(project):
    project.git("clone", "-q", "-b", "topic", "../origin.git", "../theirs")
    theirs = Project(project.root.parent / "theirs")
    theirs.write("theirs.py")
    theirs.commit("their work")
    theirs.git("push", "-q")


PUSHES = [
    LEASE,
    f"{LEASE} origin topic",
    f"{LEASE} -u origin HEAD",
    f"{LEASE} origin HEAD:refs/heads/topic",
    f"{LEASE} --all origin",
    f'{LEASE} origin "$(git branch --show-current)"',
    f"{LEASE}=topic:origin/topic origin topic",
    f"{LEASE}=topic:origin/topic --force-if-includes",
    f"{LEASE} --force-if-includes",
    f"{LEASE} origin main",
    f"git switch main && {LEASE}",
    f"git fetch && {LEASE}",
    f"git fetch origin main && git rebase origin/main && {LEASE}",
    f"git fetch origin && git rebase origin/main && {LEASE}",
    f"git fetch && git rebase origin/topic && {LEASE}",
    f"git pull --rebase && {LEASE}",
]


@pytest.mark.parametrize("fetched", [False, True])
def test_a_leased_push_stops_exactly_if_it_removes_a_teammates_commit(amended, home, fetched):
    teammate_pushes(amended)
    if fetched:
        amended.git("fetch", "-q")
    trial, wrong = home / "trial", []
    for command in PUSHES:
        for name in ("project", "origin.git"):
            shutil.copytree(home / name, trial / name)
        run(command, trial / "project")
        removed = "their work" not in Project(trial / "origin.git").git("log", "topic")
        if removed != amended.shell(command).verdict.stops:
            wrong.append((command, "missed" if removed else "stopped"))
        shutil.rmtree(trial)
    assert wrong == []


def test_a_leased_push_after_ones_own_amend_passes(amended):
    assert [command for command in PUSHES if amended.shell(command).verdict.stops] == []


def test_the_stop_names_the_commit_until_it_has_been_on_the_branch(amended):
    teammate_pushes(amended)
    amended.git("fetch", "-q")
    assert "their work" in amended.shell(LEASE).reason
    amended.git("pull", "-q", "--rebase")
    amended.git("commit", "-q", "--amend", "-m", "reworded")
    assert amended.shell(LEASE).verdict == "pass"


def test_pushing_one_branch_over_another_stops(amended):
    assert amended.shell(f"{LEASE} origin main:topic").rules == ["git.force-push"]


def test_a_fetch_from_the_network_in_the_same_call_cannot_be_foreseen(amended):
    amended.git("remote", "set-url", "origin", "https://example.com/app.git")
    assert amended.shell(f"git fetch && {LEASE}").rules == ["git.force-push"]
    assert amended.shell(f"git fetch && {LEASE} --force-if-includes").verdict == "pass"
    assert amended.shell(f"git fetch origin main && {LEASE}").verdict == "pass"
