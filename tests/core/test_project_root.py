"""The project's root stays put, also without git and below a repository of dotfiles."""

from pathlib import Path

import pytest

from handrail import Event, EventKind
from handrail.state import digest, state_dir
from handrail.testing import Project


@pytest.fixture(params=["no git", "dotfiles"])
def plain(request, home):
    project = Project(home / "notes")
    project.write("chapters/one.md")
    if request.param == "dotfiles":
        project.git("init", "-q", str(home))
    return project


def root_at(project, folder, session):
    project.session_id = session
    return project.context(Event(kind=EventKind.OTHER, cwd=folder)).root


def test_the_root_does_not_follow_cd(plain):
    plain.event("session_start")
    assert root_at(plain, plain.root / "chapters", plain.session_id) == plain.root
    assert plain.context().repo is None


def test_a_command_in_a_subfolder_finds_the_agents_project(plain):
    assert root_at(plain, plain.root / "chapters", "") == plain.root / "chapters"
    root_at(plain, plain.root, "first")
    assert root_at(plain, plain.root / "chapters", "") == plain.root


def test_a_session_in_the_home_does_not_swallow_later_projects(plain, home):
    assert root_at(plain, home, "first") == home
    assert root_at(plain, plain.root, "") == plain.root
    assert root_at(plain, plain.root, "second") == plain.root


def test_the_stored_root_opens(plain):
    sample = (Path(__file__).parents[1] / "formats/session-root-1.json").read_text()
    stored = state_dir() / f"sessions/{digest('old')}/root.json"
    plain.write(stored, sample.replace("/project", plain.root.as_posix()))
    assert root_at(plain, plain.root / "chapters", "old") == plain.root
